#include "benchmark/measure/worker/inspection.h"

#include "base/pattern.h"
#include "memsys/core/control.h"
#include "process/process.h"

static bool timing_calls;

bool inspection_attach(workload_thread *threads, size_t count, bool time_calls)
{
    inspection *records = memsys_pages_map(count * sizeof *records);
    if (!records)
        return false;
    for (size_t i = 0; i < count; i++)
        threads[i].inspection = &records[i];
    inspection_clear(threads, count);
    timing_calls = time_calls;
    return true;
}

void inspection_clear(workload_thread *threads, size_t count)
{
    memset(threads->inspection, 0, count * sizeof *threads->inspection);
}

int64_t inspection_live_bytes(const workload_thread *threads, size_t count)
{
    int64_t live = 0;
    for (size_t i = 0; i < count; i++)
        live += __atomic_load_n(&threads[i].inspection->live_bytes, __ATOMIC_RELAXED);
    return live < 0 ? 0 : live;
}

uint64_t inspected_clock(void)
{
    return timing_calls ? (uint64_t)process_now_ns() : 0;
}

int64_t inspection_clock_cost(void)
{
    static latency_histogram gaps;
    for (int i = 0; i < 2000; i++) {
        uint64_t clock = inspected_clock();
        latency_record(&gaps, inspected_clock() - clock);
    }
    return latency_quantile(&gaps, 0.5);
}

static void account(workload_thread *thread, uint64_t clock, bool is_free, int64_t bytes)
{
    uint64_t elapsed = inspected_clock() - clock;
    inspection *record = thread->inspection;
    if (!record)
        return;
    if (timing_calls && thread->timed)
        latency_record(is_free ? &record->frees : &record->allocs, elapsed);
    int64_t live = record->live_bytes + bytes;
    __atomic_store_n(&record->live_bytes, live, __ATOMIC_RELAXED);
    record->peak_bytes = live > record->peak_bytes ? live : record->peak_bytes;
}

/* Contents follow from the block's address and size, so blocks that overlap disagree. */
static uint64_t key_of(const void *block, size_t size)
{
    uint64_t state = (uintptr_t)block ^ (uint64_t)size << 40;
    return work_random(&state);
}

static void check(workload_thread *thread, const char *block, size_t from, size_t to, uint64_t key,
                  const char *when)
{
    pattern_damage damage = pattern_compare(block + from, to - from, key);
    if (damage.bytes)
        work_report_damage((work){thread, ACCESS_INSPECTED},
                           "a block of %zu bytes at %p had changed near byte %zu %s", to,
                           (const void *)block, from + damage.first, when);
}

void inspected_born(workload_thread *thread, uint64_t clock, void *block, work_request wanted)
{
    if (!block)
        return;
    account(thread, clock, false, (int64_t)wanted.size);
    if (!work_backend.verifying)
        return;
    work on = {thread, ACCESS_INSPECTED};
    const char *bytes = block;
    if (wanted.alignment && (uintptr_t)block % wanted.alignment != 0)
        work_report_damage(on, "a block of %zu bytes at %p is not aligned to %zu", wanted.size,
                           block, wanted.alignment);
    if (wanted.zeroed && (bytes[0] != 0 || memcmp(bytes, bytes + 1, wanted.size - 1) != 0))
        work_report_damage(on, "a zeroed block of %zu bytes at %p is not zero", wanted.size, block);
    if (wanted.own_bytes < wanted.size)
        pattern_fill((char *)block + wanted.own_bytes, wanted.size - wanted.own_bytes,
                     key_of(block, wanted.size));
}

void inspected_check(workload_thread *thread, void *block, size_t size, size_t own_bytes)
{
    if (!work_backend.verifying || own_bytes >= size)
        return;
    check(thread, block, own_bytes, size, key_of(block, size), "when it was freed");
    /* If the same block was handed out twice, its other holder now finds it changed. */
    ((uint8_t *)block)[own_bytes] ^= 0xff;
}

void inspected_died(workload_thread *thread, uint64_t clock, size_t size)
{
    account(thread, clock, true, -(int64_t)size);
}

void *inspected_alloc(workload_thread *thread, work_request wanted)
{
    uint64_t clock = inspected_clock();
    void *block = work_call_alloc(work_backend.inspected, wanted);
    inspected_born(thread, clock, block, wanted);
    return block;
}

void *inspected_realloc(workload_thread *thread, void *block, size_t old_size, size_t new_size,
                        bool is_own)
{
    uint64_t old_key = key_of(block, old_size);
    uint64_t clock = inspected_clock();
    void *resized = work_call_realloc(work_backend.inspected, block, old_size, new_size);
    if (!resized)
        return NULL;
    account(thread, clock, false, (int64_t)new_size - (int64_t)old_size);
    if (work_backend.verifying && !is_own) {
        check(thread, resized, 0, old_size < new_size ? old_size : new_size, old_key,
              "after a realloc");
        pattern_fill(resized, new_size, key_of(resized, new_size));
    }
    return resized;
}

void inspected_free(workload_thread *thread, void *block, size_t size, size_t own_bytes)
{
    if (!block)
        return;
    inspected_check(thread, block, size, own_bytes);
    uint64_t clock = inspected_clock();
    work_call_free(work_backend.inspected, block, size);
    inspected_died(thread, clock, size);
}
