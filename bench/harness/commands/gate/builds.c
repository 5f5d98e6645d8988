/* Two builds of the harness. If both can be this build's workers, they take turns in slices.
 * Otherwise each sample is a whole run of its build, through what every release has: `run --csv`.
 */
#include "commands/gate/gate.h"

#include "benchmark/measure/sample.h"
#include "benchmark/rows/read.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

/* A run also probes its allocators, and takes a census and the reference's samples. */
enum { TIMEOUTS_IN_A_RUN = 8 };

/* The executor has no context but its groups. */
static const gate *running;
static bool has_slices[SIDES];

static void add_option(text_list *words, const char *name, const char *value)
{
    if (value)
        text_list_add(words, arena_format("--%s=%s", name, value));
}

static text_list one_round_of(const char *harness, const schedule_group *group, bool with_slices)
{
    const plan_case *details = group->work;
    text_list words = {0};
    text_list_add(&words, harness);
    for (const char *const *word = (const char *const[]){"run", "--quiet", "--rounds=1", NULL};
         *word; word++)
        text_list_add(&words, *word);
    add_option(&words, "slices", with_slices ? "1" : NULL);
    add_option(&words, "workload", details->text);
    add_option(&words, "threads", arena_format("%" PRId64, group->common.threads));
    return words;
}

/* Returns false if it wrote no results. */
static bool run_for_rows(process_request request, results *written, process_outcome *outcome)
{
    int file = memfd_create("rows", MFD_CLOEXEC);
    /* As standard output, since a harness replaces a named file, which a memory file cannot be. */
    text_list words = text_split("sh,-c,exec \"$@\" --csv=- >\"$0\"", ',');
    text_list_add(&words, process_path_of(file));
    for (size_t i = 0; i < request.arguments.count; i++)
        text_list_add(&words, request.arguments.items[i]);
    request.arguments = words;
    *outcome = process_run(&request);
    problem none;
    bool has_rows = results_read((text_list){&words.items[3], 1}, written, &none);
    close(file);
    return has_rows;
}

static int side_of(contender who)
{
    return who.build == running->operands[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
}

static text_list command_for(const sample_order *order)
{
    const run_settings *run = &running->settings.run;
    const allocator *which = order->who.allocator;
    text_list words = one_round_of(order->who.build, order->group, has_slices[side_of(order->who)]);
    add_option(&words, "allocator", arena_format("subject=%s", which->source));
    for (size_t i = 0; i < which->tuning.count; i++)
        add_option(&words, "allocator-env", arena_format("subject:%s", which->tuning.items[i]));
    add_option(&words, "mode", mode_names[order->who.mode]);
    add_option(&words, "scale", arena_format("%.15g", run->scale));
    add_option(&words, "seed", arena_format("%" PRId64, run->seed));
    add_option(&words, "retakes", arena_format("%" PRId64, run->retakes));
    add_option(&words, "timeout", quantity_spell((double)run->timeout_ns, QUANTITY_DURATION));
    add_option(&words, "sample-bytes", arena_format("%" PRId64, run->sample_bytes));
    add_option(&words, "timer", running->wishes.use_hyperfine ? "hyperfine" : NULL);
    add_option(&words, "inject",
               fault_can_strike(running->wishes.fault, order->who.mode) ? run->inject : NULL);
    if (run->verify)
        text_list_add(&words, "--verify");
    if (text_equal(order->group->common.pass, pass_names[PASS_LATENCY]))
        text_list_add(&words, "--latency");
    return words;
}

static bool take_whole_run(const sample_order *order, row *result)
{
    results written = {0};
    process_outcome outcome;
    bool has_rows =
        run_for_rows((process_request){command_for(order),
                                       .timeout_ns = TIMEOUTS_IN_A_RUN * running->wishes.timeout_ns,
                                       .tick = order->tick, .context = order->context},
                     &written, &outcome);
    for (size_t i = 0; has_rows && i < written.rows.count; i++) {
        row theirs = written.rows.items[i];
        if (row_is_reference(&theirs) || !text_equal(theirs.pass, result->pass))
            continue;
        theirs.run_id = result->run_id;
        theirs.round = result->round;
        theirs.allocator = result->allocator;
        /* A parameter may be added without any change to the work. */
        if (theirs.workload_version == result->workload_version)
            theirs.params = result->params;
        *result = theirs;
        return outcome.ending != PROCESS_INTERRUPTED;
    }
    result->status = ending_status(&outcome);
    result->detail = ending_explain(&outcome);
    return outcome.ending != PROCESS_INTERRUPTED;
}

static void prepare_nothing(schedule_group *group, const sample_order *order)
{
    (void)group, (void)order;
}

/* Returns NULL, or what the build has against the group's workload. */
static const char *objection_of(const char *harness, const schedule_group *group, bool with_slices)
{
    process_request request = {one_round_of(harness, group, with_slices),
                               .timeout_ns = 600 * SECOND};
    add_option(&request.arguments, "allocator", "system");
    add_option(&request.arguments, "scale", "0.0001");
    add_option(&request.arguments, "retakes", "0");
    results written;
    process_outcome outcome;
    bool has_rows = run_for_rows(request, &written, &outcome);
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
    int side = side_of(who);
    if (asked[side] == details->spec)
        return answers[side];
    const char *objection = objection_of(who.build, group, true);
    has_slices[side] |= !objection;
    if (objection && !has_slices[side])
        objection = objection_of(who.build, group, false);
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
    static const executor whole_runs = {prepare_nothing, .take = take_whole_run};
    const run_settings *run = &job->settings.run;
    running = job;
    gate_plan_workloads(job,
                        gate_on_both_sides(job, allocators_choose(run->allocators, run->tuning)));
    gate_assign_builds(job);
    for (size_t g = 0; g < job->planned.count; g++) {
        plan_case *details = job->planned.groups[g].work;
        details->text = shortest_text(details->spec);
    }
    gate_keep(job, can_run);
    for (int side = 0; side < SIDES; side++) {
        if (sample_build_can_work(job->operands[side]))
            continue;
        job->planned.executor = &whole_runs;
        job->planned.retakes = 0; /* each run takes its own */
        text_list_add(
            &job->notes,
            arena_format("%s cannot take turns in slices with this build, so both sides were "
                         "measured in alternating whole runs, which is slower and less sharp.",
                         job->operands[side]));
        return;
    }
}
