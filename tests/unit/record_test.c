#include "support/traces.h"

#include "preload/record.h"
#include "preload/shim.h"
#include "program/record/merge.h"
#include "program/record/recording.h"

#include <sys/mman.h>

enum { THREADS = 3, ROUNDS = 20000, ADDRESSES = 64 };

/* The recorder is linked without the rest of the shim. */
void shim_call_on_own_stack(void (*function)(void *), void *argument)
{
    function(argument);
}

static record_region *new_region(void)
{
    void *region =
        mmap(NULL, RECORD_REGION_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(region != MAP_FAILED);
    return region;
}

/* Threads take turns at a few addresses, so any wrong order loses a call. */
static void *use_addresses(void *unused)
{
    static enum { FREE, BUSY, LIVE } states[ADDRESSES];
    for (size_t done = 0, i = 0; done < ROUNDS; i = (i + 7) % ADDRESSES) {
        unsigned state = __atomic_exchange_n(&states[i], BUSY, __ATOMIC_ACQUIRE);
        if (state == BUSY)
            continue;
        const void *block = (void *)((i + 1) << 14);
        if (state == FREE) {
            record_alloc(block, 10, 0, false);
            done++;
        } else {
            record_realloc_begin(block);
            record_realloc_end(block, NULL, 1000);
            record_realloc_begin(block);
            record_realloc_end(block, block, 15);
            record_free(block);
        }
        __atomic_store_n(&states[i], state == FREE ? LIVE : FREE, __ATOMIC_RELEASE);
    }
    return unused;
}

TEST(racing_threads_are_merged_in_a_possible_order)
{
    record_region *region = new_region();
    recording *session = recording_start(region, "/dev/null");
    record_attach(region);
    run_threads(THREADS, use_addresses, NULL);
    run_threads(THREADS, use_addresses, NULL);
    trace_totals totals;
    assert_true(recording_finish(session, (recording_usage){0}, &totals));
    assert_int_equal(totals.allocs, 2 * THREADS * ROUNDS);
    assert_in_range(totals.allocs - totals.frees, 0, ADDRESSES);
    assert_int_equal(totals.reallocs, totals.frees);
    assert_int_equal(totals.bytes_allocated, 10 * totals.allocs + 5 * totals.reallocs);
    assert_int_equal(totals.calls, totals.allocs + totals.reallocs + totals.frees + totals.threads);
    assert_int_equal(totals.threads, 2 * THREADS);
    assert_in_range(totals.lanes, 1, THREADS + 1);
}

static void *interrupt_own_call(void *shared)
{
    record_region *region = shared;
    record_alloc(region, 1, 0, false);
    __atomic_fetch_add(&region->rings[0].claimed, 1, __ATOMIC_RELAXED);
    record_free(region);
    return NULL;
}

TEST(a_call_inside_another_spoils_the_recording)
{
    record_region *region = new_region();
    recording *session = recording_start(region, "/dev/null");
    record_attach(region);
    run_threads(1, interrupt_own_call, region);
    trace_totals totals;
    assert_false(recording_finish(session, (recording_usage){0}, &totals));
}

typedef struct bench {
    merge rings;
    memory_trace trace;
} bench;

/* Its mutexes are plain ones, and nobody holds them: all writers have died. */
static void open_bench(bench *set)
{
    memory_trace_open(&set->trace);
    set->rings = (merge){.region = new_region(), .writer = set->trace.writer};
    set->rings.region->rings_used = 2;
    for (size_t lane = 0; lane < 2; lane++) {
        set->rings.region->entries[lane][0] = (record_entry){.kind = RECORD_THREAD, .address = 1};
        set->rings.region->rings[lane] = (record_ring){.process = 1, .written = 1, .claimed = 1};
    }
}

static void put(bench *set, size_t lane, record_kind kind, uint64_t address, uint32_t ticket)
{
    record_ring *ring = &set->rings.region->rings[lane];
    set->rings.region->entries[lane][ring->written++] =
        (record_entry){.kind = (uint8_t)kind, .address = address, .size = 8, .ticket = ticket};
    ring->claimed = ring->written;
}

static trace_totals close_bench(bench *set)
{
    merge_finish(&set->rings);
    merge_close(&set->rings, 0);
    assert_null(memory_trace_close(&set->trace));
    free(set->trace.bytes);
    return set->trace.totals;
}

TEST(only_the_ticket_of_a_killed_thread_is_passed_over)
{
    enum { A = 1 << 16, B = 2 << 16 };
    assert_int_not_equal(record_counter_of(A), record_counter_of(B));
    bench set;
    open_bench(&set);
    put(&set, 0, RECORD_FREE, B, 1);
    put(&set, 1, RECORD_ALLOC, A, 1); /* ticket 0 is lost */
    put(&set, 1, RECORD_ALLOC, B, 0);
    while (merge_pass(&set.rings))
        continue;
    assert_int_equal(set.rings.region->rings[0].read, 2);
    trace_totals totals = close_bench(&set);
    assert_int_equal(totals.allocs, 2);
    assert_int_equal(totals.frees, 1);
}

TEST(the_ticket_of_a_living_thread_is_waited_for)
{
    bench set;
    open_bench(&set);
    record_ring *slow = &set.rings.region->rings[1];
    pthread_mutex_lock(&slow->owner);
    slow->claimed++;
    put(&set, 0, RECORD_FREE, 16, 1);
    while (merge_pass(&set.rings))
        continue;
    put(&set, 1, RECORD_ALLOC, 16, 0);
    pthread_mutex_unlock(&slow->owner);
    assert_int_equal(close_bench(&set).frees, 1);
}

TEST(a_region_that_the_program_wrote_over_is_a_fault)
{
    bench set;
    open_bench(&set);
    set.rings.region->rings_used = UINT32_MAX;
    set.rings.region->rings[1].written = 2 * RECORD_RING_ENTRIES;
    close_bench(&set);
    assert_contains(set.rings.fault, "wrote over");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_threads_are_merged_in_a_possible_order),
        cmocka_unit_test(a_call_inside_another_spoils_the_recording),
        cmocka_unit_test(only_the_ticket_of_a_killed_thread_is_passed_over),
        cmocka_unit_test(the_ticket_of_a_living_thread_is_waited_for),
        cmocka_unit_test(a_region_that_the_program_wrote_over_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
