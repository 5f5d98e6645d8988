/* What reading the stats from another thread costs a thread that allocates, as a ratio to the same
 * loop without a reader. Run it on a quiet machine. */
#include <memsys.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SLOTS = 1024, STEPS = 4000000, ROUNDS = 21 };

static atomic_bool done;
static atomic_long readings;

static void *read_stats(void *pause_microseconds)
{
    for (memsys_stats stats; !done; readings++) {
        memsys_stats_read(&stats);
        if (*(useconds_t *)pause_microseconds)
            usleep(*(useconds_t *)pause_microseconds);
    }
    return NULL;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* With a reader that pauses so long between readings, or with none for NULL. */
static double time_churn(useconds_t *pause_microseconds)
{
    static void *slots[SLOTS];
    pthread_t reader;
    done = false;
    if (pause_microseconds && pthread_create(&reader, NULL, read_stats, pause_microseconds) != 0)
        exit(2);
    double start = seconds_now();
    for (size_t step = 0; step < STEPS; step++) {
        size_t slot = step * 389 % SLOTS;
        memsys_free(slots[slot], 16 + slot / 4);
        slots[slot] = memsys_alloc(16 + slot / 4);
    }
    double elapsed = seconds_now() - start;
    done = true;
    if (pause_microseconds)
        pthread_join(reader, NULL);
    return elapsed;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    const memsys_backend *backend;
    if (memsys_backend_open("mimalloc", &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK) {
        puts(memsys_last_error());
        return 2;
    }
    memsys_stats_enable();
    useconds_t pauses[] = {1000, 0};
    for (size_t p = 0; p < 2; p++) {
        double ratios[ROUNDS];
        double seconds = 0;
        readings = 0;
        for (size_t round = 0; round < ROUNDS; round++) {
            double with_reader = time_churn(&pauses[p]);
            ratios[round] = with_reader / time_churn(NULL);
            seconds += with_reader;
        }
        qsort(ratios, ROUNDS, sizeof *ratios, ascending);
        printf("%9.0f readings a second: the worker takes %.2fx as long\n",
               (double)readings / seconds, ratios[ROUNDS / 2]);
    }
    return 0;
}
