#include "benchmark/rows/functions.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SPELT = 64, LEAST_PART = 10000, LONGEST_NAME = 100 };
/* Days of work under Valgrind. It keeps the sums of a damaged file from overflowing. */
static const int64_t MOST_INSTRUCTIONS = INT64_C(1) << 46;

void functions_add(function_counts *counts, const char *name, int64_t instructions)
{
    size_t place = intern_add_text(&counts->names, name);
    if (place >= counts->count)
        ARENA_APPEND(counts->items, counts->count, (struct function_count){name, 0});
    int64_t *sum = &counts->items[place].instructions;
    if (llabs(*sum) < MOST_INSTRUCTIONS)
        *sum += instructions;
}

void functions_add_column(function_counts *counts, const char *column, int sign)
{
    text_list words = text_split(column, ' ');
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        const char *mark = strrchr(word, '=');
        int64_t instructions = mark ? strtoll(mark + 1, NULL, 10) : 0;
        if (instructions > 0 && instructions < MOST_INSTRUCTIONS)
            functions_add(counts, arena_copy(word, (size_t)(mark - word)), sign * instructions);
    }
}

static int by_size(const void *left, const void *right)
{
    const struct function_count *a = left, *b = right;
    int64_t of_a = llabs(a->instructions), of_b = llabs(b->instructions);
    return of_a == of_b ? strcmp(a->name, b->name) : of_a < of_b ? 1 : -1;
}

void functions_sort(function_counts *counts)
{
    if (counts->count > 0)
        qsort(counts->items, counts->count, sizeof *counts->items, by_size);
}

const char *functions_spell(function_counts counts)
{
    int64_t total = 0;
    for (size_t i = 0; i < counts.count; i++)
        total += counts.items[i].instructions;
    functions_sort(&counts);
    text_list words = {0};
    for (size_t i = 0; i < counts.count && i < MOST_SPELT; i++) {
        if (counts.items[i].instructions <= total / LEAST_PART)
            break;
        char *word = arena_format("%.*s=%" PRId64, LONGEST_NAME, counts.items[i].name,
                                  counts.items[i].instructions);
        for (char *space = word; (space = strchr(space, ' '));)
            *space = '_';
        text_list_add(&words, text_printable(word));
    }
    return text_join(words, " ");
}
