/* Two builds of a program, in alternating whole runs. */
#include "commands/gate/gate.h"

#include "subjects/deploy.h"

static void refuse_options_of_workloads(const run_settings *run)
{
    if (run->workloads.count != 1 || !text_equal(run->workloads.items[0], "mechanisms") ||
        run->skipped.count || run->threads.count || run->modes.count || run->latency ||
        run->verify || run->inject || run->shard || run->no_huge_pages || run->scale > 0 ||
        run->placement != PLACEMENT_PACK || !text_equal(run->slices, "auto"))
        give_up("--workload, --skip, --threads, --mode, --latency, --verify, --inject, --shard, "
                "--no-huge-pages, --scale, --placement and --slices are for workloads; leave them "
                "out for a program");
    if (run->timer == TIMER_INSTRUCTIONS)
        give_up("--timer=instructions counts workloads, and not programs; leave it out, or record "
                "the program with exec --record and gate the replay");
}

static text_list command_of(const char *program, text_list arguments)
{
    text_list words = {0};
    text_list_add(&words, program);
    for (size_t i = 0; i < arguments.count; i++)
        text_list_add(&words, arguments.items[i]);
    return words;
}

/* With no allocator asked for, nothing is preloaded, so the builds may be static or bring their
 * own. */
static allocator_list choose_allocators(const gate *job, text_list arguments)
{
    const run_settings *run = &job->settings.run;
    if (!run->allocators.count)
        return allocators_choose(text_split("old=system,new=system", ','), run->tuning);
    allocator_list chosen = allocators_choose(run->allocators, run->tuning);
    problem error;
    for (size_t i = 0; i < chosen.count * SIDES; i++)
        if (!deploy_check(&chosen.items[i / SIDES], command_of(job->operands[i % SIDES], arguments),
                          &error))
            give_up("%s", error.text);
    return gate_on_both_sides(job, chosen);
}

void gate_plan_programs(gate *job, text_list arguments)
{
    const run_settings *run = &job->settings.run;
    refuse_options_of_workloads(run);
    trial *wanted = arena_alloc(1, sizeof *wanted);
    *wanted =
        trial_from_options(&job->settings.trial, command_of(job->operands[SIDE_NEW], arguments));
    wanted->allocators = choose_allocators(job, arguments);
    wanted->takes_any_allocator = run->allocators.count == 0;
    wanted->with_shim = run->stats;
    wanted->rounds = run->rounds;
    wanted->seed = run->seed;
    wanted->timeout_ns = run->timeout_ns;
    job->planned = trial_schedule(wanted, 1);
    gate_assign_builds(job);
}
