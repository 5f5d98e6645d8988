/* A program that embeds memsys, keeps 1,500 bytes and loses 124, 100 of them directly.
 *
 *   loser BACKEND|arena|untold|late|unready    prints its report, and ends with the status of that
 */
#include <memsys.h>

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

static void *volatile global;
static void *volatile *volatile table; /* from malloc, which memsys does not see */
static sem_t ready;
static __attribute__((aligned(4096))) char arena[1 << 20];

static void require(memsys_status status)
{
    if (status != MEMSYS_OK) {
        puts(memsys_last_error());
        exit(2);
    }
}

static void *take_from_arena(void *context, size_t size)
{
    static size_t used;
    return (char *)context + __atomic_fetch_add(&used, (size + 15) / 16 * 16, __ATOMIC_RELAXED);
}

static void *never_resize(void *context, void *block, size_t size)
{
    (void)context, (void)block, (void)size;
    abort();
}

static void never_reuse(void *context, void *block)
{
    (void)context, (void)block;
}

static void choose(const char *name)
{
    static const memsys_functions own = {
        .alloc = take_from_arena, .realloc = never_resize, .free = never_reuse};
    const memsys_backend *backend;
    if (strcmp(name, "arena") == 0)
        require(memsys_track_heap(arena, sizeof arena, true));
    require(strcmp(name, "arena") == 0 || strcmp(name, "untold") == 0
                ? memsys_backend_create(&own, arena, &backend)
                : memsys_backend_open(name, &backend));
    require(memsys_set_backend(backend));
}

static void *hold(void *unused)
{
    void *volatile block = memsys_alloc(200);
    sem_post(&ready);
    while (block)
        pause();
    return unused;
}

static NOT_INLINED void keep(void)
{
    global = (char *)memsys_alloc(100) + 50;
    table = malloc(64);
    table[3] = memsys_alloc(400);
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    sem_wait(&ready);
}

static NOT_INLINED void lose(void)
{
    void *volatile *freed = malloc(200);
    freed[5] = memsys_alloc(40);
    free((void *)freed);
    void *volatile *holder = memsys_alloc(60);
    holder[5] = memsys_alloc(24);
    freed = memsys_alloc(300);
    freed[5] = (void *)holder;
    memsys_free((void *)freed, 300);
}

int main(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "";
    if (strcmp(name, "late") == 0) {
        choose("mimalloc");
        require(memsys_track_start_lost());
    } else if (strcmp(name, "unready") == 0) {
        require(memsys_track_start());
    } else {
        require(memsys_track_start_lost());
        choose(name);
    }
    void *volatile local = memsys_alloc(800);
    keep();
    uint64_t mark = memsys_track_mark();
    memsys_profile *profile;
    require(memsys_track_report_lost(0, stdout));
    lose();
    require(memsys_track_scan(mark, &profile));
    const memsys_totals *totals = memsys_profile_totals(profile);
    printf("since the mark: %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", totals->lost_bytes,
           totals->indirect_bytes, totals->reachable_bytes);
    memsys_profile_free(profile);
    memsys_status status = memsys_track_report_lost(0, stdout);
    return local && status == MEMSYS_LEAKED;
}
