#include "memsys/peak.h"

#include <stdbool.h>

/* Relaxed throughout: these are estimates, and order nothing else. */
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
    int64_t now =
        (int64_t)(__atomic_load_n(&live.published, __ATOMIC_RELAXED) -
                  __atomic_load_n(&live.uncounted, __ATOMIC_RELAXED) + (uint64_t)held_back);
    int64_t peak = memsys_peak_read();
    while (now > peak && !__atomic_compare_exchange_n(&live.peak, &peak, now, true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

int64_t memsys_peak_read(void)
{
    return __atomic_load_n(&live.peak, __ATOMIC_RELAXED);
}

void memsys_peak_rebase(uint64_t uncounted)
{
    __atomic_store_n(&live.uncounted, uncounted, __ATOMIC_RELAXED);
}

void memsys_peak_clear(void)
{
    __atomic_store_n(&live.peak, 0, __ATOMIC_RELAXED);
}
