/* The `exec` command: the user's own program, under the preload shim. */
#include "base/output.h"
#include "commands/exec/watch.h"
#include "outcome/outcome.h"
#include "process/foreground.h"
#include "program/present/document.h"
#include "program/record/recording.h"
#include "render/terminal.h"

#include <math.h>

typedef struct exec_settings {
    text_list allocators, tuning, suppressions;
    const char *json, *junit, *html, *profile, *record;
    const char *budget_blocks, *budget_bytes, *new_suppressions;
    bool peak, leaks, lost, wait;
    int profile_format;
    int64_t sample_bytes, top, error_exitcode, watch_ns, duration_ns;
    double sample_rate;
} exec_settings;

static const char *const format_names[] = {"pprof", "folded", "folded-live", "top", NULL};
static const memsys_report_format formats[] = {MEMSYS_FORMAT_PPROF, MEMSYS_FORMAT_FOLDED,
                                               MEMSYS_FORMAT_FOLDED_LIVE, MEMSYS_FORMAT_TOP};

#define YEAR (SECOND * 3600 * 24 * 365)
#define AT(field) offsetof(exec_settings, field)
static const option options[] = {
    {"allocator", "A", OPTION_LIST, AT(allocators),
     "A name, a library's path or LABEL=NAME_OR_PATH", "system", .suggest = allocators_known},
    {"allocator-env", "LABEL:VAR=VALUE", OPTION_REPEATED, AT(tuning),
     .help = "Tune the allocator through its environment; may be repeated"},
    {"json", "FILE", OPTION_FILE, AT(json), .help = "Write the report there, as JSON"},
    OUTCOME_JUNIT_OPTION(exec_settings),
    {"html", "FILE", OPTION_FILE, AT(html),
     .help = "Also write one self-contained page, with memory over time and flame graphs"},
    {"watch", "INTERVAL", OPTION_DURATION, AT(watch_ns),
     "Report and replace the files at each interval, and fail if memory keeps growing",
     .lowest = 10 * MILLISECOND, .highest = YEAR},
    {"duration", "TIME", OPTION_DURATION, AT(duration_ns),
     "End the program after this long, with SIGTERM and 5 s later SIGKILL", .lowest = MILLISECOND,
     .highest = YEAR},
    {"wait", NULL, OPTION_FLAG, AT(wait),
     .help = "Wait for descendants that outlive the program, such as a daemon, and judge them too"},
    {"peak", NULL, OPTION_FLAG, AT(peak),
     .help = "Also count live and peak bytes, which is slower"},
    {"lost", NULL, OPTION_FLAG, AT(lost),
     .help = "Fail if the program has lost blocks: those that nothing points to at its exit"},
    {"leaks", NULL, OPTION_FLAG, AT(leaks),
     .help = "The same for all blocks not freed at exit, even if they are reachable"},
    {"suppressions", "FILE", OPTION_REPEATED, AT(suppressions),
     .help = "leak:PATTERN lines for blocks that are not charged; may be repeated"},
    {"write-suppressions", "FILE", OPTION_FILE, AT(new_suppressions),
     .help = "Write the narrowest patterns that suppress the blocks that are charged now"},
    {"budget-blocks", "N", OPTION_TEXT, AT(budget_blocks),
     .help = "The most blocks that may be charged (0, unless there is a budget in bytes)"},
    {"budget-bytes", "SIZE", OPTION_TEXT, AT(budget_bytes),
     .help = "The most bytes that may be charged"},
    {"error-exitcode", "N", OPTION_COUNT, AT(error_exitcode),
     "The exit status for leaks or growth, to tell it from the program's own failure", "1",
     .lowest = 0, .highest = 255},
    {"profile", "FILE", OPTION_FILE, AT(profile),
     .help = "Sample allocations with their stacks, and write the profile there"},
    {"profile-format", "FORMAT", OPTION_CHOICE, AT(profile_format), "What --profile writes",
     "pprof", .choices = format_names},
    {"sample-bytes", "SIZE", OPTION_BYTES, AT(sample_bytes),
     "Take one sample for so many bytes on average, instead of 512KiB", .lowest = 1,
     .highest = 1 << 30},
    {"sample-rate", "X", OPTION_REAL, AT(sample_rate),
     "Sample each allocation with this probability instead", .lowest = 1e-9, .highest = 1},
    {"top", "N", OPTION_COUNT, AT(top), "How many stacks or sites to print; 0 is all", "10",
     .lowest = 0, .highest = 1e6},
    {"record", "FILE", OPTION_FILE, AT(record),
     .help = "Write every call to a trace, for --workload=replay:file=FILE"},
    {0}};
#undef AT

typedef struct exec_job {
    const exec_settings *settings;
    leak_rules rules;
    output *json, *junit, *html, *profile;
    shim_session *session;
    recording *recording;
    program_report report;
    memory_report memory;
    leak_verdict leaks;
    page page;
    json_t *document;
} exec_job;

static void check_usage(const exec_settings *settings, text_list program)
{
    bool has_rate = !isnan(settings->sample_rate);
    if (!program.count)
        give_up("exec needs a program, as in: %s exec -- ls -l", command_program_name());
    if (settings->allocators.count != 1)
        give_up("exec runs on one allocator; to rank several, use '%s time'",
                command_program_name());
    if (!settings->leaks && (settings->suppressions.count || settings->new_suppressions ||
                             settings->budget_blocks || settings->budget_bytes))
        give_up("suppressions and budgets are for --leaks and --lost; add one");
    if (settings->junit && !settings->leaks && !settings->watch_ns)
        give_up("--junit is for the verdict of --lost, --leaks or --watch; add one");
    if (!settings->profile && (settings->sample_bytes || has_rate || settings->profile_format))
        give_up(
            "--sample-bytes, --sample-rate and --profile-format are for --profile=FILE; add it");
    if (settings->sample_bytes && has_rate)
        give_up("give --sample-bytes or --sample-rate, not both");
}

/* With --profile, samples are enough for all but a verdict on leaks. */
static bool takes_every_stack(const exec_settings *settings)
{
    return settings->leaks || (!settings->profile && (settings->html || settings->watch_ns));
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

static void run_program(exec_job *job)
{
    program_report *report = &job->report;
    const char *name = report->command.items[0];
    pid_t pid = foreground_run(report->command, shim_environment(job->session),
                               output_for_people() != stdout, &report->outcome);
    shim_expect(job->session, pid, name);
    problem error;
    if (report->outcome.ending == PROCESS_NOT_STARTED)
        problem_set(&error, "'%s' %s. Check its name, PATH and permissions", text_printable(name),
                    ending_describe(&report->outcome));
    else if (shim_read(job->session, &report->counts, &error))
        return;
    else
        problem_prefix(&error, "no report (the program: %s), because ",
                       ending_describe(&report->outcome));
    if (job->recording)
        recording_abandon(job->recording);
    give_up("%s", error.text);
}

static void finish_recording(exec_job *job)
{
    trace_totals totals;
    if (!recording_finish(job->recording, &totals))
        return;
    if (job->json) {
        json_object_set_new(job->document, "trace", recording_to_json(&totals));
    } else {
        job->page.heading(&job->page, arena_format("Recorded in %s", job->settings->record));
        job->page.paragraph(&job->page, TONE_PLAIN, recording_describe(&totals));
    }
}

static void finish_profile(exec_job *job)
{
    bool is_summed = job->settings->watch_ns;
    memsys_profile *samples = is_summed
                                  ? stack_totals_as_profile(job->memory.stacks)
                                  : shim_read_profile(job->session, &job->report.counts, true);
    const memsys_totals *totals = memsys_profile_totals(samples);
    if (memsys_profile_write(samples, formats[job->settings->profile_format], 0,
                             job->profile->stream) != MEMSYS_OK) {
        complain("cannot write '%s': %s", job->profile->path, memsys_last_error());
        output_abandon(job->profile);
    }
    if (job->json) {
        json_object_set_new(job->document, "profile",
                            json_pack("{sI sI}", "samples", (json_int_t)totals->records, "dropped",
                                      (json_int_t)totals->dropped));
    } else {
        job->page.heading(&job->page, "Sampled allocations, by site");
        memsys_profile_write(samples, MEMSYS_FORMAT_TOP, (size_t)job->settings->top, stderr);
    }
    if (!totals->records && job->report.counts.total.allocs)
        complain("no allocation was sampled; use a lower --sample-bytes, or --sample-rate=1");
    if (!is_summed)
        memsys_profile_free(samples);
}

static leak_evidence report_leaks(exec_job *job)
{
    leak_verdict verdict = job->leaks;
    if (job->json)
        json_object_set_new(job->document, "leaks", leaks_to_json(&verdict, &job->rules));
    if (verdict.is_over_budget || !verdict.is_whole ||
        (!job->json && job->report.counts.total.allocs))
        leaks_write(&verdict, &job->rules, (size_t)job->settings->top, &job->page);
    return leaks_evidence(&verdict, &job->rules);
}

static growth_evidence report_growth(exec_job *job)
{
    if (!job->json || growing_tone(&job->memory) != TONE_GOOD) {
        job->page.heading(&job->page, "Growth");
        growing_write(&job->memory, &job->page);
    }
    return (growth_evidence){growing_verdict_name(&job->memory), growing_explain(&job->memory),
                             job->report.lacks_stacks};
}

/* A failure of the program comes first: what it left unfreed on that path is seldom the news. */
static int report_all(exec_job *job, watch *watcher)
{
    const process_outcome *outcome = &job->report.outcome;
    job->memory = watch_finish(watcher);
    if (job->settings->leaks)
        job->leaks = leaks_judge(shim_read_profile(job->session, &job->report.counts, false),
                                 &job->report.counts, &job->rules);
    if (job->json)
        job->document = program_report_to_json(&job->report);
    else
        program_report_write(&job->report, &job->page);
    if (job->recording)
        finish_recording(job);
    if (job->profile)
        finish_profile(job);
    if (!job->json)
        memory_write(&job->memory, &job->page);
    program_evidence evidence = {outcome, job->report.was_ended, .counts = &job->report.counts};
    if (job->settings->leaks)
        evidence.leaks = report_leaks(job);
    if (job->memory.growth)
        evidence.growth = report_growth(job);
    claim_list claims = program_claims(&evidence);
    if (job->rules.new_suppressions)
        leaks_write_suppressions(&job->leaks, &job->rules, program_claims_gap(&evidence));
    if (job->json)
        memory_add_to_json(&job->memory, job->document);
    if (job->html)
        document_write(job->html->stream, &job->report, &job->memory,
                       job->settings->leaks ? &job->leaks : NULL, &job->rules);
    memsys_profile_free(job->leaks.profile);
    watch_close(watcher);
    text_list warnings = program_report_warnings(&job->report);
    for (size_t i = 0; i < warnings.count; i++)
        complain("%s", warnings.items[i]);
    if (job->json && claims.count)
        json_object_set_new(job->document, "outcome", outcome_to_json(&claims));
    output_write_json(job->json, job->document);
    int verdict = outcome_conclude(&claims, program_claims_summary(&evidence, &claims), stderr,
                                   job->junit ? job->junit->stream : NULL);
    if (verdict == EXIT_FINDING)
        verdict = (int)job->settings->error_exitcode;
    /* An output that is not written, such as the suppressions after a crash, hides no finding. */
    int written = output_finish_all(EXIT_WELL);
    fflush(stderr);

    if (!program_report_has_failed(&job->report))
        return verdict ? verdict : written;
    if (outcome->ending == PROCESS_SIGNALLED)
        foreground_die_of(outcome->code);
    return outcome->code;
}

static int run(const void *given, text_list program)
{
    exec_settings completed = *(const exec_settings *)given;
    completed.leaks |= completed.lost;
    const exec_settings *settings = &completed;
    foreground_prepare();
    setvbuf(stderr, NULL, _IOLBF, 0);
    check_usage(settings, program);
    exec_job job = {.settings = settings,
                    .report = {.command = program,
                               .has_peak = settings->peak,
                               .charges_all = settings->leaks && !settings->lost},
                    .page = terminal_page(stderr)};
    if (settings->leaks)
        job.rules = leaks_read_rules(settings->suppressions, settings->budget_blocks,
                                     settings->budget_bytes);
    job.rules.only_lost = settings->lost;
    const allocator *which = job.report.allocator =
        allocators_choose(settings->allocators, settings->tuning).items;
    if (!which->can_align)
        complain("%s has no aligned allocation, so the program's calls for one will fail",
                 which->label);
    output_protect_command(program);
    job.json = output_open(settings->json);
    job.junit = output_open(settings->junit);
    job.html = output_open(settings->html);
    job.profile = output_open(settings->profile);
    job.rules.new_suppressions = output_open(settings->new_suppressions);
    shim_request request = request_of(settings);
    job.session = shim_open(which, &request);
    if (settings->record)
        job.recording = recording_start(shim_recording_region(job.session), settings->record);
    bool waits = settings->wait || settings->watch_ns || settings->duration_ns;
    if (waits || settings->leaks)
        foreground_adopt_orphans(waits, shim_note_ending, job.session);
    /* A recording needs the harness to empty its buffers, and --duration promises an end. */
    if (settings->watch_ns && !settings->duration_ns && !settings->record)
        foreground_let_program_outlive();
    watch *watcher = watch_start(job.session, &job.report,
                                 (watch_plan){.interval_ns = settings->watch_ns,
                                              .duration_ns = settings->duration_ns,
                                              .has_stacks = request.leaks || settings->profile,
                                              .judges_leaks = settings->leaks,
                                              .scans = settings->lost,
                                              .top = (size_t)settings->top,
                                              .json = job.json,
                                              .html = job.html,
                                              .profile = job.profile,
                                              .profile_format = formats[settings->profile_format]});
    run_program(&job);
    return report_all(&job, watcher);
}

const command exec_command = {
    .name = "exec",
    .summary = "Count, profile or record the allocations of your own program",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .description =
        "Runs a dynamically linked program on the chosen allocator, with no rebuild, and reports "
        "on standard error what it and its children allocated. The program keeps its arguments, "
        "streams and signals, and its own failure is passed on. Otherwise the exit status is 1 if "
        "--lost, --leaks or --watch finds a leak, growth, a double free or a child that crashed, "
        "and 2 if any process could not be counted or judged.",
    .example = "exec --allocator=jemalloc --lost -- ./server --once",
    .options = options,
    .settings_size = sizeof(exec_settings),
    .run = run,
};
