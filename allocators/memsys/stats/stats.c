/* Stats as users read them: on, off and reset.
 *
 * None of these writes a thread's counters, so none can disturb the balance. They move baselines.
 * With stats on, a reading is raw - baseline. With stats off, the baseline holds the last reading
 * instead. Either toggle is then the same step: baseline = raw - baseline.
 */
#include "memsys/core/hooks.h"
#include "memsys/core/peak.h"
#include "memsys/core/thread.h"
#include "memsys/measure.h"
#include "memsys/stats/registry.h"

_Static_assert(sizeof(memsys_stats) == 1024, "programs were built with this size");

/* Under the control lock. */
static memsys_counts process_baseline;
static bool bytes_are_relative;
static uint64_t period = 1;
static int64_t highest_reading; /* live bytes that a reader saw, which the peak must cover */

bool memsys_stats_available(void)
{
    return MEMSYS_HAS_STATS;
}

uint64_t memsys_stats_period(void)
{
    return memsys_stats_enabled() ? period : 0;
}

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
        memsys_counts_add(&process, &own);
    }
    memsys_counts_subtract_from(&process_baseline, &process);
}

/* With stats on. */
static memsys_counts read_process(void)
{
    memsys_counts raw = {0};
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        memsys_counts_gather(thread, &raw);
    memsys_counts counts = process_baseline;
    memsys_counts_subtract_from(&counts, &raw);
    return counts;
}

static bool same_bytes(const memsys_counts *a, const memsys_counts *b)
{
    return a->bytes_allocated == b->bytes_allocated && a->bytes_freed == b->bytes_freed;
}

/* Threads that are counting already go on meanwhile. A block of theirs can be live as the baseline
 * is taken and gone when the balance is read; the byte counts have then moved. */
static void resume(void)
{
    memsys_counts held = process_baseline;
    flip_baselines();
    memsys_peak_rebase(process_baseline.bytes_allocated - process_baseline.bytes_freed);
    memsys_switch_set(MEMSYS_SWITCH_STATS, true);
    bool blocks_live = memsys_live_blocks() != 0;
    memsys_counts now = read_process();
    /* Blocks that were freed while stats were off leave the byte figures off as well. */
    bytes_are_relative |=
        blocks_live || !same_bytes(&held, &now) || held.bytes_allocated != held.bytes_freed;
}

/* The peak moves in steps of kilobytes, so other figures can prove it too low. Relative byte counts
 * leave out blocks that those figures have. */
static void raise_peak_to(int64_t bytes)
{
    if (!bytes_are_relative && bytes > highest_reading)
        highest_reading = bytes;
}

void memsys_stats_set(bool on)
{
    if (!MEMSYS_HAS_STATS || on == memsys_stats_enabled())
        return;
    if (on) {
        period++;
        resume();
    } else {
        raise_peak_to(memsys_tags_highest_peak());
        memsys_switch_set(MEMSYS_SWITCH_STATS, false);
        flip_baselines();
    }
    memsys_tags_flip();
}

void memsys_stats_enable(void)
{
    memsys_lock();
    memsys_stats_set(true);
    memsys_unlock();
}

void memsys_stats_disable(void)
{
    memsys_lock();
    memsys_stats_set(false);
    memsys_unlock();
}

void memsys_stats_reset(void)
{
    memsys_lock();
    process_baseline = (memsys_counts){0};
    for (memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        thread->baseline = (memsys_counts){0};
    bytes_are_relative = false;
    if (memsys_stats_enabled())
        resume();
    memsys_peak_clear();
    highest_reading = 0;
    memsys_tags_reset();
    memsys_counters_reset();
    memsys_unlock();
}

void memsys_stats_begin_thread(memsys_thread *thread)
{
    thread->baseline = (memsys_counts){0};
    if (memsys_stats_enabled())
        memsys_counts_gather(thread, &thread->baseline);
}

/* Debug mode takes back the hot path's count of a bad free, a moment before it is made. */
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
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++) {
        stats->sizes[bucket] = at_least_zero(counts->sizes[bucket]);
        uint64_t *class = bucket <= memsys_size_bucket(512)    ? &stats->allocs_up_to_512
                          : bucket <= memsys_size_bucket(4096) ? &stats->allocs_up_to_4096
                                                               : &stats->allocs_larger;
        *class += stats->sizes[bucket];
    }
    stats->live_bytes = (int64_t)(stats->bytes_allocated - stats->bytes_freed);
}

void memsys_stats_snapshot(memsys_stats *stats)
{
    bool on = memsys_stats_enabled();
    memsys_counts counts = on ? read_process() : process_baseline;
    int64_t live_bytes = (int64_t)(counts.bytes_allocated - counts.bytes_freed);
    /* A sum over running threads mixes moments, so only a steady one is evidence. Below zero, it
     * shows a block whose allocation was in flight as stats went on. */
    if (live_bytes > highest_reading || live_bytes < 0) {
        memsys_counts again = on ? read_process() : counts;
        if (same_bytes(&counts, &again) && live_bytes < 0)
            bytes_are_relative = true;
        else if (same_bytes(&counts, &again))
            highest_reading = live_bytes;
    }
    present(&counts, stats);
    if (on)
        raise_peak_to(memsys_tags_highest_peak());
    for (unsigned bucket = 1; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        if (stats->sizes[bucket]) /* a block of at least the bucket's smallest size was live */
            raise_peak_to((INT64_C(1) << (bucket - 1)) + 1);
    int64_t peak = memsys_peak_read();
    stats->peak_live_bytes = peak > highest_reading ? peak : highest_reading;
}

memsys_status memsys_stats_read(memsys_stats *stats)
{
    if (!stats)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "memsys_stats_read needs a struct to fill");
    memsys_lock();
    bool on = memsys_stats_enabled();
    if (on)
        memsys_stats_snapshot(stats);
    memsys_unlock();
    return on ? MEMSYS_OK : MEMSYS_STATS_OFF;
}

static void read_thread(const memsys_thread *thread, memsys_stats *stats)
{
    memsys_counts raw = {0};
    memsys_counts counts = thread->baseline;
    memsys_counts_gather(thread, &raw);
    memsys_counts_subtract_from(&counts, &raw);
    present(&counts, stats);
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
    if (on)
        read_thread(thread, stats);
    memsys_unlock();
    return on ? MEMSYS_OK : MEMSYS_STATS_OFF;
}

memsys_status memsys_thread_stats_list(memsys_thread_stats *list, size_t capacity, size_t *count)
{
    if (!count || (!list && capacity))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_thread_stats_list needs a list and a place for the count");
    size_t found = 0;
    memsys_lock();
    bool on = memsys_stats_enabled();
    if (on)
        memsys_threads_vacate_dead();
    for (const memsys_thread *thread = memsys_threads(); on && thread; thread = thread->next) {
        if (thread->owner && found < capacity) {
            list[found] = (memsys_thread_stats){.thread_id = thread->owner};
            read_thread(thread, &list[found].stats);
        }
        found += thread->owner != 0;
    }
    memsys_unlock();
    *count = found;
    if (found > capacity)
        return memsys_fail(MEMSYS_LIMIT,
                           "there are %zu threads and room for %zu; give a longer list", found,
                           capacity);
    return on ? MEMSYS_OK : MEMSYS_STATS_OFF;
}
