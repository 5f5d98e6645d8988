/* Fails each allocation in turn in every workload, and tests the checks of `request`. Workloads are
 * shrunk by the types of their parameters, so a new one is covered as soon as it is registered. */
#include "support/embed.h"

#include "benchmark/measure/worker/team.h"
#include "subjects/specs.h"
#include "trace/writer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SMALL_COUNT = 3, SMALL_BYTES = 8192, FEW_ALLOCATIONS = 60, MOST_ALLOCATIONS = 2000 };

static int64_t at_most(int64_t value, int64_t small, const workload_parameter *parameter)
{
    int64_t ceiling = small > parameter->lowest ? small : parameter->lowest;
    return value < ceiling ? value : ceiling;
}

static void shrink(spec *which)
{
    workload_value *value = which->config.values;
    for (const workload_parameter *each = which->workload->parameters; each->name;
         each++, value++) {
        /* The scale shrinks the number of steps. */
        if (each->type == PARAMETER_COUNT && strcmp(each->name, "steps") != 0)
            value->number = at_most(value->number, SMALL_COUNT, each);
        if (each->type == PARAMETER_BYTES)
            value->number = at_most(value->number, SMALL_BYTES, each);
        if (each->type == PARAMETER_SIZES && value->sizes.largest > SMALL_BYTES)
            value->sizes = (workload_sizes){
                .smallest = (size_t)at_most((int64_t)value->sizes.smallest, SMALL_BYTES / 8, each),
                .largest = (size_t)at_most((int64_t)value->sizes.largest, SMALL_BYTES, each)};
    }
}

static team *small_team(const char *text)
{
    problem error;
    spec which;
    if (!spec_parse(text, &which, &error))
        fail_msg("%s", error.text);
    shrink(&which);
    which.config.threads = 2;
    which.config.scale = 1;
    which.config.seed = 1;
    workload_plan plan = {0};
    which.workload->plan(&which.config, &plan);
    which.config.threads = plan.only_threads ? plan.only_threads : 2;
    team_use_backend(open_backend("system"));
    team *small = team_create(which.workload, &which.config, &error);
    if (!small)
        fail_msg("%s: %s", text, error.text);
    return small;
}

static uint64_t count_allocations(team *small, double scale)
{
    assert_ok(memsys_fault_inject(UINT64_MAX, MEMSYS_FAIL_ONCE));
    assert_int_equal(team_run(small, ACCESS_MEMSYS, scale, NULL, NULL).failed, 0);
    return memsys_fault_attempts();
}

static void fail_each_in_turn(const char *text)
{
    team *small = small_team(text);
    double scale = 1e-9;
    uint64_t allocations = count_allocations(small, scale);
    for (uint64_t more;
         scale < 1 && (more = count_allocations(small, 2 * scale)) <= FEW_ALLOCATIONS;) {
        scale *= 2;
        allocations = more;
    }
    print_message("# %s: %d allocations\n", text, (int)allocations);
    assert_in_range(allocations, 10, MOST_ALLOCATIONS);

    uint64_t stride = 1;
#ifdef MEMSYS_SANITIZED
    stride += allocations / FEW_ALLOCATIONS; /* the plain build leaves none out */
#endif
    for (memsys_fault_mode mode = MEMSYS_FAIL_ONCE; mode <= MEMSYS_FAIL_FROM_THEN_ON; mode++) {
        for (uint64_t nth = 1; nth <= allocations; nth += stride) {
            assert_ok(memsys_fault_inject(nth, mode));
            uint64_t noticed = team_run(small, ACCESS_MEMSYS, scale, NULL, NULL).failed;
            if (!noticed || noticed != memsys_fault_failures() || memsys_live_blocks() ||
                team_damage(small) || misuses.count)
                fail_msg("%s, failing allocation %d in mode %d: %d of %d noticed, %d live. %s%s",
                         text, (int)nth, mode, (int)noticed, (int)memsys_fault_failures(),
                         (int)memsys_live_blocks(), team_damage(small) ? team_damage(small) : "",
                         misuses.count ? misuses.message : "");
        }
    }
    team_destroy(small);
}

/* The bundled traces are far too long. This one has each kind of call, and blocks that change
 * hands. */
static void fail_each_in_a_replay(void)
{
    char path[] = "/tmp/memsys-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    trace_writer *writer = trace_writer_open(file);
    for (uint8_t i = 0; i < 12; i++) {
        uint8_t kind = i % (TRACE_ALLOC_ALIGNED + 1);
        uint32_t slot = trace_write(
            writer, &(trace_call){.kind = kind,
                                  .lane = i % 2,
                                  .size = 10u * i,
                                  .alignment_log2 = kind == TRACE_ALLOC_ALIGNED ? 6 : 0});
        trace_write(
            writer,
            &(trace_call){.kind = TRACE_REALLOC, .lane = i / 2 % 2, .slot = slot, .size = 50});
        if (i % 5)
            trace_write(writer, &(trace_call){.kind = TRACE_FREE, .lane = i / 4 % 2, .slot = slot});
    }
    assert_null(trace_writer_close(writer, &(trace_totals){0}));
    assert_int_equal(fclose(file), 0);
    fail_each_in_turn(arena_format("replay:file=%s", path));
    unlink(path);
}

/* In debug mode, so that a wrong size or a double free on a failure's path shows as well. */
TEST(no_failure_crashes_a_workload_or_leaves_a_block)
{
    assert_ok(memsys_debug_enable());
    text_list names = specs_known();
    assert_true(names.count >= 3);
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "replay") != 0)
            fail_each_in_turn(names.items[i]);
    fail_each_in_a_replay();
    fail_each_in_turn("churn:remote=50");
    fail_each_in_turn("refcount:shared=60");
}

static void allocate_outside_any_scope(__attribute__((unused)) void *context)
{
    memsys_free(memsys_alloc(8), 8);
}

TEST(request_notices_totals_that_its_scopes_do_not_explain)
{
    team *small = small_team("request");
    team_run(small, ACCESS_MEMSYS, 1e-3, NULL, NULL);
    assert_null(team_damage(small));
    assert_true(counter_named("tag.input.allocs") > 100);
    team_run(small, ACCESS_MEMSYS, 1e-3, allocate_outside_any_scope, NULL);
    assert_contains(team_damage(small), "the scopes add up to");
    team_destroy(small);
}

static test_pool pool;

static void *alloc_and_note_an_object(void *context, size_t size)
{
    memsys_note_objects(1);
    return pool.allocator.alloc(context, size);
}

TEST(and_a_scope_that_its_request_does_not_explain)
{
    test_pool_open(&pool);
    memsys_functions functions = {.alloc = alloc_and_note_an_object,
                                  .realloc = pool.allocator.realloc,
                                  .free = pool.allocator.free};
    const memsys_backend *backend;
    assert_ok(memsys_backend_create(&functions, &pool, &backend));
    assert_ok(memsys_set_backend(backend));
    team *small = small_team("request");
    team_run(small, ACCESS_MEMSYS, 1e-5, NULL, NULL);
    assert_contains(team_damage(small), "a scope counted");
    team_destroy(small);
}

TEST(the_plain_equivalents_make_the_same_allocations)
{
    for (int i = 0; i < 2; i++) {
        team *small = small_team(i ? "request" : "refcount");
        memsys_stats_reset();
        work_atomic_counters.allocs = work_atomic_counters.frees = 0;
        uint64_t ops = team_run(small, ACCESS_MEMSYS, 2e-3, NULL, NULL).ops;
        assert_int_equal(team_run(small, ACCESS_ATOMIC, 2e-3, NULL, NULL).ops, ops);
        assert_int_equal(work_atomic_counters.allocs, read_stats().allocs);
        assert_int_equal(work_atomic_counters.frees, read_stats().allocs);
        team_destroy(small);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(no_failure_crashes_a_workload_or_leaves_a_block),
        EMBED_TEST(request_notices_totals_that_its_scopes_do_not_explain),
        EMBED_TEST(and_a_scope_that_its_request_does_not_explain),
        EMBED_TEST(the_plain_equivalents_make_the_same_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
