#include "benchmark/analysis/cells.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int text_order(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

/* Texts on the list come first, in its order. */
static int listed_order(const char *a, const char *b, const char *const *list)
{
    if (text_equal(a, b))
        return 0;
    for (; *list; list++)
        if (text_equal(a, *list) || text_equal(b, *list))
            return text_equal(a, *list) ? -1 : 1;
    return strcmp(a, b);
}

static int by_round(const void *left, const void *right)
{
    const row *a = *(const row *const *)left, *b = *(const row *const *)right;
    int order = text_order(a->run_id, b->run_id);
    return order ? order : ORDER(a->round, b->round);
}

static int by_allocator_and_mode(const void *left, const void *right)
{
    static const char *const modes[] = {"direct", "off", "on", NULL};
    const row *a = ((const cell *)left)->first, *b = ((const cell *)right)->first;
    int order = listed_order(a->allocator, b->allocator, row_references);
    return order ? order : listed_order(a->mode, b->mode, modes);
}

static int by_title(const void *left, const void *right)
{
    static const char *const passes[] = {"throughput", NULL};
    const cell_group *a = left, *b = right;
    int order = ORDER(row_is_search(a->first), row_is_search(b->first));
    order = order ? order : text_order(a->first->workload, b->first->workload);
    order = order ? order : strverscmp(a->title, b->title);
    order = order ? order : listed_order(a->first->pass, b->first->pass, passes);
    order = order ? order : ORDER(a->first->threads, b->first->threads);
    return order ? order : text_order(a->first->params, b->first->params);
}

void cells_add_group_key(key *name, const row *sample)
{
    double scale = isnan(sample->scale) ? -1 : sample->scale;
    key_add_text(name, sample->workload);
    key_add_text(name, sample->params);
    key_add_text(name, sample->timer);
    key_add_text(name, sample->pass);
    key_add_text(name, row_placement(sample));
    key_add(name, &scale, sizeof scale);
    key_add_number(name, sample->workload_version);
    key_add_number(name, sample->threads);
    key_add_number(name, sample->verify);
}

/* All that could go into a title. The usual settings go without saying. */
static text_list title_words(const row *sample)
{
    text_list words = *sample->params ? text_split(sample->params, ':') : (text_list){0};
    if (!isnan(sample->scale) && sample->scale != 1)
        text_list_format(&words, "scale=%.15g", sample->scale);
    if (sample->workload_version != NOT_MEASURED)
        text_list_format(&words, "version=%" PRId64, sample->workload_version);
    if (*sample->timer && !text_equal(sample->timer, "internal"))
        text_list_format(&words, "timer=%s", sample->timer);
    if (sample->verify != NOT_MEASURED && sample->verify != 0)
        text_list_format(&words, "verify=%" PRId64, sample->verify);
    if (row_unusual_placement(sample))
        text_list_add(&words, row_unusual_placement(sample));
    return words;
}

typedef struct word_counts {
    intern_table words;
    struct word_use {
        size_t groups;
        const cell_group *latest;
    } * uses;
    key name;
} word_counts;

/* How many groups of this workload have the word. Its pass tells a count from a timing. */
static struct word_use *use_of(word_counts *counts, const cell_group *group, const char *word)
{
    size_t known = counts->words.count;
    counts->name.length = 0;
    key_add_text(&counts->name, group->first->workload);
    key_add_number(&counts->name, row_is_counted(group->first));
    if (word)
        key_add_text(&counts->name, word);
    size_t number = intern_add(&counts->words, counts->name.bytes, counts->name.length);
    if (number == known)
        ARENA_APPEND(counts->uses, known, (struct word_use){0});
    return &counts->uses[number];
}

static void give_titles(cell_set *set)
{
    word_counts counts = {0};
    text_list *words = arena_alloc(set->count, sizeof *words);
    for (size_t g = 0; g < set->count; g++) {
        const cell_group *group = &set->groups[g];
        words[g] = title_words(group->first);
        use_of(&counts, group, NULL)->groups++;
        for (size_t w = 0; w < words[g].count; w++) {
            struct word_use *use = use_of(&counts, group, words[g].items[w]);
            *use = (struct word_use){use->groups + (use->latest != group), group};
        }
    }
    for (size_t g = 0; g < set->count; g++) {
        cell_group *group = &set->groups[g];
        size_t namesakes = use_of(&counts, group, NULL)->groups;
        text_list title = {0};
        text_list_add(&title, group->first->workload);
        for (size_t w = 0; w < words[g].count; w++)
            if (use_of(&counts, group, words[g].items[w])->groups < namesakes)
                text_list_add(&title, words[g].items[w]);
        group->title = text_join(title, ":");
    }
}

static void sort_group(cell_group *group)
{
    for (cell *each = group->cells; each < group->cells + group->count; each++) {
        qsort(each->rows, each->count, sizeof *each->rows, by_round);
        each->first = each->rows[0];
    }
    qsort(group->cells, group->count, sizeof *group->cells, by_allocator_and_mode);
    group->first = group->cells[0].first;
}

/* What each of the sorted groups is among the others. */
static void relate_groups(cell_group *groups, size_t count)
{
    bool has_internal_times = false;
    for (size_t g = 0; g < count; g++)
        has_internal_times |= cells_is_timing(&groups[g]) && !row_is_program(groups[g].first) &&
                              !text_equal(groups[g].first->timer, "hyperfine");
    for (size_t g = 0, fewest = 0; g < count; g++) {
        cell_group *group = &groups[g];
        group->is_cross_check = has_internal_times && text_equal(group->first->timer, "hyperfine");
        group->with_fewest_threads = &groups[fewest];
        group->has_most_threads = g + 1 == count || !text_equal(group[1].title, group->title) ||
                                  !text_equal(group[1].first->pass, group->first->pass);
        fewest = group->has_most_threads ? g + 1 : fewest;
    }
}

cell_set cells_group(row_list rows)
{
    cell_set set = {.rows = rows};
    intern_table groups = {0}, cells = {0};
    size_t *places = NULL; /* of each numbered cell in its group */
    size_t place_count = 0;
    key name = {0};
    for (size_t i = 0; i < rows.count; i++) {
        const row *sample = &rows.items[i];
        name.length = 0;
        cells_add_group_key(&name, sample);
        size_t group_number = intern_add(&groups, name.bytes, name.length);
        if (group_number >= set.count)
            ARENA_APPEND(set.groups, set.count, (cell_group){0});
        cell_group *group = &set.groups[group_number];
        if (!group->unjudged && row_is_unjudged(sample))
            group->unjudged = sample;

        name.length = 0;
        key_add_number(&name, (int64_t)group_number);
        key_add_text(&name, sample->allocator);
        key_add_text(&name, sample->mode);
        size_t cell_number = intern_add(&cells, name.bytes, name.length);
        if (cell_number >= place_count || group->count == 0) {
            ARENA_APPEND(places, place_count, group->count);
            ARENA_APPEND(group->cells, group->count, (cell){0});
        }
        cell *home = &group->cells[places[cell_number]];
        ARENA_APPEND(home->rows, home->count, sample);
    }
    for (size_t g = 0; g < set.count; g++)
        sort_group(&set.groups[g]);
    give_titles(&set);
    if (set.count > 0)
        qsort(set.groups, set.count, sizeof *set.groups, by_title);
    relate_groups(set.groups, set.count);
    for (; set.count > 0 && row_is_search(set.groups[set.count - 1].first); set.count--)
        set.searches++;
    return set;
}

const cell *cells_find(const cell_group *group, const char *allocator, const char *mode)
{
    row named = {.allocator = allocator, .mode = mode};
    cell wanted = {.first = &named};
    return bsearch(&wanted, group->cells, group->count, sizeof wanted, by_allocator_and_mode);
}

const cell *cells_reference(const cell_group *group)
{
    return row_is_reference(group->cells[0].first) ? &group->cells[0] : NULL;
}

bool cells_is_timing(const cell_group *group)
{
    return text_equal(group->first->pass, "throughput") && !group->unjudged;
}

bool cells_is_ranked(const cell_group *group)
{
    return cells_is_timing(group) && !group->is_cross_check;
}

bool cells_contends(const cell *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (!row_is_ok(samples->rows[i]))
            return false;
    return text_equal(samples->first->mode, "direct");
}

const row *cells_partner(const cell *samples, const cell *other, size_t nth)
{
    const row **wanted = &other->rows[nth];
    /* Unless a sample is missing, it is the nth here too. */
    if (nth < samples->count && by_round(wanted, &samples->rows[nth]) == 0)
        return samples->rows[nth];
    const row **found = bsearch(wanted, samples->rows, samples->count, sizeof *wanted, by_round);
    return found ? *found : NULL;
}

double cells_value(const row *sample, size_t field)
{
    if (!row_is_ok(sample) && !text_equal(sample->status, "leak"))
        return NAN;
    return row_number(*(const int64_t *)((const char *)sample + field));
}

series cells_values(const cell *samples, size_t field)
{
    series found = {arena_alloc(samples->count, sizeof(double)), 0};
    for (size_t i = 0; i < samples->count; i++) {
        double value = cells_value(samples->rows[i], field);
        if (!isnan(value))
            found.values[found.count++] = value;
    }
    return found;
}

row_pairs cells_pair(const cell *a, const cell *b)
{
    /* One reference may serve many short cells, so the work follows the shorter of the two. */
    const cell *shorter = a->count <= b->count ? a : b;
    row_pairs pairs = {arena_alloc(shorter->count, sizeof(row_pair)), 0};
    for (size_t i = 0; i < shorter->count; i++) {
        row_pair pair = {cells_partner(a, shorter, i), cells_partner(b, shorter, i)};
        if (pair.a && pair.b)
            pairs.items[pairs.count++] = pair;
    }
    return pairs;
}

measurement cells_measure(const cell *samples, size_t field)
{
    series values = cells_values(samples, field);
    return statistics_measure(values.values, values.count);
}

double cells_median(const cell *samples, size_t field)
{
    series values = cells_values(samples, field);
    return statistics_median(values.values, values.count);
}
