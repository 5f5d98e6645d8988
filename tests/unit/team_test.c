/* Every workload on several threads in this process, where the sanitizers see it. */
#include "support/unit.h"

#include "backends/backend.h"

#include "benchmark/measure/worker/inspection.h"
#include "benchmark/measure/worker/team.h"
#include "subjects/specs.h"

#include <sched.h>
#include <unistd.h>

static size_t turns;

static void count_turn(void)
{
    turns++;
}

static void run_spec(const char *text, size_t threads)
{
    spec parsed;
    problem error;
    assert_true(spec_parse(text, &parsed, &error));
    parsed.config.threads = threads;
    parsed.config.scale = 0.01;
    parsed.config.seed = 7;
    team *pool = team_create(parsed.workload, &parsed.config, &error);
    assert_non_null(pool);
    assert_true(inspection_attach(team_threads(pool), threads, true));
    team_use_backend(memsys_get_backend());
    work_backend.inspected = ACCESS_MEMSYS;
    work_backend.verifying = true;
    memsys_stats_enable();

    team_result plain = team_run(pool, ACCESS_MEMSYS, 0.01, NULL, NULL);
    turns = 0;
    team_take_turns(pool, 5, count_turn);
    team_result inspected = team_run(pool, ACCESS_INSPECTED, 0.01, NULL, NULL);
    uint64_t timed_calls = 0;
    for (size_t i = 0; i < threads; i++)
        timed_calls += team_threads(pool)[i].inspection->allocs.total +
                       team_threads(pool)[i].inspection->frees.total;
    if (plain.ops != timed_calls || inspected.ops != timed_calls)
        fail_msg("%s says %llu operations and made %llu", text, (unsigned long long)plain.ops,
                 (unsigned long long)timed_calls);
    assert_true(turns > inspected.slices);
    assert_null(team_damage(pool));
    assert_int_equal(plain.failed + inspected.failed, 0);
    assert_int_equal(memsys_live_blocks(), 0);
    assert_int_equal(read_stats().live_bytes, 0);
    team_destroy(pool);
}

TEST(ops_are_the_calls_of_the_timed_part_and_all_ends_balanced)
{
    const char *const specs[] = {"churn",
                                 "churn:remote=30",
                                 "churn:remote=100:live=1",
                                 "batch",
                                 "handoff",
                                 "fan:parcel=50",
                                 "fan:direction=out:parcel=50",
                                 "long:heap=10MiB:rest-ms=100",
                                 "server:term=1k",
                                 "mixed:huge=64KiB",
                                 "false-sharing",
                                 "thread-churn",
                                 "large:sizes=8KiB-64KiB",
                                 "grow",
                                 "aligned:highest=64KiB",
                                 "fragment:heap=64KiB",
                                 "tree:depth=8"};
    for (size_t i = 0; i < LENGTH(specs); i++) {
        run_spec(specs[i], 1);
        run_spec(specs[i], 3);
    }
}

static cpu_set_t seen[2];

static const char *plan_nothing(const workload_config *config, workload_plan *needs)
{
    (void)config;
    (void)needs;
    return NULL;
}

static team *probe_team(void (*body)(workload_thread *thread), size_t threads)
{
    static workload probe = {.plan = plan_nothing};
    problem error;
    probe.body[ACCESS_DIRECT] = body;
    team_use_backend(memsys_get_backend());
    return team_create(&probe, &(workload_config){.threads = threads}, &error);
}

static void note_affinity(workload_thread *thread)
{
    sched_getaffinity(0, sizeof *seen, &seen[thread->index]);
}

TEST(threads_are_pinned_apart_within_our_cpus)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    team *pool = probe_team(note_affinity, 2);
    team_run(pool, ACCESS_DIRECT, 1, NULL, NULL);
    team_destroy(pool);
    assert_int_equal(CPU_EQUAL(&seen[0], &seen[1]), CPU_COUNT(&allowed) == 1);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(CPU_COUNT(&seen[i]), 1);
        CPU_AND(&seen[i], &seen[i], &allowed);
        assert_int_equal(CPU_COUNT(&seen[i]), 1);
    }
}

TEST(threads_without_a_placement_keep_all_our_cpus)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    team *pool = probe_team(note_affinity, 2);
    team_place(pool, PLACEMENT_NONE);
    team_run(pool, ACCESS_DIRECT, 1, NULL, NULL);
    team_destroy(pool);
    assert_true(CPU_EQUAL(&seen[0], &allowed) && CPU_EQUAL(&seen[1], &allowed));
}

enum { CALLERS = 40 };
static pid_t callers[CALLERS], thread_ids[CALLERS];
static size_t call_count;
static int fewest_cpus = CPU_SETSIZE;

static void *note_caller(size_t size)
{
    (void)size;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    fewest_cpus = CPU_COUNT(&allowed) < fewest_cpus ? CPU_COUNT(&allowed) : fewest_cpus;
    callers[call_count++ % CALLERS] = gettid();
    return NULL;
}

static void note_id(workload_thread *thread)
{
    thread_ids[thread->index] = gettid();
}

TEST(threads_first_meet_the_allocator_in_order_and_unpinned)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    team *pool = probe_team(note_id, CALLERS);
    work_backend.plain.malloc = note_caller;
    team_run(pool, ACCESS_DIRECT, 1, NULL, NULL);
    team_run(pool, ACCESS_DIRECT, 1, NULL, NULL);
    team_destroy(pool);
    assert_int_equal(call_count, CALLERS);
    assert_memory_equal(callers, thread_ids, sizeof callers);
    assert_int_equal(fewest_cpus, CPU_COUNT(&allowed));
}

static pid_t allocating_threads[2];

static void *note_allocating_thread(size_t size)
{
    allocating_threads[allocating_threads[0] && allocating_threads[0] != gettid()] = gettid();
    return memsys_get_backend()->plain.malloc(size);
}

static bool does_consumer_allocate(const char *text)
{
    spec parsed;
    problem error;
    assert_true(spec_parse(text, &parsed, &error));
    parsed.config.threads = 2;
    team *pool = team_create(parsed.workload, &parsed.config, &error);
    team_use_backend(memsys_get_backend());
    work_backend.plain.malloc = note_allocating_thread;
    memset(allocating_threads, 0, sizeof allocating_threads);
    team_run(pool, ACCESS_DIRECT, 0.002, NULL, NULL);
    team_destroy(pool);
    return allocating_threads[1] != 0;
}

TEST(a_consumer_allocates_only_when_asked_to)
{
    assert_false(does_consumer_allocate("handoff"));
    assert_true(does_consumer_allocate("handoff:consumer=has-allocated"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ops_are_the_calls_of_the_timed_part_and_all_ends_balanced),
        cmocka_unit_test(threads_are_pinned_apart_within_our_cpus),
        cmocka_unit_test(threads_without_a_placement_keep_all_our_cpus),
        cmocka_unit_test(threads_first_meet_the_allocator_in_order_and_unpinned),
        cmocka_unit_test(a_consumer_allocates_only_when_asked_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
