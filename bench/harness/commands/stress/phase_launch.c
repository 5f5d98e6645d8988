/* Runs one phase on one allocator, and says how it went. */
#include "commands/stress/stress_launch.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

const char *const stress_phase_names[] = {"refusals", "address-limit", "large-heap", NULL};

/* The worker's operand is the allocator. */
static const channel_layout layout = {
    "phase-worker",
    2,
    sizeof(phase_exchange),
    {CHANNEL_AT_MOST(phase_exchange, ending, PHASE_LEAK), CHANNEL_TEXT(phase_exchange, stage),
     CHANNEL_TEXT(phase_exchange, detail),
     CHANNEL_AT_MOST(phase_exchange, probe.failing.entry, ENTRY_COUNT - 1),
     CHANNEL_AT_MOST(phase_exchange, probe.failing.origin.entry, ENTRY_COUNT - 1),
     CHANNEL_AT_MOST(phase_exchange, probe.failing.origin.is_resized, 1),
     CHANNEL_TEXT(phase_exchange, probe.breach)}};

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

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    phase_shared = channel_attach(&layout, operands, &words);
    make_own_room();
    if (memsys_backend_open(words.items[0], &phase_backend) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    /* As in a program: some allocators take the first thread that calls them for the main one. */
    phase_free(&(phase_block){.data = memsys_backend_alloc(phase_backend, 1)});
    phase_shared->phase == PHASE_LARGE_HEAP ? phase_run_large_heap() : phase_run_refusals();
    phase_shared->ending = PHASE_SURVIVED;
    _exit(EXIT_WELL);
}

const command phase_worker_command = {
    .name = "phase-worker", .operands = "CHANNEL", .run = run_worker};

static void judge(const phase_exchange *shared, const process_outcome *outcome,
                  phase_result *result)
{
    static const char *const statuses[] = {[PHASE_SURVIVED] = "ok",
                                           [PHASE_UNTRIED] = "untried",
                                           [PHASE_CORRUPT] = "corrupt",
                                           [PHASE_REFUSED] = "oom",
                                           [PHASE_LEAK] = "leak"};
    const char *found = shared->detail;
    struct rlimit space;
    if (shared->probe.state == PROBE_BROKEN) {
        char call[PROBE_TEXT];
        result->status = statuses[PHASE_CORRUPT];
        result->is_finding = true;
        found =
            arena_format("%s: %s", call_spell(shared->probe.failing, call), shared->probe.breach);
    } else if (shared->ending == PHASE_REFUSED && getrlimit(RLIMIT_AS, &space) == 0 &&
               space.rlim_cur != RLIM_INFINITY) {
        result->status = statuses[PHASE_UNTRIED];
        found = arena_format("%s, which the limit on address space (ulimit -v) may explain", found);
    } else if (statuses[shared->ending]) {
        result->status = statuses[shared->ending];
        result->is_finding = shared->ending >= PHASE_CORRUPT;
    } else if (outcome->ending == PROCESS_INTERRUPTED) {
        result->status = "interrupted";
    } else {
        result->is_finding = true;
        found = stress_explain_ending(outcome, &result->status);
    }
    result->detail = text_printable(result->is_finding && *shared->stage
                                        ? arena_format("%s, while %s", found, shared->stage)
                                        : arena_format("%s", found));
}

void stress_launch_phase(phase_result *result, stress_plan plan, int64_t patience_ns)
{
    phase_exchange shared = {0};
    process_outcome outcome;
    do {
        shared = (phase_exchange){result->phase, plan.seed,
                                  plan.threads > PHASE_FEWEST_THREADS ? plan.threads
                                                                      : PHASE_FEWEST_THREADS,
                                  plan.heap_bytes, .step = shared.step};
        outcome = channel_run(&layout, &shared,
                              text_list_of((const char *[]){result->allocator->source, NULL}),
                              (process_request){.environment = result->allocator->environment,
                                                .timeout_ns = patience_ns,
                                                .most_resident = plan.max_memory});
        result->wall_ns += outcome.wall_ns;
    } while (shared.ending == PHASE_NEEDS_NEW_PROCESS && !process_interrupted());
    if (shared.ending == PHASE_NEEDS_NEW_PROCESS)
        outcome.ending = PROCESS_INTERRUPTED;
    result->refusals = (int64_t)shared.refusals;
    judge(&shared, &outcome, result);
}
