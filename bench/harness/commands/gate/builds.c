/* Two builds of the harness. Each is its own side's worker, and they take turns in slices. */
#include "commands/gate/gate.h"

#include "benchmark/measure/sample.h"
#include "benchmark/rows/read.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

/* Tries one tiny round. Returns NULL, or what the build has against the group's workload. */
static const char *objection_of(const char *harness, const schedule_group *group)
{
    const plan_case *details = group->work;
    int file = memfd_create("rows", MFD_CLOEXEC);
    /* As standard output, since a harness replaces a named file, which a memory file cannot be. */
    process_request request = {
        text_list_of((const char *[]){
            harness, "run", "--quiet", "--csv=-", "--rounds=1", "--slices=1", "--allocator=system",
            "--scale=0.0001", "--retakes=0", arena_format("--workload=%s", details->text),
            arena_format("--threads=%" PRId64, group->common.threads), NULL}),
        .timeout_ns = 600 * SECOND, .output = process_path_of(file)};
    process_outcome outcome = process_run(&request);
    results written;
    problem none;
    bool has_rows = results_read((text_list){&request.output, 1}, &written, &none);
    close(file);
    if (outcome.ending == PROCESS_INTERRUPTED)
        process_end_interrupted();
    return has_rows ? NULL : ending_explain(&outcome);
}

/* The groups of one workload stand together, so each build is asked once for each. */
static bool can_run(const gate *job, const schedule_group *group, contender who)
{
    static const spec *asked[SIDES];
    static bool answers[SIDES];
    const plan_case *details = group->work;
    int side = who.build == job->operands[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
    if (asked[side] == details->spec)
        return answers[side];
    const char *objection = objection_of(who.build, group);
    if (objection)
        complain("left out: %s on %s, which gave no results (%s)", details->text,
                 job->operands[side], objection);
    asked[side] = details->spec;
    return answers[side] = !objection;
}

/* With only what differs from the defaults, since another build may not know every parameter. */
static const char *shortest_text(const spec *which)
{
    spec usual;
    problem error;
    if (!spec_parse(which->source, &usual, &error))
        return spec_text(which);
    const char *text = which->source;
    for (size_t i = 0; which->workload->parameters[i].name; i++)
        if (!text_equal(which->config.values[i].text, usual.config.values[i].text))
            text = arena_format("%s:%s=%s", text, which->workload->parameters[i].name,
                                which->config.values[i].text);
    return text;
}

void gate_plan_builds(gate *job)
{
    const run_settings *run = &job->settings.run;
    gate_plan_workloads(job,
                        gate_on_both_sides(job, allocators_choose(run->allocators, run->tuning)));
    gate_assign_builds(job);
    for (int side = 0; side < SIDES; side++)
        if (!sample_build_can_work(job->operands[side]))
            give_up(
                "'%s' cannot take turns with this harness: it is none, or its workers are of "
                "another version. Save a run of each build with --csv, and give both to compare",
                job->operands[side]);
    for (size_t g = 0; g < job->planned.count; g++) {
        plan_case *details = job->planned.groups[g].work;
        details->text = shortest_text(details->spec);
    }
    gate_keep(job, can_run);
}
