/* Servers for `exec --watch`, whose sum over all processes and all time looks level. */
// clang-format off
#define SCENARIOS(X) \
    X(killed) X(retired) X(brief_leaking) X(brief_sound) X(recycled) X(leak_then_idle) X(idle) \
    X(brood) X(on_cue) X(many_stacks) X(maps_shared) X(maps_without_main)
// clang-format on
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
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

/* A test asks for more time if the machine was too busy for a verdict. */
static double stretched(double seconds)
{
    const char *factor = getenv("STRETCH");
    return factor ? seconds * strtod(factor, NULL) : seconds;
}

/* Two workers at a time, each replaced after 1.5 s. */
static void supervise(void (*request)(void), int fatal_signal)
{
    for (int started = 0; started < 100; started++) {
        if (started >= 2)
            wait(NULL);
        if (fork() != 0)
            continue;
        serve(request, stretched(1.5));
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

/* One worker after another, each with too short a life for a verdict. */
static void fork_briefly(void (*request)(void))
{
    for (int started = 0; started < 1000; started++) {
        if (fork() == 0) {
            serve(request, 0.5);
            _exit(0);
        }
        wait(NULL);
    }
}

SCENARIO(brief_leaking)
{
    fork_briefly(drop_session);
}

SCENARIO(brief_sound)
{
    fork_briefly(cache_page);
}

SCENARIO(leak_then_idle)
{
    serve(drop_session, stretched(1.5));
    sleep((unsigned)stretched(2));
}

SCENARIO(idle)
{
    cache_page();
    sleep(1);
}

static int sharing;

/* It touches one more page of a large mapping in each request. */
static void touch_page(void)
{
    enum { PAGE = 4096, PAGES = 60000 };
    static char *pages;
    static size_t next;
    if (!pages)
        pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS,
                     -1, 0);
    madvise(pages, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
    memset(pages + next++ % PAGES * PAGE, 1, PAGE);
    cache_page();
}

static void *touch_pages(void *unused)
{
    serve(touch_page, 50);
    return unused;
}

SCENARIO(maps_shared)
{
    sharing = MAP_SHARED;
    touch_pages(NULL);
}

SCENARIO(maps_without_main)
{
    pthread_t thread;
    sharing = MAP_PRIVATE;
    pthread_create(&thread, NULL, touch_pages, NULL);
    pthread_exit(NULL);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOT_INLINED void *branch(int depth)
{
    if (!depth)
        return kept(malloc(16));
    kept(branch(depth - 1));
    return kept(branch(depth - 1));
}

/* Its report takes megabytes. It prints its id when it has them all. */
SCENARIO(many_stacks)
{
    branch(11);
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    sleep(60);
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
