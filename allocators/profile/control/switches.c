/* Starting and stopping. Every change is made whole under the control lock, which a fork takes. */
#include "backends/backend.h"
#include "base/allocator_pages.h"
#include "memsys/core/control.h"
#include "profile/capture/clear.h"
#include "profile/capture/live.h"
#include "profile/capture/recorder.h"
#include "profile/capture/samples.h"
#include "profile/scan/scan.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <unistd.h>

/* Whole numbers up to here are exact as doubles. */
#define LONGEST_PERIOD (UINT64_C(1) << 53)

static bool installed;
static size_t tracking_starts;

/* On success, the caller holds the control lock. */
static memsys_status lock_and_install(void)
{
    memsys_recorder_prepare();
    memsys_lock();
    if (!memsys_live_start() || !memsys_store_open()) {
        memsys_unlock();
        return memsys_store_no_memory();
    }
    installed = true;
    memsys_recorder_install(true);
    return MEMSYS_OK;
}

static void unwatch_if_idle(void)
{
    if (!(memsys_switches() & (MEMSYS_SWITCH_SAMPLING | MEMSYS_SWITCH_TRACKING)) &&
        memsys_live_is_empty())
        memsys_recorder_install(false);
}

uint64_t memsys_track_mark(void)
{
    return __atomic_add_fetch(&memsys_recorder_mark, 1, __ATOMIC_RELAXED);
}

memsys_status memsys_track_start(void)
{
    memsys_status status = lock_and_install();
    if (status != MEMSYS_OK)
        return status;
    if (tracking_starts++ == 0) {
        __atomic_store_n(&memsys_own_store->dropped_blocks, 0, __ATOMIC_RELAXED);
        memsys_leaks_expect_refusal();
        memsys_live_track_from(memsys_track_mark());
        memsys_switch_set(MEMSYS_SWITCH_TRACKING, true);
    }
    memsys_unlock();
    return MEMSYS_OK;
}

memsys_status memsys_track_start_lost(void)
{
    memsys_scan_raise_break(brk); /* before dlsym, which can call malloc */
    /* Their shadow memory is too large to read, and their heaps keep what was freed. */
    if (dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size"))
        return memsys_fail(MEMSYS_UNSUPPORTED, "a program that is built with a sanitizer cannot be "
                                               "scanned; build it without, or use LeakSanitizer");
    bool is_news = !__atomic_load_n(&memsys_recorder_clears, __ATOMIC_RELAXED);
    if (is_news)
        memsys_scan_prepare();
    /* malloc's heap is a root, so blocks there need not be tracked. */
    if (is_news && memsys_live_blocks() && memsys_get_backend() != memsys_backend_system())
        memsys_own_guide.obstacle = MEMSYS_SCAN_UNSEEN_BLOCKS;
    memsys_status status = memsys_track_start();
    if (status == MEMSYS_OK) {
        __atomic_store_n(&memsys_recorder_clears, true, __ATOMIC_RELAXED);
        memsys_clear_malloc_frees(true);
    }
    return status;
}

memsys_status memsys_track_heap(const void *pages, size_t size, bool is_heap)
{
    if (((uintptr_t)pages | size) % (1 << MEMSYS_ALLOCATOR_PAGE_BITS))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "a heap's address and size must be multiples of 4096");
    memsys_allocator_pages_mark(pages, size, is_heap);
    return MEMSYS_OK;
}

void memsys_track_stop(void)
{
    memsys_lock();
    if (tracking_starts && --tracking_starts == 0) {
        memsys_switch_set(MEMSYS_SWITCH_TRACKING, false);
        if (__atomic_exchange_n(&memsys_recorder_clears, false, __ATOMIC_RELAXED))
            memsys_clear_malloc_frees(false);
        memsys_live_track_from(UINT64_MAX);
        unwatch_if_idle();
    }
    memsys_unlock();
}

static memsys_status start_sampling(memsys_sampling method, double period)
{
    memsys_status status = lock_and_install();
    if (status != MEMSYS_OK)
        return status;
    memsys_samples_set_plan(method, period);
    memsys_switch_set(MEMSYS_SWITCH_SAMPLING, true);
    memsys_unlock();
    return MEMSYS_OK;
}

memsys_status memsys_profile_start(double rate)
{
    if (!(rate >= 0 && rate <= 1))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the sampling rate is %g; give a probability from 0 to 1", rate);
    if (rate > 0)
        return start_sampling(MEMSYS_SAMPLING_BY_RATE, 1 / rate);
    memsys_profile_stop();
    return MEMSYS_OK;
}

memsys_status memsys_profile_start_bytes(uint64_t mean_bytes)
{
    if (mean_bytes > LONGEST_PERIOD)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "cannot sample once in %" PRIu64 " bytes; give at most 2^53",
                           mean_bytes);
    return start_sampling(MEMSYS_SAMPLING_BY_BYTES,
                          mean_bytes ? (double)mean_bytes : MEMSYS_DEFAULT_SAMPLE_BYTES);
}

memsys_status memsys_profile_start_every(uint64_t allocations)
{
    if (allocations == 0 || allocations > LONGEST_PERIOD)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "cannot sample once in %" PRIu64 " allocations; give 1 to 2^53",
                           allocations);
    return start_sampling(MEMSYS_SAMPLING_EVERY, (double)allocations);
}

void memsys_profile_stop(void)
{
    memsys_lock();
    if (memsys_switches() & MEMSYS_SWITCH_SAMPLING) {
        memsys_samples_set_plan(MEMSYS_SAMPLING_NONE, 1);
        memsys_switch_set(MEMSYS_SWITCH_SAMPLING, false);
        unwatch_if_idle();
    }
    memsys_unlock();
}

void memsys_profile_clear(void)
{
    memsys_lock();
    memsys_store *store = installed ? memsys_store_open() : NULL;
    if (store) {
        memsys_samples_clear(store);
        unwatch_if_idle();
    }
    memsys_unlock();
}

memsys_status memsys_profile_set_limit(size_t samples)
{
    if (samples == 0 || samples > MEMSYS_MAX_SAMPLE_LIMIT)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "cannot keep %zu samples; give 1 to %d",
                           samples, MEMSYS_MAX_SAMPLE_LIMIT);
    memsys_samples_set_limit(samples);
    return MEMSYS_OK;
}
