/* Servers for `exec --watch`, whose sum over all processes and all time looks level. */
#define SCENARIOS(X) X(killed) X(retired) X(recycled) X(leak_then_idle) X(idle) X(brood) X(on_cue)
#include "scenario.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

enum { CACHED = 50 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static NOT_INLINED void drop_session(void)
{
    kept(malloc(3000));
}

static NOT_INLINED void cache_page(void)
{
    static void *pages[CACHED];
    static size_t next;
    void **slot = &pages[next++ % CACHED];
    void *old = *slot;
    *slot = kept(malloc(3000));
    free(old);
}

/* A request is due each millisecond, so a busy machine changes neither the rate nor the life. */
static void serve(void (*request)(void), double seconds)
{
    double start = now();
    for (long served = 0; now() - start < seconds; usleep(1000))
        for (; (double)served < 1000 * (now() - start); served++)
            request();
}

/* Two workers at a time, each replaced after 1.5 s. */
static void supervise(void (*request)(void), int fatal_signal)
{
    for (int started = 0; started < 100; started++) {
        if (started >= 2)
            wait(NULL);
        if (fork() != 0)
            continue;
        serve(request, 1.5);
        if (fatal_signal)
            raise(fatal_signal);
        _exit(0);
    }
}

SCENARIO(killed)
{
    supervise(drop_session, SIGKILL);
}

SCENARIO(retired)
{
    supervise(drop_session, 0);
}

SCENARIO(recycled)
{
    supervise(cache_page, 0);
}

SCENARIO(leak_then_idle)
{
    serve(drop_session, 1.5);
    sleep(2);
}

SCENARIO(idle)
{
    cache_page();
    sleep(1);
}

/* A master that dies of SIGTERM, and leaves its workers behind. Each process prints its id. */
SCENARIO(brood)
{
    for (int i = 0; i < 2 && fork() != 0; i++)
        continue;
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    serve(cache_page, 60);
}

/* It serves until the file `cue` is there, and then starts a program that writes `answer`. */
SCENARIO(on_cue)
{
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    for (int i = 0; i < 6000 && access("cue", F_OK) != 0; i++)
        serve(cache_page, 0.01);
    serve(cache_page, 0.1);
    if (fork() == 0)
        execlp("touch", "touch", "answer", NULL);
    wait(NULL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
