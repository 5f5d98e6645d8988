/* Stats as users read them: on, off and reset.
 *
 * None of these writes a thread's counters, so none can disturb the balance. They move baselines.
 * With stats on, a reading is raw - baseline. With stats off, the baseline holds the last reading
 * instead. Either toggle is then the same step: baseline = raw - baseline.
 */
#include "memsys/stats.h"

#include "memsys/peak.h"
#include "memsys/thread.h"

/* Under the control lock. */
static memsys_counts process_baseline;
static bool bytes_are_relative;
static int64_t highest_reading; /* exact live bytes that a reader saw, which the peak must cover */

bool memsys_stats_enabled(void)
{
    return memsys_switches() & MEMSYS_SWITCH_STATS;
}

static void flip_baselines(void)
{
    memsys_counts process = {0};
    for (memsys_thread *thread = memsys_threads(); thread; thread = thread->next) {
        memsys_counts own = {0};
        memsys_counts_gather(thread, &own);
        memsys_counts_subtract_from(&thread->baseline, &own);
        memsys_counts_gather(thread, &process);
    }
    memsys_counts_subtract_from(&process_baseline, &process);
}

static void resume(void)
{
    flip_baselines();
    memsys_peak_rebase(process_baseline.bytes_allocated - process_baseline.bytes_freed);
}

static memsys_counts read_process(void)
{
    memsys_counts raw = {0};
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        memsys_counts_gather(thread, &raw);
    memsys_counts counts = process_baseline;
    memsys_counts_subtract_from(&counts, &raw);
    return counts;
}

void memsys_stats_enable(void)
{
    memsys_lock();
    if (!memsys_stats_enabled()) {
        /* Blocks that were freed while stats were off leave the byte figures off as well. */
        bool bytes_were_live = process_baseline.bytes_allocated != process_baseline.bytes_freed;
        resume();
        memsys_switch_set(MEMSYS_SWITCH_STATS, true);
        bytes_are_relative |= bytes_were_live || memsys_live_blocks() != 0;
    }
    memsys_unlock();
}

void memsys_stats_disable(void)
{
    memsys_lock();
    if (memsys_stats_enabled()) {
        memsys_switch_set(MEMSYS_SWITCH_STATS, false);
        flip_baselines();
    }
    memsys_unlock();
}

void memsys_stats_reset(void)
{
    memsys_lock();
    process_baseline = (memsys_counts){0};
    for (memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        thread->baseline = (memsys_counts){0};
    bytes_are_relative = false;
    if (memsys_stats_enabled()) {
        resume();
        bytes_are_relative = memsys_live_blocks() != 0;
    }
    memsys_peak_clear();
    highest_reading = 0;
    memsys_unlock();
}

void memsys_stats_begin_thread(memsys_thread *thread)
{
    thread->baseline = (memsys_counts){0};
    if (memsys_stats_enabled())
        memsys_counts_gather(thread, &thread->baseline);
}

/* A baseline can catch an allocation that is then taken back, and be ahead of the count. */
static uint64_t at_least_zero(uint64_t difference)
{
    return (int64_t)difference < 0 ? 0 : difference;
}

static void present(const memsys_counts *counts, memsys_stats *stats)
{
    *stats = (memsys_stats){.peak_live_bytes = -1, .bytes_are_relative = bytes_are_relative};
#define X(name) stats->name = at_least_zero(counts->name);
    MEMSYS_COUNTERS(X)
#undef X
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        stats->sizes[bucket] = at_least_zero(counts->sizes[bucket]);
    stats->live_bytes = (int64_t)(stats->bytes_allocated - stats->bytes_freed);
}

static bool same_bytes(const memsys_counts *a, const memsys_counts *b)
{
    return a->bytes_allocated == b->bytes_allocated && a->bytes_freed == b->bytes_freed;
}

memsys_status memsys_stats_read(memsys_stats *stats)
{
    if (!stats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_stats_read needs a struct to fill");
    memsys_lock();
    bool on = memsys_stats_enabled();
    if (on) {
        memsys_counts counts = read_process();
        present(&counts, stats);
        /* A sum over running threads mixes moments, so only a steady one may raise the peak. */
        if (stats->live_bytes > highest_reading) {
            memsys_counts again = read_process();
            if (same_bytes(&counts, &again))
                highest_reading = stats->live_bytes;
        }
        int64_t peak = memsys_peak_read();
        stats->peak_live_bytes = peak > highest_reading ? peak : highest_reading;
    }
    memsys_unlock();
    return on ? MEMSYS_OK : MEMSYS_STATS_OFF;
}

memsys_status memsys_thread_stats_read(memsys_stats *stats)
{
    if (!stats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_thread_stats_read needs a struct to fill");
    memsys_thread *thread = memsys_thread_enter();
    bool has_record = !thread->is_spare;
    memsys_thread_leave(thread);
    if (!has_record)
        return memsys_fail(MEMSYS_UNSUPPORTED, "an exiting thread has no counters of its own");

    memsys_lock();
    bool on = memsys_stats_enabled();
    if (on) {
        memsys_counts raw = {0};
        memsys_counts counts = thread->baseline;
        memsys_counts_gather(thread, &raw);
        memsys_counts_subtract_from(&counts, &raw);
        present(&counts, stats);
    }
    memsys_unlock();
    return on ? MEMSYS_OK : MEMSYS_STATS_OFF;
}
