/* Services for `snapshot` to look at from outside. Each prints its id once it is ready. */
#define SCENARIOS(X) X(grow) X(grow_without_main) X(still) X(family) X(orphan) X(secret) X(titled)
#include "scenario.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

enum { MIB = 1 << 20, STEP = 64 << 10 };

static void announce(void)
{
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
}

static sem_t has_used_stack;

static void *use_stack(void *size)
{
    kept(memset(alloca(*(size_t *)size), 1, *(size_t *)size));
    sem_post(&has_used_stack);
    pause();
    return NULL;
}

static void take(const char *part, size_t size)
{
    if (strcmp(part, "heap") == 0) {
        for (size_t taken = 0; taken < size; taken += 4096)
            kept(memset(malloc(4096), 1, 4096));
    } else if (strcmp(part, "stacks") == 0) {
        sem_init(&has_used_stack, 0, 0);
        start_thread(use_stack, &size);
        sem_wait(&has_used_stack);
    } else if (strcmp(part, "files") == 0) {
        int file = open("mapped", O_RDWR | O_CREAT, 0600);
        REQUIRE(ftruncate(file, (off_t)size) == 0);
        memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), 1, size);
    } else if (strcmp(part, "nothing") != 0) {
        int sharing = strcmp(part, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
        memset(mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0), 1, size);
    }
}

static long milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* A step is due every 20 ms, so a busy machine does not change the rate: 11 GiB an hour. */
static void serve(const char *part)
{
    announce();
    long start = milliseconds();
    for (long steps = 0; steps < 6000; usleep(200))
        for (; steps < (milliseconds() - start) / 20; steps++)
            take(part, STEP);
}

static void *serve_in_thread(void *part)
{
    serve(part);
    return NULL;
}

SCENARIO(grow)
{
    serve(arguments[0]);
}

SCENARIO(grow_without_main)
{
    start_thread(serve_in_thread, arguments[0]);
    pthread_exit(NULL);
}

/* It has another amount in each part. */
SCENARIO(still)
{
    take("heap", 8 * MIB);
    take("anonymous", 12 * MIB);
    take("shared", 16 * MIB);
    take("files", 20 * MIB);
    take("stacks", 4 * MIB);
    announce();
    sleep(120);
}

/* Four processes that have the same 48 MiB. */
SCENARIO(family)
{
    take("anonymous", 32 * MIB);
    char *shared = mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3 && fork() != 0; i++)
        continue;
    memset(shared, 1, 16 * MIB);
    serve("nothing");
}

/* A grandchild grows, and its parent leaves it once the file `cue` is there. */
SCENARIO(orphan)
{
    if (fork() != 0) {
        serve("nothing");
    } else if (fork() == 0) {
        serve("heap");
    } else {
        for (int i = 0; i < 12000 && access("cue", F_OK) != 0; i++)
            usleep(10000);
    }
}

/* Its child keeps its mappings from others, as ssh-agent does. */
SCENARIO(secret)
{
    if (fork() == 0)
        prctl(PR_SET_DUMPABLE, 0);
    serve("nothing");
}

/* It writes a title over its arguments, as nginx does. */
SCENARIO(titled)
{
    char *first = arguments[-2];
    size_t room = (size_t)(strchr(arguments[-1], '\0') - first);
    memset(first, 0, room);
    snprintf(first, room, "boss: at work");
    serve("nothing");
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
