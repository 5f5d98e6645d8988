/* Services that grow in one part of their resident memory. */
#define SCENARIOS(X) X(serve) X(copies) X(offspring)
#include "resident.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

static NOT_INLINED void map_buffer(void)
{
    filled(map(16 << 10, PRIVATE, -1), 16 << 10);
}

static NOT_INLINED void lose_note(void)
{
    kept(malloc(8));
}

static NOT_INLINED pthread_t start(size_t stack_bytes)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes + MIB / 2);
    REQUIRE(pthread_create(&thread, &attributes, use_stack, (void *)stack_bytes) == 0);
    return thread;
}

static NOT_INLINED void map_file(void)
{
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    (void)*(volatile char *)mmap(NULL, 16 << 10, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    close(file);
}

static NOT_INLINED void fill_buffer(void)
{
    static char *next;
    next = (char *)filled(next ? next : malloc(1024 * MIB), 8 << 10) + (8 << 10);
}

enum { ENTRIES = 60000 };
static void *entries[ENTRIES];

static NOT_INLINED void renew(size_t request, size_t size)
{
    entries[request % ENTRIES] = realloc(kept(realloc(entries[request % ENTRIES], size)), 200);
}

/* Small blocks move in between large ones, which are then freed. Each round needs larger holes. */
static void scatter(size_t request)
{
    enum { ROUND = 100 };
    static void *large[ROUND];
    size_t size = 1100 + 16 * (request / ROUND);
    large[request % ROUND] = filled(malloc(size), size);
    renew(request, size);
    for (size_t i = 0; request % ROUND == ROUND - 1 && i < ROUND; i++)
        free(large[i]);
}

static void answer(const char *way, size_t request)
{
    free(kept(malloc(100)));
    if (strcmp(way, "mapped") == 0) {
        map_buffer();
        lose_note();
    }
    if (strcmp(way, "shared") == 0 && request % 8 == 0)
        share(128 << 10);
    if (strcmp(way, "stacks") == 0 && request % 16 == 0)
        start(256 << 10);
    if (strcmp(way, "files") == 0 && request % 2 == 0)
        map_file();
    if (strcmp(way, "filled") == 0)
        fill_buffer();
    if (strcmp(way, "pinned") == 0)
        scatter(request);
    if (strcmp(way, "moves") == 0)
        renew(request, 200);
    for (int i = 0; strcmp(way, "tiny") == 0 && i < 100; i++)
        lose_note();
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Usage: serve WAY [LIFE]. A request is due each millisecond, however busy the machine. With a life
 * in seconds, one worker after another serves for so long, and is killed. */
SCENARIO(serve)
{
    while (arguments[1] && fork() != 0)
        wait(NULL);
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] = filled(malloc(200), 200);
    double begun = now(), life = arguments[1] ? strtod(arguments[1], NULL) : 60;
    for (size_t request = 0; now() - begun < life; usleep(1000))
        while ((double)request < 1000 * (now() - begun))
            answer(arguments[0], request++);
    raise(SIGKILL);
}

/* A child writes to one more inherited page each millisecond. */
SCENARIO(copies)
{
    char *pages = filled(map(128 * MIB, PRIVATE, -1), 128 * MIB);
    if (fork() != 0)
        pause();
    double begun = now();
    for (size_t request = 0; request < 128 * MIB / PAGE; usleep(1000))
        for (; (double)request < 1000 * (now() - begun); request++) {
            answer("", request);
            filled(pages + request * PAGE % (128 * MIB), 1);
        }
}

/* Every 400 ms one more child takes a block, and stays. */
SCENARIO(offspring)
{
    filled(map(4 * MIB, PRIVATE, -1), 4 * MIB);
    for (int i = 0; i < 75 && fork() != 0; i++)
        usleep(400000);
    filled(malloc(MIB), MIB);
    sleep(60);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
