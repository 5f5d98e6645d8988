#include "commands/gate/gate.h"

#include "base/system_file.h"
#include "process/hyperfine.h"
#include "subjects/machine.h"

#include <sys/param.h>

enum { MOST_THREADS = 8 };
/* Whole samples of a shared machine differ by a quarter, and sliced ones by a twentieth. Two
 * versions of one allocator are too much alike to need long slices, as two allocators do. */
enum { FEWEST_SLICES = 8 };

allocator_list gate_on_both_sides(const gate *job, allocator_list chosen)
{
    if (chosen.count > ALLOCATORS_MOST / SIDES)
        give_up("%zu allocators are too many; the gate takes 1 to %d", chosen.count,
                ALLOCATORS_MOST / SIDES);
    allocator_list both = {0};
    for (size_t i = 0; i < chosen.count * SIDES; i++) {
        allocator copy = chosen.items[i / SIDES];
        copy.label = arena_format("%s/%s", job->labels[i % SIDES], copy.label);
        ARENA_APPEND(both.items, both.count, copy);
    }
    return both;
}

void gate_keep(gate *job,
               bool (*passes)(const gate *job, const schedule_group *group, contender who))
{
    size_t groups = 0;
    for (size_t g = 0; g < job->planned.count; g++) {
        const schedule_group *whole = &job->planned.groups[g];
        schedule_group kept = *whole;
        kept.contenders = NULL; /* a case's passes share one array */
        kept.count = 0;
        for (size_t i = 0; i < whole->count; i++)
            if (passes(job, whole, whole->contenders[i]))
                ARENA_APPEND(kept.contenders, kept.count, whole->contenders[i]);
        if (kept.count > 0)
            job->planned.groups[groups++] = kept;
        else if (job->options.specs_were_named)
            give_up("neither side can run %s; take it out of --workload", whole->common.workload);
    }
    job->planned.count = groups;
    if (groups == 0)
        give_up("neither side can run any of the workloads; name another with --workload");
}

static bool is_a_side(const gate *job, const schedule_group *group, contender who)
{
    (void)group;
    return who.allocator != &job->options.reference;
}

void gate_plan_workloads(gate *job, allocator_list sides)
{
    /* Remote frees need two threads, and each further count takes time from the others. */
    int cpus = machine_usable_cpus();
    int most = MIN(MAX(cpus, 2), MOST_THREADS);
    if (!job->settings.run.threads.count && job->settings.run.timer != TIMER_INSTRUCTIONS)
        job->settings.run.threads = text_split(arena_format("1,%d", most), ',');
    problem error;
    if (!run_plan_options(&job->settings.run, cpus, &job->options, &error) ||
        (job->options.use_hyperfine && !hyperfine_require(&error)))
        give_up("%s", error.text);
    job->options.allocators = sides;
    job->options.fewest_slices = FEWEST_SLICES;
    job->options.reference = allocators_reference();
    if (!plan_make(&job->options, machine_available_memory(), &job->planned, &error))
        give_up("%s", error.text);
    gate_keep(job, is_a_side);
}

void gate_plan_allocators(gate *job)
{
    if (job->settings.run.allocators.count)
        give_up("OLD and NEW are the allocators; --allocator is for --builds, and for programs");
    text_list named = {0};
    for (int side = 0; side < SIDES; side++) {
        allocator_list alone;
        problem error;
        if (!allocators_parse((text_list){&job->operands[side], 1}, (text_list){0}, &alone, &error))
            give_up("%s. For two builds of a program, end with -- and its arguments", error.text);
        const char *operand = job->operands[side];
        bool has_label = text_after(operand, arena_format("%s=", alone.items->label));
        job->labels[side] = has_label ? alone.items->label : job->labels[side];
        text_list_add(&named,
                      has_label ? operand : arena_format("%s=%s", job->labels[side], operand));
    }
    gate_plan_workloads(job, allocators_choose(named, job->settings.run.tuning));
}

void gate_assign_builds(gate *job)
{
    for (int side = 0; side < SIDES; side++) {
        const char *path = job->operands[side];
        if (!system_file_find_program(path))
            give_up("'%s' is no program that can be run; check its path and permissions", path);
        output_protect_command((text_list){&path, 1});
    }
    for (size_t g = 0; g < job->planned.count; g++) {
        schedule_group *group = &job->planned.groups[g];
        for (contender *who = group->contenders; who < group->contenders + group->count; who++)
            who->build =
                job->operands[comparison_label_rest(who->allocator->label, job->labels[SIDE_OLD])
                                  ? SIDE_OLD
                                  : SIDE_NEW];
    }
}
