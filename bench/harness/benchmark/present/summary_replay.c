/* What a replay means for the program that was recorded. A replay lacks the program's work, so its
 * ratio alone would promise far more than the program can gain. */
#include "base/quantity.h"
#include "benchmark/present/summary_sections.h"

#include <math.h>

static bool is_replay(const cell_group *group)
{
    return text_equal(group->first->workload, "replay") && cells_is_timing(group);
}

/* The replay's CPU time over the program's. It holds the page faults of the program's writes as
 * well as the calls, so it is no allocator's share: only a difference between two is shown. */
static double share_of(const cell *samples)
{
    return samples ? cells_median(samples, ROW_FIELD(cpu_ns)) /
                         cells_median(samples, ROW_FIELD(program_ns))
                   : (double)NAN;
}

/* Returns false if the replay takes longer than the program did, which leaves no estimate. */
static bool add_savings(table *rows, const cell_group *group, const char *against,
                        const cell_group **latest)
{
    if (share_of(baseline_main_cell(group, against ? against : "system")) > 1)
        return false;
    for (const cell *each = NULL; (each = baseline_next_main_cell(group, each));) {
        const cell *baseline = baseline_of(group, each, against);
        if (each == baseline)
            continue;
        double share = share_of(baseline);
        estimate time = speed_time_ratio(each, baseline);
        summary_add_group(rows, group, latest);
        table_add(rows, summary_cell_name(each));
        table_add(rows, summary_percent(1 + share * (1 - time.centre)));
        table_add_toned(rows, TONE_FAINT,
                        isnan(time.low)
                            ? ""
                            : arena_format("%s to %s", summary_percent(1 + share * (1 - time.high)),
                                           summary_percent(1 + share * (1 - time.low))));
    }
    return true;
}

void summary_replay(const page *to, const cell_set *cells, const char *against, bool is_brief)
{
    table rows =
        table_new("lrlrr", "workload", "threads", "allocator",
                  arena_format("saves over %s", baseline_name(cells, against)), "95% interval");
    const cell_group *latest = NULL;
    text_list timeless = {0}, too_long = {0};
    bool has_others = false;
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        has_others |= !text_equal(group->first->workload, "replay");
        if (is_replay(group) && group->first->program_ns <= 0)
            text_list_add(&timeless, group->title);
        else if (is_replay(group) && !add_savings(&rows, group, against, &latest))
            text_list_add(&too_long, group->title);
    }
    if (!latest && !too_long.count && (!timeless.count || (is_brief && has_others)))
        return;
    to->heading(to, "Share of the recorded program's CPU time");
    if (latest)
        to->table(to, &rows);
    if (timeless.count)
        page_format(to, TONE_WARNING, "Unknown, as the trace has no time of the program: %s.",
                    text_join(timeless, ", "));
    if (too_long.count)
        page_format(to, TONE_WARNING, "Unknown, as the replay took longer than the program: %s.",
                    text_join(too_long, ", "));
    to->paragraph(
        to, TONE_WARNING,
        "A replay has only the calls and the first writes to pages, and misses how an allocator "
        "speeds up or slows down the rest of the program. Decide with `time -- PROGRAM`.");
}
