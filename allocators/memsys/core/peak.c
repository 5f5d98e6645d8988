#include "memsys/core/peak.h"

#include <stdbool.h>

/* These are estimates, and mostly relaxed. One order matters: an offer reads the peak before the
 * base, and a reset writes the base before the peak, so no level from before it can survive it. */
static struct __attribute__((aligned(128))) {
    uint64_t published;
    uint64_t uncounted;
    int64_t peak;
} live;

void memsys_peak_publish(uint64_t change)
{
    __atomic_fetch_add(&live.published, change, __ATOMIC_RELAXED);
}

void memsys_peak_offer(int64_t held_back)
{
    int64_t peak = memsys_peak_read();
    int64_t now;
    do {
        now = (int64_t)(__atomic_load_n(&live.published, __ATOMIC_RELAXED) -
                        __atomic_load_n(&live.uncounted, __ATOMIC_RELAXED) + (uint64_t)held_back);
    } while (now > peak && !__atomic_compare_exchange_n(&live.peak, &peak, now, true,
                                                        __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE));
}

int64_t memsys_peak_read(void)
{
    return __atomic_load_n(&live.peak, __ATOMIC_ACQUIRE);
}

void memsys_peak_rebase(uint64_t uncounted)
{
    __atomic_store_n(&live.uncounted, uncounted, __ATOMIC_RELAXED);
}

void memsys_peak_clear(void)
{
    __atomic_store_n(&live.peak, 0, __ATOMIC_RELEASE);
}
