/* The sections that show what memsys counted. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"

#include <stdlib.h>

static const row *first_counted(const cell *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->rows[i]->bytes_allocated != NOT_MEASURED)
            return samples->rows[i];
    return NULL;
}

static bool same_counts(const row *a, const row *b)
{
    return a->allocs == b->allocs && a->frees == b->frees &&
           a->bytes_allocated == b->bytes_allocated;
}

static void add_checks(table *rows, const cell_group *group)
{
    int64_t live = NOT_MEASURED;
    const char *guard = "-";
    for (const cell *each = group->cells; each < group->cells + group->count; each++) {
        for (size_t i = 0; i < each->count; i++) {
            const row *sample = each->rows[i];
            if (sample->live_blocks != NOT_MEASURED &&
                (live == NOT_MEASURED || llabs(sample->live_blocks) > llabs(live)))
                live = sample->live_blocks;
            guard =
                *sample->swap_guard && !text_equal(guard, "broken") ? sample->swap_guard : guard;
        }
    }
    table_add_toned(rows,
                    live == NOT_MEASURED ? TONE_PLAIN
                    : live               ? TONE_BAD
                                         : TONE_GOOD,
                    summary_count(row_number(live)));
    table_add_toned(rows, text_equal(guard, "broken") ? TONE_BAD : TONE_GOOD, guard);
}

static void add_sizes(table *rows, const row *sample)
{
    double classes[3] = {0};
    double total = 0;
    text_list words = text_split(sample->sizes, ' ');
    for (size_t i = 0; i < words.count; i++) {
        char *end;
        double limit = strtod(words.items[i], &end);
        double count = *end == '=' ? strtod(end + 1, NULL) : 0;
        classes[limit <= 512 ? 0 : limit <= 4096 ? 1 : 2] += count;
        total += count;
    }
    for (size_t i = 0; i < LENGTH(classes); i++)
        table_add(rows, summary_count(classes[i]));

    text_list shares = {0};
    for (size_t i = 0; i < words.count; i++) {
        char *end;
        double limit = strtod(words.items[i], &end);
        double share = *end == '=' ? 100 * strtod(end + 1, NULL) / total : 0;
        if (share >= 10)
            text_list_format(&shares, "%s:%.0f%%", quantity_spell(limit, QUANTITY_BYTES), share);
    }
    table_add(rows, text_join(shares, " "));
}

static void add_tags(table *rows, const cell_group *group, const row *sample)
{
    const cell_group *latest = NULL;
    text_list words = text_split(sample->tags, ' ');
    for (size_t i = 0; i < words.count; i++) {
        const char *sign = strrchr(words.items[i], '=');
        if (!sign)
            continue;
        char *end;
        summary_add_group(rows, group, &latest);
        table_add(rows, arena_copy(words.items[i], (size_t)(sign - words.items[i])));
        table_add(rows, summary_count(strtod(sign + 1, &end)));
        table_add(rows, *end == '/' ? show_bytes(strtod(end + 1, NULL)) : "-");
    }
}

void summary_counters(const page *to, const cell_set *cells)
{
    table counters = table_new("lrrrrrrrl", "workload", "threads", "allocs", "frees", "reallocs",
                               "failed", "allocated", "live", "swap guard");
    table sizes = table_new("lrrrrl", "workload", "threads", "to 512 B", "to 4 KiB", "larger",
                            "commonest, by upper limit");
    table tags = table_new("lrlrr", "workload", "threads", "tag", "allocs", "allocated");
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        const row *shown = NULL;
        for (const cell *each = group->cells;
             cells_is_timing(group) && each < group->cells + group->count; each++) {
            const row *sample = first_counted(each);
            if (!sample || (shown && same_counts(sample, shown)))
                continue;
            /* Counts are the same on every allocator. One that differs gets a row of its own. */
            table_add(&counters,
                      shown ? arena_format("  %s", summary_cell_name(each)) : group->title);
            const int64_t counts[] = {sample->threads, sample->allocs, sample->frees,
                                      sample->reallocs, sample->failed};
            for (size_t i = 0; i < LENGTH(counts); i++)
                table_add(&counters, summary_count(row_number(counts[i])));
            table_add(&counters, show_bytes(row_number(sample->bytes_allocated)));
            add_checks(&counters, group);
            shown = shown ? shown : sample;
        }
        if (shown && *shown->sizes && group->has_most_threads) {
            summary_add_group(&sizes, group, &(const cell_group *){NULL});
            add_sizes(&sizes, shown);
            add_tags(&tags, group, shown);
        }
    }
    page_section(to, "Counters of one sample, and the blocks live after its teardown", &counters);
    page_section(to, "Allocations by size", &sizes);
    page_section(to, "Allocations by tag", &tags);
}

void summary_counter_totals(const page *to, const cell_set *cells)
{
    double allocs = 0, frees = 0, reallocs = 0, failed = 0, bytes = 0;
    bool counted = false;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        const row *sample = NULL;
        for (size_t i = 0; !sample && cells_is_ranked(group) && i < group->count; i++)
            sample = first_counted(&group->cells[i]);
        if (!sample)
            continue;
        counted = true;
        allocs += row_number(sample->allocs);
        frees += row_number(sample->frees);
        reallocs += row_number(sample->reallocs);
        failed += row_number(sample->failed);
        bytes += row_number(sample->bytes_allocated);
    }
    if (counted)
        page_format(to, TONE_PLAIN,
                    "One sample of each case: %s allocs, %s frees, %s reallocs, %s failed, %s.",
                    summary_count(allocs), summary_count(frees), summary_count(reallocs),
                    summary_count(failed), show_bytes(bytes));
}
