#include "commands/stress/stress_launch.h"

#include "commands/stress/worker_state.h"
#include "render/progress.h"

#include <unistd.h>

/* An allocator may refuse a request. One that refuses more than one in so many has not been
 * stressed at all. */
enum { REQUESTS_PER_REFUSAL = 100 };

/* The worker's operands are the allocators. */
static const channel_layout layout = {
    "stress-worker",
    1,
    sizeof(stress_exchange),
    {CHANNEL_AT_MOST(stress_exchange, ending, STRESS_GUARD_BROKEN),
     CHANNEL_TEXT(stress_exchange, block), CHANNEL_TEXT(stress_exchange, damage)}};

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    stress_exchange *shared = channel_attach(&layout, operands, &words);
    const memsys_backend *backends[STRESS_MOST_ALLOCATORS];
    for (size_t i = 0; i < words.count; i++)
        if (memsys_backend_open(words.items[i], &backends[i]) != MEMSYS_OK)
            channel_give_up("%s", memsys_last_error());
    stress_run(shared, backends, words.count);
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

static bool can_share_process(const allocator *a, const allocator *b, problem *error)
{
    if (text_equal(a->file, b->file))
        return problem_set(error,
                           "'%s' and '%s' are the same library, and one process loads it once; "
                           "stress them in separate runs",
                           a->label, b->label);
    for (size_t i = 0; i < a->tuning.count; i++) {
        const char *ours = setting_in(a->tuning, a->tuning.items[i]);
        const char *theirs = setting_in(b->tuning, a->tuning.items[i]);
        if (theirs && !text_equal(ours, theirs))
            return problem_set(error,
                               "'%s' has %s and '%s' has %s, but they share one process; stress "
                               "them in separate runs",
                               a->label, ours, b->label, theirs);
    }
    return true;
}

/* A later change overrides an earlier, so the variables that the user tuned go last. */
bool stress_environment(allocator_list allocators, text_list *environment, problem *error)
{
    if (allocators.count > STRESS_MOST_ALLOCATORS)
        return problem_set(error, "%zu allocators are too many; stress takes 1 to %d",
                           allocators.count, STRESS_MOST_ALLOCATORS);
    const allocator *end = allocators.items + allocators.count;
    for (const allocator *each = allocators.items; each < end; each++) {
        for (const allocator *other = each + 1; other < end; other++)
            if (!can_share_process(each, other, error))
                return false;
        for (size_t i = 0; i < each->environment.count; i++)
            text_list_add(environment, each->environment.items[i]);
    }
    for (const allocator *each = allocators.items; each < end; each++)
        for (size_t i = 0; i < each->tuning.count; i++)
            text_list_add(environment, setting_in(each->environment, each->tuning.items[i]));
    return true;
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

const char *stress_explain_ending(const process_outcome *outcome, const char **status)
{
    *status = outcome->ending == PROCESS_TIMED_OUT ? "hang" : ending_status(outcome);
    if (outcome->ending == PROCESS_TIMED_OUT)
        return arena_format("no thread made progress for %s",
                            quantity_spell((double)outcome->timeout_ns, QUANTITY_DURATION));
    return arena_format("%s%s", ending_explain(outcome),
                        outcome->ending == PROCESS_TOO_LARGE
                            ? ", past --max-memory, with a quarter of that limit live at most"
                            : "");
}

static void judge(const stress_exchange *shared, const process_outcome *outcome,
                  stress_result *result)
{
    static const char *const statuses[] = {
        [STRESS_CORRUPT] = "corrupt", [STRESS_LEAK] = "leak", [STRESS_GUARD_BROKEN] = "guard"};
    const stress_counts *counts = &result->counts;
    uint64_t requests = counts->allocations + counts->reallocations + counts->refused_requests;
    if (shared->ending >= STRESS_CORRUPT) {
        result->status = statuses[shared->ending];
        result->block = text_printable(arena_format("%s", shared->block));
        result->damage = text_printable(arena_format("%s", shared->damage));
    } else if (outcome->ending == PROCESS_INTERRUPTED) {
        result->status = "interrupted";
    } else if (outcome->ending == PROCESS_TIMED_OUT || shared->ending != STRESS_SURVIVED) {
        result->damage = stress_explain_ending(outcome, &result->status);
    } else if (counts->refused_requests > requests / REQUESTS_PER_REFUSAL) {
        result->status = "oom";
        result->damage = arena_format("%s of %s requests were refused with no fault injected",
                                      show_count((int64_t)counts->refused_requests),
                                      show_count((int64_t)requests));
    } else if (counts->drains <= result->allocators.count) {
        /* The allocators take turns, and the end of the time cuts the last round short. */
        result->status = "too-short";
    }
    result->is_finding = *result->damage != '\0';
    if (result->is_finding && shared->ending != STRESS_SURVIVED)
        result->in_use = result->allocators.items[shared->in_use % result->allocators.count].label;
}

stress_result stress_launch(allocator_list allocators, text_list environment, stress_plan plan,
                            int64_t patience_ns)
{
    waiting wait = {progress_begin(), process_now_ns(), plan.duration_ns};
    stress_exchange shared = {.plan = plan};
    text_list sources = {0};
    for (size_t i = 0; i < allocators.count; i++)
        text_list_add(&sources, allocators.items[i].source);
    process_outcome outcome = channel_run(&layout, &shared, sources,
                                          (process_request){.environment = environment,
                                                            .timeout_ns = patience_ns,
                                                            .most_resident = plan.max_memory,
                                                            .tick = show_progress,
                                                            .context = &wait});
    progress_clear(&wait.bar);

    stress_result result = {.allocators = allocators,
                            .plan = plan,
                            .status = "ok",
                            .in_use = "",
                            .block = "",
                            .damage = "",
                            .repeat = "",
                            .counts = total_of(&shared, plan.threads),
                            .balance = shared.balance,
                            .wall_ns = outcome.wall_ns,
                            .peak_resident = outcome.peak_resident};
    judge(&shared, &outcome, &result);
    return result;
}
