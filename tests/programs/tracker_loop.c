/* The loop of scripts/compare-trackers.sh: two threads each replace blocks at random.
 *
 *   tracker_loop malloc|track REPLACEMENTS    prints the nanoseconds that the loop took
 */
#include <memsys.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREADS = 2, SLOTS = 1024 };

static long replacements;

static size_t size_of(size_t slot)
{
    return 16 + slot % 31 * 16;
}

static inline __attribute__((always_inline)) void replace_blocks(bool tracked)
{
    char *slots[SLOTS] = {0};
    uint64_t random = 1;
    for (long step = 0; step < replacements + SLOTS; step++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        bool draining = step >= replacements;
        size_t slot = (draining ? (size_t)step : random >> 40) % SLOTS;
        if (tracked)
            memsys_free(slots[slot], size_of(slot));
        else
            free(slots[slot]);
        slots[slot] = NULL;
        if (draining)
            continue;
        slots[slot] = tracked ? memsys_alloc(size_of(slot)) : malloc(size_of(slot));
        if (!slots[slot])
            abort();
        slots[slot][0] = 1;
    }
}

static void *with_malloc(void *unused)
{
    replace_blocks(false);
    return unused;
}

static void *with_memsys(void *unused)
{
    replace_blocks(true);
    return unused;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int count, char **arguments)
{
    if (count != 3 || (replacements = strtol(arguments[2], NULL, 10)) <= 0) {
        fputs("usage: tracker_loop malloc|track REPLACEMENTS\n", stderr);
        return 2;
    }
    bool tracked = strcmp(arguments[1], "track") == 0;
    if (tracked && memsys_track_start() != MEMSYS_OK) {
        fprintf(stderr, "%s\n", memsys_last_error());
        return 2;
    }
    pthread_t threads[THREADS];
    int64_t start = now_ns();
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, tracked ? with_memsys : with_malloc, NULL) != 0)
            return 2;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("loop_ns %" PRId64 "\n", now_ns() - start);
    return tracked && memsys_track_report(0, stderr) != MEMSYS_OK;
}
