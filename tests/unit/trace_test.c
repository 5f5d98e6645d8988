#include "support/traces.h"

#include "base/problem.h"
#include "benchmark/measure/worker/inspection.h"
#include "benchmark/measure/worker/team.h"

#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

extern const workload replay_workload;

enum { LIVE = 3000, LANES = 3 };

static trace_reader reader;

/* Random calls that a program could make. `calls` may be NULL. */
static memory_trace invent(size_t count, trace_call *calls)
{
    memory_trace trace;
    memory_trace_open(&trace);
    uint32_t slots[LIVE] = {0}; /* plus 1 */
    uint64_t random = 1;
    uint8_t lane = 0;
    for (size_t i = 0; i < count; i++) {
        if (work_below(work_random(&random), 200) == 0)
            lane = (uint8_t)work_below(work_random(&random), LANES);
        uint32_t *slot = &slots[work_below(work_random(&random), LIVE)];
        size_t choice = work_below(work_random(&random), 3);
        trace_call call = {.lane = lane,
                           .kind = (uint8_t)(*slot ? TRACE_REALLOC + choice : choice)};
        if (i % 997 == 0)
            call.kind = TRACE_THREAD;
        else if (*slot)
            call.slot = *slot - 1;
        if (call.kind <= TRACE_REALLOC)
            call.size = work_below(work_random(&random), 200) + (call.kind == TRACE_REALLOC);
        if (call.kind == TRACE_ALLOC_ALIGNED)
            call.alignment_log2 = (uint8_t)(1 + i % 8);
        trace_write(trace.writer, &call);
        if (call.kind != TRACE_THREAD)
            *slot = call.kind >= TRACE_FREE ? 0 : call.slot + 1;
        if (calls)
            calls[i] = call;
    }
    assert_null(memory_trace_close(&trace));
    return trace;
}

static const char *fault_of(const void *bytes, size_t size)
{
    static trace_fault fault;
    trace_totals totals;
    bool whole = trace_check((trace_source){.bytes = bytes, .size = size}, &totals, &fault);
    assert_int_equal(whole, !*fault.text);
    return fault.text;
}

TEST(calls_come_back_as_they_were_written)
{
    enum { COUNT = 2 * TRACE_SEGMENT_CALLS + 5 };
    static trace_call calls[COUNT];
    memory_trace trace = invent(COUNT, calls);
    assert_true(trace_reader_open(&reader, (trace_source){trace.bytes, trace.size, 0}, NULL, 0));
    const trace_call *expected = calls;
    while (trace_read_segment(&reader))
        for (trace_call call; trace_read_call(&reader, &call); expected++)
            assert_true(call.kind == expected->kind && call.lane == expected->lane &&
                        call.slot == expected->slot && call.size == expected->size &&
                        call.alignment_log2 == expected->alignment_log2);
    assert_string_equal(reader.fault.text, "");
    assert_int_equal(expected - calls, COUNT);
    assert_memory_equal(&reader.book.totals, &trace.totals, sizeof trace.totals);
    trace_reader_close(&reader);
    free(trace.bytes);
}

TEST(slots_stay_bounded_when_one_lane_frees_what_another_allocates)
{
    memory_trace trace;
    memory_trace_open(&trace);
    for (size_t i = 0; i < 2 * TRACE_SEGMENT_CALLS; i++) {
        uint32_t slot = trace_write(trace.writer, &(trace_call){.kind = TRACE_ALLOC, .size = 8});
        trace_write(trace.writer, &(trace_call){.kind = TRACE_FREE, .lane = 1, .slot = slot});
    }
    assert_null(memory_trace_close(&trace));
    assert_in_range(trace.totals.slots, 1, TRACE_SEGMENT_CALLS / 2);
    assert_int_equal(trace.totals.handoffs, 2 * TRACE_SEGMENT_CALLS);
    assert_int_equal(trace.totals.peak_live_bytes, 8);
    free(trace.bytes);
}

TEST(every_cut_and_every_changed_byte_is_refused)
{
    memory_trace trace = invent(60, NULL);
    assert_string_equal(fault_of(trace.bytes, trace.size), "");
    assert_contains(fault_of(trace.bytes, trace.size + 1), "more follows its end");
    for (size_t i = 0; i < trace.size; i++) {
        assert_contains(fault_of(trace.bytes, i), "cut short");
        uint8_t *byte = (uint8_t *)&trace.bytes[i];
        *byte ^= (uint8_t)(1 << i % 8);
        assert_string_not_equal(fault_of(trace.bytes, trace.size), "");
        *byte ^= (uint8_t)(1 << i % 8);
    }
    free(trace.bytes);
}

TEST(the_writer_refuses_a_size_beyond_the_format)
{
    memory_trace trace;
    memory_trace_open(&trace);
    trace_write(trace.writer, &(trace_call){.size = UINT64_C(1) << TRACE_SIZE_BITS});
    assert_contains(memory_trace_close(&trace), "1 TiB");
    free(trace.bytes);
}

static memory_trace with_extents(uint32_t calls, uint32_t extents)
{
    memory_trace trace;
    memory_trace_open(&trace);
    for (uint32_t i = 0; i < calls; i++)
        trace_write(trace.writer, &(trace_call){.size = TRACE_LARGE_BYTES});
    for (uint32_t i = 0; i < extents; i++)
        trace_write_extent(trace.writer, (trace_extent){i, 2 * i});
    trace_write_time(trace.writer, 77);
    assert_null(memory_trace_close(&trace));
    return trace;
}

TEST(extents_and_the_time_come_back_and_too_few_are_refused)
{
    enum { COUNT = 2 * TRACE_CHUNK_EXTENTS + 3 };
    memory_trace trace = with_extents(COUNT, COUNT);
    trace_source source = {.bytes = trace.bytes, .size = trace.size};
    trace_totals totals;
    trace_fault fault;
    assert_true(trace_check(source, &totals, &fault));
    assert_int_equal(totals.program_ns, 77);
    trace_extent touched;
    for (uint32_t i = 0; i < COUNT; i++)
        assert_true(trace_read_extent(source, &totals, i, &touched) && touched.before == i &&
                    touched.after == 2 * i);
    assert_false(trace_read_extent(source, &totals, COUNT, &touched));
    free(trace.bytes);
    trace = with_extents(COUNT, TRACE_CHUNK_EXTENTS);
    assert_contains(fault_of(trace.bytes, trace.size), "do not add up");
    free(trace.bytes);
}

typedef struct forgery {
    uint8_t bytes[1024];
    size_t size;
} forgery;

static void forge_chunk(forgery *file, uint32_t type, const void *payload, size_t length)
{
    const uint32_t head[] = {htole32(type), htole32((uint32_t)length)};
    uint8_t *end = mempcpy(mempcpy(file->bytes + file->size, head, sizeof head), payload, length);
    uint64_t sum =
        htole64(trace_checksum(TRACE_CHECKSUM_START, file->bytes, (size_t)(end - file->bytes)));
    file->size = (size_t)((uint8_t *)mempcpy(end, &sum, sizeof sum) - file->bytes);
}

/* Its checksums are right, and its end claims one allocation of five bytes. */
static const char *fault_of_segment(uint32_t type, const void *calls, size_t length)
{
    forgery file = {TRACE_MAGIC "\1", TRACE_MAGIC_BYTES + 4};
    uint8_t packed[512];
    forge_chunk(&file, TRACE_FIRST_OPTIONAL_CHUNK, "later", 5);
    forge_chunk(&file, type, packed, ZSTD_compress(packed, sizeof packed, calls, length, 1));
    const uint64_t counts[] = {htole64(1), htole64(1), htole64(5)};
    forge_chunk(&file, TRACE_CHUNK_END, counts, sizeof counts);
    return fault_of(file.bytes, file.size);
}

#define FAULT_OF_CALLS(text) fault_of_segment(TRACE_CHUNK_SEGMENT, text, sizeof(text) - 1)

TEST(calls_that_no_program_could_make_are_refused)
{
    static uint8_t many[TRACE_SEGMENT_BYTES + 1];
    memset(many, TRACE_THREAD, sizeof many);
    assert_string_equal(FAULT_OF_CALLS("\0\5"), "");
    assert_contains(FAULT_OF_CALLS("\0\6"), "do not add up");
    assert_contains(FAULT_OF_CALLS("\4\0"), "not live");
    assert_contains(FAULT_OF_CALLS("\0\5\4\0\4\0"), "not live");
    assert_contains(FAULT_OF_CALLS("\0\5\3\0\0"), "to no bytes");
    assert_contains(FAULT_OF_CALLS("\2\50\5"), "1 TiB");
    assert_contains(FAULT_OF_CALLS("\0\5\4\1"), "malformed");
    assert_contains(FAULT_OF_CALLS("\0\205"), "malformed");
    assert_contains(FAULT_OF_CALLS("\7\1"), "malformed");
    assert_contains(FAULT_OF_CALLS("\10"), "malformed");
    assert_contains(fault_of_segment(3, "\0\5", 2), "unknown type");
    assert_contains(fault_of_segment(TRACE_CHUNK_SEGMENT, many, TRACE_SEGMENT_CALLS + 1),
                    "too many calls");
    assert_contains(fault_of_segment(TRACE_CHUNK_SEGMENT, many, sizeof many), "not decompress");
}

typedef struct stage {
    int file;
    trace_totals totals;
    team *lanes;
} stage;

static stage set_stage(size_t calls)
{
    static char path[64];
    memory_trace trace = invent(calls, NULL);
    stage set = {.file = memfd_create("trace", 0), .totals = trace.totals};
    assert_int_equal(write(set.file, trace.bytes, trace.size), trace.size);
    free(trace.bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", set.file);
    workload_config config = {.values = {{.text = ""}, {.text = path}}, .threads = LANES};
    problem error;
    team_use_backend(memsys_get_backend());
    set.lanes = team_create(&replay_workload, &config, &error);
    assert_non_null(set.lanes);
    return set;
}

TEST(a_replay_makes_the_recorded_calls_and_keeps_contents)
{
    stage set = set_stage(TRACE_SEGMENT_CALLS + 5000);
    work_backend.inspected = ACCESS_MEMSYS;
    work_backend.verifying = true;
    memsys_stats_enable();
    team_result result = team_run(set.lanes, ACCESS_INSPECTED, 1, NULL, NULL);
    memsys_stats stats = read_stats();
    assert_null(team_damage(set.lanes));
    assert_int_equal(result.ops, set.totals.calls - set.totals.threads);
    assert_int_equal(stats.allocs, set.totals.allocs);
    assert_int_equal(stats.reallocs, set.totals.reallocs);
    assert_int_equal(stats.bytes_allocated, set.totals.bytes_allocated);
    assert_int_equal(stats.live_bytes, 0);
    assert_int_equal(memsys_live_blocks(), 0);
    team_destroy(set.lanes);
}

TEST(a_replay_balances_when_allocations_fail)
{
    stage set = set_stage(8000);
    memsys_fault_inject(3000, MEMSYS_FAIL_FROM_THEN_ON);
    assert_true(team_run(set.lanes, ACCESS_MEMSYS, 1.5, NULL, NULL).failed > 1000);
    memsys_fault_clear();
    assert_int_equal(memsys_live_blocks(), 0);
    team_destroy(set.lanes);
}

TEST(a_file_that_changes_under_a_replay_is_noticed)
{
    stage set = set_stage(100);
    assert_int_equal(ftruncate(set.file, 40), 0);
    team_run(set.lanes, ACCESS_MEMSYS, 1, NULL, NULL);
    assert_contains(team_damage(set.lanes), "changed");
    team_destroy(set.lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_come_back_as_they_were_written),
        cmocka_unit_test(slots_stay_bounded_when_one_lane_frees_what_another_allocates),
        cmocka_unit_test(every_cut_and_every_changed_byte_is_refused),
        cmocka_unit_test(the_writer_refuses_a_size_beyond_the_format),
        cmocka_unit_test(extents_and_the_time_come_back_and_too_few_are_refused),
        cmocka_unit_test(calls_that_no_program_could_make_are_refused),
        cmocka_unit_test(a_replay_makes_the_recorded_calls_and_keeps_contents),
        cmocka_unit_test(a_replay_balances_when_allocations_fail),
        cmocka_unit_test(a_file_that_changes_under_a_replay_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
