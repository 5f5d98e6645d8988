/* The kernel refuses each of the allocator's first calls for memory in turn. Every turn is a fork
 * of a process in which the allocator has only been loaded, so all turns start alike. */
#include "commands/check/check_runner.h"
#include "commands/refused_calls.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CALLS = 128, SMALLEST = 24, SIZES = 12 /* each four times the last, to 96 MiB */ };
/* A turn's exit status. To the second it adds the number of sizes that were served. */
enum { MET_REFUSAL = 100, MET_NONE };

/* An allocator that tries another way after a refusal meets the worst only if that fails too. */
typedef struct turn {
    int call;
    bool lasts, in_new_thread;
} turn;

static turn now;
static size_t served_sizes = SIZES;
static _Atomic bool is_refusing;
static _Atomic int calls;

static bool refuses(const char *call)
{
    if (!is_refusing)
        return false;
    int number = ++calls;
    if (number == now.call)
        probe_set_stage("once the kernel had refused call %d for memory (%s)%s%s", number, call,
                        now.in_new_thread ? " of a new thread" : "",
                        now.lasts ? " and all after it" : "");
    return number == now.call || (number > now.call && now.lasts);
}

static void *take_turn(void *unused)
{
    static refused_calls each_size[SIZES];
    for (size_t i = 0; i < SIZES; i++)
        each_size[i].size = (size_t)SMALLEST << 2 * i;
    probe_lead();
    refusal_prepare_thread();
    held_may_be_refused = true;
    is_refusing = true;
    /* Going on for long after the refusal would only cost time. */
    size_t sizes = 0;
    for (int after = 0; sizes < served_sizes && after < 2; sizes++, after += calls >= now.call)
        if (refused_calls_make(&each_size[sizes], now.lasts).entry && calls < now.call)
            _exit(MET_NONE + (int)sizes); /* a limit of the allocator's own, or of the machine */
    is_refusing = false;
    for (size_t i = 0; i < sizes; i++) {
        probe_call refused = refused_calls_make(&each_size[i], false);
        if (refused.entry)
            probe_broken(refused, "it is still refused when the kernel has memory again");
    }
    for (size_t i = 0; i < sizes; i++)
        refused_calls_free(&each_size[i]);
    return unused;
}

/* Returns whether the allocator came as far as the call that is refused. */
static bool meets_refusal(void)
{
    probe_set_stage("before the kernel had refused anything");
    pid_t child = probe_fork();
    if (child == 0) {
        if (now.in_new_thread) /* no program's first call comes from such a thread */
            probe_free(probe_malloc(1));
        refusal_start(refuses);
        if (now.in_new_thread)
            pthread_join(probe_start_thread(take_turn, NULL), NULL);
        else
            take_turn(NULL);
        _exit(calls >= now.call ? MET_REFUSAL : MET_NONE + (int)served_sizes);
    }
    int status = probe_wait(child);
    if (WIFSIGNALED(status)) { /* the harness looks at how this process ends */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    int code = WEXITSTATUS(status);
    if (probe_shared->state != PROBE_RUNNING || code < MET_REFUSAL || code > MET_NONE + SIZES)
        _exit(code);
    if (code != MET_REFUSAL)
        served_sizes = (size_t)(code - MET_NONE);
    return code == MET_REFUSAL;
}

void check_kernel_refuses(void)
{
    now.call = INT_MAX; /* the first turn finds the sizes that it serves at all */
    meets_refusal();
    bool has_met_any = false;
    for (int way = 0; way < 4; way++)
        for (now = (turn){1, way % 2, way / 2}; now.call <= MOST_CALLS && meets_refusal();
             now.call++)
            has_met_any = true;
    if (!has_met_any)
        probe_end(PROBE_UNFINISHED, "", REFUSAL_NONE_MET);
}
