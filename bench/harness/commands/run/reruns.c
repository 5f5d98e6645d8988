#include "commands/run/reruns.h"

#include "benchmark/measure/sample.h"

#include <sys/mman.h>
#include <unistd.h>

/* Tracking is slow, and one cause usually leaks in every cell of its workload. */
enum { MOST_RERUNS = 16, TRACKING_SLOWDOWN = 20 };

static bool belongs_to(const row *sample, const schedule_group *group)
{
    return text_equal(sample->workload, group->common.workload) &&
           text_equal(sample->params, group->common.params) &&
           sample->threads == group->common.threads;
}

static const char *rerun_tracked(const schedule_group *group, const row *leaking)
{
    const plan_case *job = group->work;
    sample_order order = {group, .who = {group->contenders[0].allocator, .mode = MODE_track}};
    sample_extras extras = {.wants_leaks = true, .timeout_factor = TRACKING_SLOWDOWN};
    for (size_t i = 0; i < group->count; i++)
        if (text_equal(group->contenders[i].allocator->label, leaking->allocator))
            order.who.allocator = group->contenders[i].allocator;
    if (*leaking->inject)
        extras.fault = job->options->fault;
    row tracked;
    if (!sample_take_extra(&order, extras, &tracked))
        return "";
    if (*tracked.stacks)
        return tracked.stacks;
    return row_is_ok(&tracked)
               ? "The leak did not recur when the sample was taken again, with the same seed, in "
                 "track mode."
               : arena_format(
                     "The sample was taken again in track mode, and gave no stacks (%s: %s).",
                     tracked.status, tracked.detail);
}

void reruns_find_leaks(const schedule *planned, row_list rows)
{
    const spec *latest = NULL;
    size_t reruns = 0;
    for (const schedule_group *group = planned->groups; group < planned->groups + planned->count;
         group++) {
        const plan_case *job = group->work;
        for (size_t i = 0; i < rows.count && job->spec != latest && reruns < MOST_RERUNS; i++) {
            if (!text_equal(rows.items[i].status, "leak") || !belongs_to(&rows.items[i], group))
                continue;
            rows.items[i].stacks = rerun_tracked(group, &rows.items[i]);
            latest = job->spec;
            reruns++;
        }
    }
}

static void copy_out(int file, output *to)
{
    char chunk[16384];
    for (ssize_t got; to && (got = read(file, chunk, sizeof chunk)) > 0;)
        fwrite(chunk, 1, (size_t)got, to->stream);
    close(file);
}

void reruns_profile(const schedule *planned, row_list rows, output *pprof, output *folded)
{
    const schedule_group *group = planned->groups;
    for (size_t i = 0; i < planned->count; i++)
        group =
            planned->groups[i].common.threads > group->common.threads ? &planned->groups[i] : group;
    int pprof_file = memfd_create("pprof", MFD_CLOEXEC);
    int folded_file = memfd_create("folded", MFD_CLOEXEC);
    sample_order order = {group, .who = {group->contenders[0].allocator, .mode = MODE_profile}};
    sample_extras extras = {.timeout_factor = TRACKING_SLOWDOWN,
                            .pprof_path = process_path_of(pprof_file),
                            .folded_path = process_path_of(folded_file)};
    row profiled;
    if (!sample_take_extra(&order, extras, &profiled))
        process_end_interrupted();
    if (!*profiled.stacks) {
        complain("no profile was made: %s",
                 *profiled.detail ? profiled.detail
                                  : "the worker could not write it; is memory short?");
        output_abandon(pprof);
        output_abandon(folded);
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        if (belongs_to(&rows.items[i], group) && !*rows.items[i].stacks &&
            !row_is_finding(&rows.items[i])) {
            rows.items[i].stacks = profiled.stacks;
            break;
        }
    }
    copy_out(pprof_file, pprof);
    copy_out(folded_file, folded);
}
