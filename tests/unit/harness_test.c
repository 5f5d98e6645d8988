/* The harness's arithmetic and parsing, on invented input. */
#include "base/system_file.h"
#include "support/unit.h"

#include "benchmark/analysis/ranking.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/measure/run_options.h"
#include "benchmark/measure/worker/latency.h"
#include "benchmark/measure/worker/usage.h"
#include "subjects/machine.h"
#include "workloads/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double parsed(const char *text, quantity_kind kind)
{
    double value = NAN;
    problem error;
    quantity_parse(text, kind, 1e-3, 1e15, &value, &error);
    return value;
}

TEST(quantities_take_units_and_nothing_else)
{
    assert_true(parsed("1.5k", QUANTITY_COUNT) == 1500);
    assert_true(parsed("2MiB", QUANTITY_BYTES) == 2 << 20);
    assert_true(parsed("250ms", QUANTITY_DURATION) == 25e7);
    assert_true(parsed("2m", QUANTITY_DURATION) == 120e9);
    assert_true(parsed("7.5%", QUANTITY_PERCENT) == 7.5);
    const char *const junk[] = {"",     "-1",  "+1",  " 1",    "1 ",    "1x", "1.5",
                                "0x10", "inf", "nan", "1e400", "1,000", "k"};
    for (size_t i = 0; i < LENGTH(junk); i++)
        assert_true(isnan(parsed(junk[i], QUANTITY_COUNT)));
    assert_string_equal(show_count(-1234567), "-1,234,567");
    assert_string_equal(show_bytes(1000), "0.98 KiB");
}

TEST(a_workload_has_one_spelling)
{
    spec first;
    spec second;
    problem error;
    assert_true(spec_parse("churn:live=100000:sizes=16-4096", &first, &error));
    assert_true(spec_parse(spec_text(&first), &second, &error));
    assert_string_equal(first.params, "sizes=16-4KiB:distribution=uniform:live=100k:remote=0");
    assert_string_equal(first.params, second.params);
}

TEST(size_tables_have_their_distributions_means)
{
    workload_sizes range = {.smallest = 100, .largest = 9999};
    assert_float_equal(size_mean(&range, SHAPE_UNIFORM), 5049.5, 1);
    assert_float_equal(size_mean(&range, SHAPE_LOG_UNIFORM), (9900 / log(100) - 0.5), 1);
    assert_float_equal(size_mean(&range, SHAPE_INVERSE_SQUARE), (log(100) / 0.0099 - 0.5), 1);
    workload_sizes list = {
        .smallest = 10, .largest = 1000, .choices = 2, .choice = {{10, 3}, {1000, 1}}};
    assert_float_equal(size_mean(&list, SHAPE_UNIFORM), 257.5, 0.01);
}

TEST(latency_quantiles_are_within_a_thirty_second)
{
    static latency_histogram histogram;
    assert_int_equal(latency_quantile(&histogram, 0.5), -1);
    for (uint64_t time = 1; time <= 100000; time++)
        latency_record(&histogram, time);
    assert_int_equal(latency_quantile(&histogram, 0.0005), 50);
    assert_in_range(latency_quantile(&histogram, 0.5), 50000, 50000 + 50000 / 32);
    assert_in_range(latency_quantile(&histogram, 0.99), 99000, 100000);
    latency_record(&histogram, INT64_MAX);
    assert_int_equal(latency_quantile(&histogram, 1), INT64_MAX);
}

TEST(waiting_for_a_lock_is_not_lost_cpu)
{
    thread_usage before = {0};
    assert_int_equal(usage_lost_cpu(before, (thread_usage){.cpu_ns = 600}, 1000), 400);
    assert_int_equal(
        usage_lost_cpu(before, (thread_usage){.cpu_ns = 600, .queued_ns = 50, .sleeps = 3}, 1000),
        50);
    assert_int_equal(usage_lost_cpu(before, (thread_usage){.cpu_ns = 600, .thread_id = 1}, 1000),
                     0);
}

static const char *default_threads(int cpus)
{
    plan_options options;
    problem error;
    assert_true(run_plan_options(&(run_settings){0}, cpus, &options, &error));
    text_list counts = {0};
    for (size_t i = 0; i < options.thread_counts; i++)
        text_list_format(&counts, "%zu", options.threads[i]);
    return text_join(counts, ",");
}

TEST(default_threads_are_at_most_four_counts_up_to_the_cpus)
{
    assert_string_equal(default_threads(1), "1");
    assert_string_equal(default_threads(2), "1,2");
    assert_string_equal(default_threads(3), "1,2,3");
    assert_string_equal(default_threads(4), "1,2,4");
    assert_string_equal(default_threads(8), "1,2,4,8");
    assert_string_equal(default_threads(12), "1,2,4,12");
    assert_string_equal(default_threads(128), "1,2,16,128");
    assert_string_equal(default_threads(2000), "1,2,32,1024");
}

TEST(system_runs_in_the_mode_of_the_others_whenever_ratios_are_to_it)
{
    const char *const labels[] = {NULL, "system", "jemalloc"};
    for (size_t i = 0; i < LENGTH(labels); i++) {
        plan_options options;
        problem error;
        assert_true(run_plan_options(&(run_settings){.against = labels[i]}, 1, &options, &error));
        assert_int_equal(options.needs_baseline, i < 2);
    }
}

static void shell(const char *folder, const char *command_text)
{
    assert_int_equal(system(arena_format("cd %s && %s", folder, command_text)), 0);
}

TEST(a_system_file_is_read_to_its_end)
{
    FILE *file = tmpfile();
    for (int i = 0; i < 3000; i++)
        fprintf(file, "Last but %d Last: 1\n", i);
    fputs("Last: 42\n", file);
    fflush(file);
    const char *path = arena_format("/proc/self/fd/%d", fileno(file));
    assert_int_equal(system_file_number(path, "Last:"), 42);
    assert_int_equal(system_file_number(path, "First:"), -1);
    assert_int_equal(strlen(system_file_read(path)), ftell(file));
    fclose(file);
}

TEST(available_memory_heeds_cgroups_of_both_versions)
{
    char root[] = "/tmp/memsys-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    shell(root, "mkdir -p proc/self sys/fs/cgroup/a/b sys/fs/cgroup/memory/c && echo "
                "'MemAvailable: 1000 kB' >proc/meminfo && echo 0::/a/b >proc/self/cgroup && echo "
                "max >sys/fs/cgroup/a/b/memory.max");
    assert_int_equal(machine_available_memory_under(root), 1024000);
    shell(root, "cd sys/fs/cgroup/a && echo 9000 >memory.max && echo 5000 >memory.current && echo "
                "'inactive_file 1000' >memory.stat");
    assert_int_equal(machine_available_memory_under(root), 5000);
    shell(root, "echo 4:memory:/c >proc/self/cgroup && cd sys/fs/cgroup/memory/c && echo 700 "
                ">memory.limit_in_bytes && echo 200 >memory.usage_in_bytes");
    assert_int_equal(machine_available_memory_under(root), 500);
    shell("/", arena_format("rm -r %s", root));
}

/* Times wobble by up to `noise`, differently for each allocator. */
static void add_rounds(row_list *rows, const char *name, const char *label, double wall_ns,
                       double noise, int64_t rounds)
{
    uint64_t random = (uint64_t)label[0] * 1000 + (uint64_t)name[0];
    for (int64_t round = 1; round <= rounds; round++) {
        row sample = row_empty();
        sample.run_id = "run";
        sample.workload = name;
        sample.allocator = label;
        sample.mode = text_equal(label, "system") ? "direct" : "off";
        sample.pass = "throughput";
        sample.status = "ok";
        sample.threads = sample.cpu_count = 1;
        sample.round = round;
        sample.ops = 1000;
        sample.wall_ns =
            (int64_t)(wall_ns *
                      exp(noise * ((double)work_below(work_random(&random), 2001) / 1000 - 1)));
        sample.peak_rss_bytes = text_equal(label, "fast") ? 8 << 20 : 2 << 20;
        ARENA_APPEND(rows->items, rows->count, sample);
    }
}

TEST(the_ranking_is_a_geometric_mean_with_ties)
{
    row_list rows = {0};
    add_rounds(&rows, "one", "system", 8e6, 0.05, 20);
    add_rounds(&rows, "one", "twin", 8e6, 0.05, 20);
    add_rounds(&rows, "one", "fast", 1e6, 0.05, 20);
    add_rounds(&rows, "two", "system", 8e6, 0.05, 20);
    add_rounds(&rows, "two", "twin", 8e6, 0.05, 20);
    add_rounds(&rows, "two", "fast", 16e6, 0.05, 20);
    add_rounds(&rows, "partial", "system", 8e6, 0.05, 20);
    cell_set cells = cells_group(rows);
    ranking order = ranking_make(&cells, NULL);
    assert_int_equal(order.groups, 2);
    assert_int_equal(order.left_out, 1);

    const standing *first = order.allocators[0].by;
    assert_string_equal(order.allocators[0].label, "fast");
    assert_float_equal(first[RANK_BY_SPEED].ratio.centre, 2, 0.05);
    assert_true(first[RANK_BY_SPEED].place == 1 && !first[RANK_BY_SPEED].tied);
    assert_string_equal(text_join(first[RANK_BY_SPEED].best_on, ","), "one");
    assert_string_equal(text_join(first[RANK_BY_SPEED].worst_on, ","), "two");
    assert_float_equal(first[RANK_BY_MEMORY].ratio.centre, 4, 1e-6);
    assert_int_equal(first[RANK_BY_MEMORY].place, 3);
    for (size_t i = 1; i < 3; i++) {
        const standing *speed = &order.allocators[i].by[RANK_BY_SPEED];
        assert_true(speed->place == 2 && speed->tied && speed->best_on.count == 0);
    }
}

TEST(a_leader_must_be_clear_of_a_noisy_allocator_below_the_next)
{
    row_list rows = {0};
    add_rounds(&rows, "one", "fast", 7.6e6, 0.001, 10);
    add_rounds(&rows, "one", "system", 8e6, 0.001, 10);
    for (size_t i = 0; i < 10; i++) {
        row sample = rows.items[i];
        sample.allocator = "wild";
        sample.wall_ns = i % 2 ? 17000000 : 4000000;
        ARENA_APPEND(rows.items, rows.count, sample);
    }
    cell_set cells = cells_group(rows);
    ranking order = ranking_make(&cells, NULL);
    assert_string_equal(order.allocators[2].label, "wild");
    assert_true(order.allocators[0].by[RANK_BY_SPEED].tied);
}

TEST(rows_carry_their_warnings)
{
    row_list rows = {0};
    add_rounds(&rows, "one", "system", 8e6, 0.01, 20);
    add_rounds(&rows, "one", "wild", 8e6, 0.8, 20);
    add_rounds(&rows, "two", "system", 8e6, 0.01, 2);
    rows.items[1].lost_cpu_ns = 1000000;
    rows.items[2].core_count = 2;
    rows.items[2].threads = rows.items[2].cpu_count = 4;
    warnings_annotate(rows);
    assert_contains(rows.items[2].warnings, "threads-share-cores");
    assert_string_equal(rows.items[0].warnings, "");
    assert_string_equal(rows.items[1].warnings, "lost-cpu");
    assert_string_equal(rows.items[20].warnings, "noisy");
    assert_string_equal(rows.items[40].warnings, "few-rounds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_take_units_and_nothing_else),
        cmocka_unit_test(a_workload_has_one_spelling),
        cmocka_unit_test(size_tables_have_their_distributions_means),
        cmocka_unit_test(latency_quantiles_are_within_a_thirty_second),
        cmocka_unit_test(waiting_for_a_lock_is_not_lost_cpu),
        cmocka_unit_test(default_threads_are_at_most_four_counts_up_to_the_cpus),
        cmocka_unit_test(system_runs_in_the_mode_of_the_others_whenever_ratios_are_to_it),
        cmocka_unit_test(a_system_file_is_read_to_its_end),
        cmocka_unit_test(available_memory_heeds_cgroups_of_both_versions),
        cmocka_unit_test(the_ranking_is_a_geometric_mean_with_ties),
        cmocka_unit_test(a_leader_must_be_clear_of_a_noisy_allocator_below_the_next),
        cmocka_unit_test(rows_carry_their_warnings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
