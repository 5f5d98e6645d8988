/* The samples that the gate takes after its rounds. They are not timed, and get no rows. */
#include "commands/gate/gate.h"

#include "benchmark/measure/sample.h"

#define TIME_FOR_COUNTS (4 * SECOND)

static row *first_row(const schedule_group *group, contender who, row_list rows)
{
    row *own = rows.items;
    while (own->round != 1 || !gate_is_of(own, group) ||
           !text_equal(own->allocator, who.allocator->label) ||
           !text_equal(own->mode, mode_names[who.mode]))
        own++;
    return own;
}

static row take(const schedule_group *group, contender who, sample_extras extras)
{
    row taken;
    extras.timeout_factor = 1;
    if (!sample_take_extra(&(sample_order){group, who, .round = 1}, extras, &taken)) {
        taken.status = ROW_UNJUDGED;
        taken.detail = "the sample was interrupted";
    }
    return taken;
}

static row verify(const schedule_group *group, contender who)
{
    return take(group, who, (sample_extras){PASS_THROUGHPUT, .is_spot_check = true});
}

static bool old_fails_too(const gate *job, const schedule_group *group, const char *rest,
                          sample_mode mode)
{
    for (const contender *who = group->contenders; who < group->contenders + group->count; who++) {
        const char *own = comparison_label_rest(who->allocator->label, job->labels[SIDE_OLD]);
        if (own && text_equal(own, rest) && who->mode == mode) {
            row checked = verify(group, *who);
            return row_is_finding(&checked);
        }
    }
    return false;
}

/* A timed sample reads no block, so NEW could be faster for not zeroing, copying or aligning. One
 * finding fails the gate, and a hang costs a whole timeout, so this stops at the first. */
void gate_verify(const gate *job, row_list rows)
{
    for (const row *own = rows.items; own < rows.items + rows.count; own++)
        if (row_is_finding(own) && comparison_label_rest(own->allocator, job->labels[SIDE_NEW]))
            return;
    for (size_t g = 0; g < job->planned.count; g++) {
        const schedule_group *group = &job->planned.groups[g];
        const plan_case *details = group->work;
        for (size_t i = 0; i < group->count && details->pass == PASS_THROUGHPUT; i++) {
            contender who = group->contenders[i];
            const char *rest = comparison_label_rest(who.allocator->label, job->labels[SIDE_NEW]);
            if (!rest)
                continue;
            row checked = verify(group, who);
            if (row_is_ok(&checked) || old_fails_too(job, group, rest, who.mode))
                continue;
            row *first = first_row(group, who, rows);
            first->status = checked.status;
            first->detail = arena_format("with --verify, %s", checked.detail);
            return;
        }
    }
}

static void count_calls(const schedule_group *group, contender who, row_list rows)
{
    row counted = take(group, who, (sample_extras){PASS_THROUGHPUT, .wants_kernel_calls = true});
    if (!row_is_ok(&counted))
        return;
    row *first = first_row(group, who, rows);
    first->mmap_calls = counted.mmap_calls;
    first->munmap_calls = counted.munmap_calls;
    first->madvise_calls = counted.madvise_calls;
}

void gate_count_calls(const gate *job, row_list rows)
{
    const schedule *planned = &job->planned;
    comparison whole = gate_judge(job, rows);
    bool *is_counted = arena_alloc(planned->count, sizeof *is_counted);
    int64_t deadline = process_now_ns() + TIME_FOR_COUNTS;
    for (const judgement *item = whole.cells; item < whole.cells + whole.counts[VERDICT_WORSE];
         item++) {
        if (item->deciding->family == FAMILY_EXACT || !cells_is_timing(item->after_group))
            continue;
        for (size_t g = 0; g < planned->count && process_now_ns() < deadline; g++) {
            const schedule_group *group = &planned->groups[g];
            if (is_counted[g] || !gate_is_of(item->first, group))
                continue;
            is_counted[g] = true;
            for (size_t i = 0; i < group->count; i++)
                count_calls(group, group->contenders[i], rows);
        }
    }
}
