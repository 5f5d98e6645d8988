/* The program's own counters. Sums and timers live in each thread's record. A high-water mark is
 * one shared word, which is written only when it rises. */
#include "base/clock.h"
#include "memsys/core/thread.h"
#include "memsys/stats/registry.h"

#include <string.h>

static memsys_named_counts baselines[MEMSYS_MAX_COUNTERS + 1]; /* under the control lock */
static int64_t high_waters[MEMSYS_MAX_COUNTERS + 1];

memsys_status memsys_counter_register(const char *name, memsys_counter_kind kind, unsigned flags,
                                      memsys_counter *counter)
{
    if (kind < MEMSYS_SUM || kind > MEMSYS_TIMER)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "a counter is a MEMSYS_SUM, a MEMSYS_HIGH_WATER or a MEMSYS_TIMER");
    if (name && strchr(name, '.'))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "the counter '%s' has a dot, which only memsys's own names have; use "
                           "another separator",
                           name);
    return memsys_names_register(&memsys_counter_names, name, kind, flags, counter);
}

/* Also false, after a report, for a counter that is not of this kind. */
static inline bool is_counted(memsys_counter counter, memsys_counter_kind kind, const char *call)
{
    const memsys_name *name = memsys_names_get(&memsys_counter_names, counter);
    if (MEMSYS_UNLIKELY(!name || name->kind != kind)) {
        memsys_misuse_report(MEMSYS_BAD_HANDLE, NULL,
                             "%s of counter %u, which is %s; get one from memsys_counter_register",
                             call, counter, name ? "of another kind" : "not registered");
        return false;
    }
    return name->always || memsys_thread_has_stats();
}

static void add(memsys_counter counter, uint64_t amount, bool timed)
{
    memsys_thread *thread = memsys_thread_enter();
    memsys_counter_add(&thread->named[counter].sum, amount);
    if (timed)
        memsys_count(&thread->named[counter].calls);
    memsys_thread_leave(thread);
}

void memsys_sum_add(memsys_counter sum, int64_t amount)
{
    if (is_counted(sum, MEMSYS_SUM, __func__))
        add(sum, (uint64_t)amount, false);
}

void memsys_high_water_note(memsys_counter high_water, int64_t value)
{
    if (!is_counted(high_water, MEMSYS_HIGH_WATER, __func__))
        return;
    int64_t *mark = &high_waters[high_water];
    int64_t highest = __atomic_load_n(mark, __ATOMIC_RELAXED);
    while (value > highest && !__atomic_compare_exchange_n(mark, &highest, value, true,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

uint64_t memsys_timer_start(memsys_counter timer)
{
    return is_counted(timer, MEMSYS_TIMER, __func__) ? memsys_clock_ns(CLOCK_MONOTONIC) : 0;
}

void memsys_timer_stop(memsys_counter timer, uint64_t started)
{
    if (is_counted(timer, MEMSYS_TIMER, __func__) && started)
        add(timer, memsys_clock_ns(CLOCK_MONOTONIC) - started, true);
}

static memsys_named_counts gather(memsys_counter counter)
{
    memsys_named_counts raw = {0};
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        raw.sum += memsys_counter_read(&thread->named[counter].sum);
        raw.calls += memsys_counter_read(&thread->named[counter].calls);
    }
    return raw;
}

void memsys_counters_reset(void)
{
    for (memsys_counter counter = 1; counter <= memsys_counter_names.count; counter++) {
        baselines[counter] = gather(counter);
        __atomic_store_n(&high_waters[counter], 0, __ATOMIC_RELAXED);
    }
}

void memsys_counter_snapshot(memsys_counter counter, int64_t *value, int64_t *calls)
{
    memsys_lock();
    memsys_named_counts raw = gather(counter);
    *value = memsys_counter_names.entries[counter].kind == MEMSYS_HIGH_WATER
                 ? __atomic_load_n(&high_waters[counter], __ATOMIC_RELAXED)
                 : (int64_t)(raw.sum - baselines[counter].sum);
    *calls = (int64_t)(raw.calls - baselines[counter].calls);
    memsys_unlock();
}
