#include "program/run/program_run.h"

#include "process/foreground.h"
#include "program/collect/leaks_part.h"
#include "program/collect/misuse_part.h"
#include "program/present/document.h"
#include "program/present/frames.h"
#include "program/present/report_text.h"
#include "program/record/own_time.h"
#include "program/report/report_json.h"
#include "program/run/watch.h"
#include "render/terminal.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

const char *const program_run_formats[] = {"pprof", "folded", "folded-live", "top", NULL};
static const memsys_report_format formats[] = {MEMSYS_FORMAT_PPROF, MEMSYS_FORMAT_FOLDED,
                                               MEMSYS_FORMAT_FOLDED_LIVE, MEMSYS_FORMAT_TOP};

typedef struct exec_job {
    const exec_settings *settings;
    leak_rules rules;
    output *json, *junit, *html, *profile, *suppressions;
    shim_session *session;
    recording *recording;
    recording_usage usage;
    watch *watcher;
    shim_misuses misuse;
    process_outcome outcome;
    program_report report;
} exec_job;

/* With --profile, samples are enough for all but a verdict on leaks. */
static bool takes_every_stack(const exec_settings *settings)
{
    return settings->leaks || settings->debug ||
           (!settings->profile && (settings->html || settings->watch_ns));
}

static text_list find_scope(text_list paths)
{
    text_list scope = {0};
    for (size_t i = 0; i < paths.count; i++) {
        char *found = realpath(paths.items[i], arena_alloc(PATH_MAX, 1));
        if (!found)
            give_up("--scope: cannot find '%s': %s. Give the folder of the programs to judge",
                    text_printable(paths.items[i]), strerror(errno));
        text_list_add(&scope, found);
    }
    return scope;
}

static shim_request request_of(const exec_settings *settings)
{
    shim_request request = {.stats = true,
                            .finds_kept = true,
                            .follows = true,
                            .peak = settings->peak,
                            .leaks = takes_every_stack(settings),
                            .only_totals = !settings->leaks,
                            .sums_samples = settings->watch_ns != 0,
                            .lost = settings->lost,
                            .debug = settings->debug,
                            .scope = find_scope(settings->scope),
                            .recording_size = settings->record ? RECORD_REGION_BYTES : 0};
    if (request.sums_samples && request.leaks)
        return request; /* a profile is then of every block */
    if (settings->profile && !isnan(settings->sample_rate))
        request.sample_rate = settings->sample_rate;
    else if (settings->profile)
        request.sample_bytes =
            settings->sample_bytes ? (uint64_t)settings->sample_bytes : MEMSYS_DEFAULT_SAMPLE_BYTES;
    return request;
}

static foreground_request foreground_of(const exec_job *job)
{
    const exec_settings *settings = job->settings;
    bool waits = settings->wait || settings->watch_ns || settings->duration_ns;
    bool adopts = waits || settings->leaks || settings->debug || settings->record;
    return (foreground_request){
        .arguments = job->report.command,
        .environment = shim_environment(job->session),
        .frees_output = output_for_people() != stdout,
        /* A recording needs the harness to empty its buffers, and --duration promises an end. */
        .outlives_us = settings->watch_ns && !settings->duration_ns && !settings->record,
        .tick = watch_tick,
        .tick_context = job->watcher,
        .leaves_sigterm_to_tick = settings->watch_ns != 0,
        .reaped = adopts ? shim_note_ending : NULL,
        .waits_for_orphans = waits,
        .started = settings->leaks ? shim_follow : NULL,
        .ended = settings->leaks ? shim_stop_following : NULL,
        .context = job->session};
}

static void run_program(exec_job *job)
{
    program_report *report = &job->report;
    const char *name = report->command.items[0];
    pid_t pid = foreground_run(foreground_of(job), &job->outcome);
    shim_expect(job->session, pid, name);
    problem error;
    if (job->outcome.ending == PROCESS_NOT_STARTED)
        problem_set(&error, "'%s' %s. Check its name, PATH and permissions", text_printable(name),
                    ending_describe(&job->outcome));
    else if (shim_read(job->session, &report->counts, &error))
        return;
    else
        problem_prefix(&error, "no report (the program: %s), because ",
                       ending_describe(&job->outcome));
    if (job->recording)
        recording_abandon(job->recording);
    watch_close(job->watcher);
    give_up("%s", error.text);
}

static void add_profile(exec_job *job, stack_totals *stacks)
{
    bool is_summed = job->settings->watch_ns;
    memsys_profile *samples = is_summed
                                  ? stack_totals_as_profile(stacks)
                                  : shim_read_profile(job->session, &job->report.counts, true);
    const memsys_totals *totals = memsys_profile_totals(samples);
    frames_text summary;
    if (memsys_profile_write(samples, MEMSYS_FORMAT_TOP, (size_t)job->settings->top,
                             frames_begin_text(&summary)) != MEMSYS_OK ||
        memsys_profile_write(samples, formats[job->settings->profile_format], 0,
                             job->profile->stream) != MEMSYS_OK) {
        complain("cannot write '%s': %s", job->profile->path, memsys_last_error());
        output_abandon(job->profile);
    }
    job->report.profile =
        (report_profile){true, totals->records, totals->dropped, frames_finish_text(&summary)};
    if (!is_summed)
        memsys_profile_free(samples);
}

/* Returns the blocks that were not freed, which the report points into; or NULL. */
static memsys_profile *collect(exec_job *job)
{
    program_report *report = &job->report;
    *(job->outcome.ending == PROCESS_SIGNALLED ? &report->signal : &report->exit_status) =
        job->outcome.code;
    stack_totals *stacks =
        watch_finish(job->watcher, job->json || job->html ? DETAIL_GRAPHS : DETAIL_SITES);
    memsys_profile *unfreed =
        job->settings->leaks ? shim_read_profile(job->session, &report->counts, false) : NULL;
    if (unfreed)
        leaks_add_part(report, unfreed, &job->rules);
    if (takes_every_stack(job->settings)) {
        job->misuse = shim_read_misuse(job->session, &report->counts);
        misuse_add_part(report, job->misuse, job->rules.suppressions);
    }
    report->trace.file = job->settings->record;
    report->trace.is_measured =
        job->recording && recording_finish(job->recording, job->usage, &report->trace.totals);
    if (job->profile)
        add_profile(job, stacks);
    parts_add_allocator(report);
    parts_add_warnings(report);
    return unfreed;
}

/* A failure of the program comes first: what it left unfreed on that path is seldom the news. */
static int report_all(exec_job *job)
{
    const program_report *report = &job->report;
    memsys_profile *unfreed = collect(job);
    page screen = terminal_page(stderr);
    (job->json ? report_write_findings : report_write_text)(&screen, report);
    if (job->suppressions)
        leaks_write_suppressions(job->suppressions, report, unfreed, &job->rules);
    if (job->html)
        document_write(job->html->stream, report);
    if (job->json)
        report_save(job->json, report);
    int verdict = report_conclude(report, stderr, job->junit ? job->junit->stream : NULL);
    memsys_profile_free(unfreed);
    memsys_profile_free(job->misuse.stacks);
    watch_close(job->watcher);
    if (verdict == EXIT_FINDING)
        verdict = (int)job->settings->error_exitcode;
    /* Suppressions that are withheld, as after a crash, hide no finding and are no success. */
    if (!verdict && job->suppressions && !job->suppressions->stream)
        verdict = EXIT_TROUBLE;
    verdict = output_finish_all(verdict);
    fflush(stderr);

    if (!report_has_failed(report))
        return verdict;
    if (job->outcome.ending == PROCESS_SIGNALLED)
        foreground_die_of(job->outcome.code);
    return job->outcome.code;
}

int program_run_exec(const exec_settings *settings, text_list program)
{
    foreground_prepare();
    setvbuf(stderr, NULL, _IOLBF, 0);
    exec_job job = {.settings = settings};
    if (settings->leaks || settings->debug)
        job.rules = leaks_read_rules(settings->suppressions, settings->budget_blocks,
                                     settings->budget_bytes);
    shim_request request = request_of(settings);
    job.rules.charge = settings->lost ? CHARGES_LOST : CHARGES_ALL;
    const allocator *which = allocators_choose(settings->allocators, settings->tuning).items;
    if (!which->can_align)
        complain("%s has no aligned allocation, so the program's calls for one will fail",
                 which->label);
    job.report = (program_report){REPORT_FORMAT,
                                  memsys_version(),
                                  program,
                                  which->label,
                                  which->version,
                                  which->tuned_by,
                                  .exit_status = NAN,
                                  .signal = NAN,
                                  .seconds = NAN,
                                  .is_debugged = settings->debug,
                                  .has_peak = settings->peak,
                                  .top = settings->top};
    output_protect_command(program);
    job.json = output_open(settings->json);
    job.junit = output_open(settings->junit);
    job.html = output_open(settings->html);
    job.profile = output_open(settings->profile);
    job.suppressions = output_open(settings->new_suppressions);
    job.report.scope = request.scope;
    job.session = shim_open(which, &request);
    if (settings->record)
        job.recording = recording_start(shim_recording_region(job.session), settings->record);
    job.watcher = watch_start(job.session, &job.report,
                              (watch_plan){.interval_ns = settings->watch_ns,
                                           .duration_ns = settings->duration_ns,
                                           .has_stacks = request.leaks || settings->profile,
                                           .judges_leaks = settings->leaks,
                                           .scans = settings->lost,
                                           .rules = job.rules,
                                           .json = job.json,
                                           .html = job.html,
                                           .profile = job.profile,
                                           .profile_format = formats[settings->profile_format]});
    int64_t cpu_before_ns = own_time_of_children();
    run_program(&job);
    if (job.recording)
        job.usage =
            own_time_measure(job.recording, cpu_before_ns, which, &request, &job.report.counts);
    return report_all(&job);
}
