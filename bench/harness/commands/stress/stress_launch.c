#include "commands/stress/stress_launch.h"

#include "commands/stress/phase.h"
#include "commands/stress/worker_state.h"
#include "render/progress.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* An allocator may refuse a request. One that refuses more than one in so many has not been
 * stressed at all. */
enum { REQUESTS_PER_REFUSAL = 100 };

const char *const stress_phase_names[] = {"mix", "refusals", "address-limit", "large-heap", NULL};

/* The worker's operands are the allocators. */
static const channel_layout layout = {
    "stress-worker",
    2,
    sizeof(stress_exchange),
    {CHANNEL_AT_MOST(stress_exchange, report.state, PROBE_GUARD_BROKEN),
     CHANNEL_TEXT(stress_exchange, report.stage), CHANNEL_TEXT(stress_exchange, report.culprit),
     CHANNEL_TEXT(stress_exchange, report.detail)}};

/* Our own malloc and an allocator like tcmalloc both call sbrk, which is not safe from two threads.
 * So ours gets all the room that starting threads can need, below a block that keeps it there. */
static void make_own_room(void)
{
    static void *volatile blocks[32];
    for (size_t i = 0; i < LENGTH(blocks); i++)
        blocks[i] = malloc(32 << 10);
    for (size_t i = 0; i + 1 < LENGTH(blocks); i++)
        free(blocks[i]);
}

static void run_mix(stress_exchange *shared, text_list sources)
{
    const memsys_backend *backends[STRESS_MOST_ALLOCATORS];
    for (size_t i = 0; i < sources.count; i++)
        backends[i] = probe_open(sources.items[i]);
    stress_run(shared, backends, sources.count);
}

static void run_alone(stress_exchange *shared, const char *source)
{
    phase_shared = shared;
    probe_stack_bytes = 512 * KIB; /* hundreds of threads must fit into little address space */
    make_own_room();
    probe_start(probe_open(source));
    /* As in a program: some allocators take the first thread that calls them for the main one. */
    phase_free(&(phase_block){.data = memsys_backend_alloc(probe_backend, 1)});
    shared->phase == PHASE_LARGE_HEAP ? phase_run_large_heap() : phase_run_refusals();
}

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    stress_exchange *shared = channel_attach(&layout, operands, &words);
    probe_shared = &shared->report;
    shared->phase == PHASE_MIX ? run_mix(shared, words) : run_alone(shared, words.items[0]);
    probe_shared->state = PROBE_FINISHED;
    _exit(EXIT_WELL);
}

const command stress_worker_command = {
    .name = "stress-worker", .operands = "CHANNEL", .run = run_worker};

/* The last of the changes that names the same variable as `setting`, or NULL. */
static const char *setting_in(text_list changes, const char *setting)
{
    const char *found = NULL;
    for (size_t i = 0; i < changes.count; i++)
        if (strncmp(changes.items[i], setting, strcspn(setting, "=") + 1) == 0)
            found = changes.items[i];
    return found;
}

static void require_compatible(const allocator *a, const allocator *b)
{
    if (text_equal(a->file, b->file))
        give_up("'%s' and '%s' are the same library, and one process loads it once; stress them in "
                "separate runs",
                a->label, b->label);
    for (size_t i = 0; i < a->tuning.count; i++) {
        const char *ours = setting_in(a->tuning, a->tuning.items[i]);
        const char *theirs = setting_in(b->tuning, a->tuning.items[i]);
        if (theirs && !text_equal(ours, theirs))
            give_up("'%s' has %s and '%s' has %s, but they share one process; stress them in "
                    "separate runs",
                    a->label, ours, b->label, theirs);
    }
}

/* A later change overrides an earlier, so the variables that the user tuned go last. */
text_list stress_mix_environment(allocator_list allocators)
{
    if (allocators.count > STRESS_MOST_ALLOCATORS)
        give_up("%zu allocators are too many; stress takes 1 to %d", allocators.count,
                STRESS_MOST_ALLOCATORS);
    text_list changes = {0};
    const allocator *end = allocators.items + allocators.count;
    for (const allocator *each = allocators.items; each < end; each++) {
        for (const allocator *other = each + 1; other < end; other++)
            require_compatible(each, other);
        for (size_t i = 0; i < each->environment.count; i++)
            text_list_add(&changes, each->environment.items[i]);
    }
    for (const allocator *each = allocators.items; each < end; each++)
        for (size_t i = 0; i < each->tuning.count; i++)
            text_list_add(&changes, setting_in(each->environment, each->tuning.items[i]));
    return changes;
}

static stress_counts total_of(const stress_exchange *shared, size_t threads)
{
    stress_counts total = {0};
    for (const stress_counts *actor = shared->actors; actor < shared->actors + threads; actor++) {
#define X(name, label) total.name += actor->name;
        STRESS_COUNTERS(X)
#undef X
        for (size_t i = 0; i < STRESS_MOST_ALLOCATORS; i++)
            total.served[i] += actor->served[i];
    }
    return total;
}

typedef struct waiting {
    progress bar;
    int64_t started_ns, duration_ns;
} waiting;

static void show_progress(void *context)
{
    waiting *wait = context;
    double done = (double)(process_now_ns() - wait->started_ns) / (double)wait->duration_ns;
    progress_show(&wait->bar, done < 1 ? done : 1, "stress");
}

static void judge(const probe_report *report, const process_outcome *outcome, phase_result *result)
{
    static const char *const statuses[] = {
        [PROBE_FINISHED] = "ok", [PROBE_UNFINISHED] = "untried", [PROBE_BROKEN] = "corrupt",
        [PROBE_REFUSED] = "oom", [PROBE_LEAK] = "leak",          [PROBE_GUARD_BROKEN] = "guard"};
    result->status = statuses[report->state];
    result->detail = probe_text(report->detail);
    result->is_finding = report->state >= PROBE_BROKEN;
    if (result->status)
        return;
    result->is_finding =
        outcome->ending != PROCESS_INTERRUPTED && report->state != PROBE_NEEDS_NEW_PROCESS;
    if (!result->is_finding) {
        result->status = "interrupted";
    } else if (outcome->ending == PROCESS_TIMED_OUT) {
        result->status = "hang";
        result->detail =
            arena_format("no thread made progress for %s",
                         quantity_spell((double)outcome->timeout_ns, QUANTITY_DURATION));
    } else {
        result->status = ending_status(outcome);
        result->detail =
            arena_format("%s%s", text_printable(ending_explain(outcome)),
                         outcome->ending == PROCESS_TOO_LARGE
                             ? ", past --max-memory, with a quarter of that limit live at most"
                             : "");
    }
}

/* A mix without damage has proved nothing unless it got its blocks, and tried every allocator. */
static void judge_counts(const stress_session *session, phase_result *mix)
{
    const stress_counts *counts = &session->counts;
    uint64_t requests = counts->allocations + counts->reallocations + counts->refused_requests;
    if (counts->refused_requests > requests / REQUESTS_PER_REFUSAL) {
        mix->status = "oom";
        mix->is_finding = true;
        mix->detail = arena_format("%s of %s requests were refused with no fault injected",
                                   show_count((int64_t)counts->refused_requests),
                                   show_count((int64_t)requests));
    } else if (counts->drains <= session->allocators.count) {
        /* The allocators take turns, and the end of the time cuts the last round short. */
        mix->status = "too-short";
    }
}

void stress_launch_mix(stress_session *session)
{
    allocator_list allocators = session->allocators;
    text_list sources = {0};
    for (size_t i = 0; i < allocators.count; i++)
        text_list_add(&sources, allocators.items[i].source);
    waiting wait = {progress_begin(), process_now_ns(), session->plan.duration_ns};
    stress_exchange shared = {session->plan, .phase = PHASE_MIX};
    process_outcome outcome =
        channel_run(&layout, &shared, sources,
                    (process_request){.environment = session->mix_environment,
                                      .timeout_ns = session->timeout_ns,
                                      .most_resident = session->plan.max_memory,
                                      .tick = show_progress,
                                      .context = &wait});
    progress_clear(&wait.bar);
    session->counts = total_of(&shared, session->plan.threads);
    session->balance = shared.balance;
    session->peak_resident = outcome.peak_resident;

    phase_result *mix = session->phases;
    mix->wall_ns = outcome.wall_ns;
    mix->block = probe_text(shared.report.culprit);
    judge(&shared.report, &outcome, mix);
    if (mix->is_finding && shared.in_use < allocators.count)
        mix->blamed = allocators.items[shared.in_use].label;
    if (shared.report.state == PROBE_FINISHED)
        judge_counts(session, mix);
}

static bool has_address_limit(void)
{
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
}

void stress_launch_phase(const stress_session *session, phase_result *result)
{
    stress_exchange shared = {session->plan, .phase = result->phase};
    const probe_report *report = &shared.report;
    process_outcome outcome;
    do {
        shared.report = (probe_report){0};
        outcome = channel_run(&layout, &shared,
                              text_list_of((const char *[]){result->allocator->source, NULL}),
                              (process_request){.environment = result->allocator->environment,
                                                .timeout_ns = session->timeout_ns,
                                                .most_resident = session->plan.max_memory});
        result->wall_ns += outcome.wall_ns;
    } while (report->state == PROBE_NEEDS_NEW_PROCESS && !process_interrupted());
    result->refusals = (int64_t)shared.refusals;
    result->blamed = result->allocator->label;
    judge(report, &outcome, result);
    if (report->state == PROBE_REFUSED && has_address_limit()) {
        result->status = "untried";
        result->is_finding = false;
        result->detail = arena_format(
            "%s, which the limit on address space (ulimit -v) may explain", result->detail);
    }
    if (*report->culprit)
        result->detail = arena_format("%s: %s", probe_text(report->culprit), result->detail);
    if (result->is_finding && *report->stage)
        result->detail = arena_format("%s, while %s", result->detail, probe_text(report->stage));
}
