#include "benchmark/measure/turns.h"

#include <math.h>

/* Changing turns takes about 0.2 ms, outside the timed part. With shorter slices than this, the
 * time is better spent on more rounds. */
static const double SHORTEST_SLICE_NS = 400e3;
/* Contenders evict each other from the caches, which makes them look alike. A slice must be long
 * beside the time that its working set takes to come back, which is about a tenth of this. */
static const double NS_PER_CACHED_BYTE = 2;
static const double LARGEST_CACHE_BYTES = 32 << 20;
/* Each waiting sample also holds two of our descriptors. */
enum { MOST_SLICES = 128, MOST_TOGETHER = 32, MOST_THREADS_TOGETHER = 2048 };

int64_t turns_slices(int64_t wall_ns, int64_t working_set_bytes, int64_t shortest_ns,
                     int64_t fewest)
{
    double cached = fmin((double)working_set_bytes, LARGEST_CACHE_BYTES);
    double shortest =
        fmax(fmax(SHORTEST_SLICE_NS, (double)shortest_ns), NS_PER_CACHED_BYTE * cached);
    int64_t slices = 1;
    while (slices < MOST_SLICES &&
           (double)(2 * slices) * (slices < fewest ? SHORTEST_SLICE_NS : shortest) <=
               (double)wall_ns)
        slices *= 2;
    return slices;
}

/* Half of the memory is left over, since some allocators hold far more than the reference does. */
size_t turns_together(double needed_bytes, int64_t available_bytes, int64_t threads)
{
    return (size_t)fmin(fmin(MOST_TOGETHER, MOST_THREADS_TOGETHER / (double)threads),
                        (double)available_bytes / 2 / fmax(needed_bytes, 1));
}
