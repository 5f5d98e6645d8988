/* The placement of threads, on invented machines. */
#include "support/unit.h"

#include "base/text.h"
#include "subjects/cores.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *root;

static int make_root(void **state)
{
    (void)state;
    root = mkdtemp(arena_format("/tmp/memsys-test-XXXXXX"));
    return !root;
}

static int remove_root(void **state)
{
    (void)state;
    return system(arena_format("rm -r %s", root));
}

static void put(const char *name, const char *text)
{
    char *path = arena_format("%s/sys/devices/system/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    assert_int_equal(fclose(file), 0);
}

static cpu_set_t set_of(const char *list)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    text_list ranges = text_split(list, ',');
    for (size_t i = 0; i < ranges.count; i++) {
        const char *dash = strchr(ranges.items[i], '-');
        size_t last = strtoul(dash ? dash + 1 : ranges.items[i], NULL, 10);
        for (size_t cpu = strtoul(ranges.items[i], NULL, 10); cpu <= last; cpu++)
            CPU_SET(cpu, &set);
    }
    return set;
}

/* Each CPU of the space-separated lists gets the file, with its own list or else `text` in it. */
static void put_for_cpus(const char *lists, const char *name, const char *text)
{
    text_list groups = text_split(lists, ' ');
    for (size_t i = 0; i < groups.count; i++) {
        cpu_set_t members = set_of(groups.items[i]);
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &members))
                put(arena_format("cpu/cpu%zu/%s", cpu, name), text ? text : groups.items[i]);
    }
}

static void put_cores(const char *lists)
{
    put_for_cpus(lists, "topology/thread_siblings_list", NULL);
}

static void put_caches(int index, const char *level, const char *lists)
{
    put_for_cpus(lists, arena_format("cache/index%d/level", index), level);
    put_for_cpus(lists, arena_format("cache/index%d/shared_cpu_list", index), NULL);
}

static void put_nodes(const char *lists)
{
    text_list nodes = text_split(lists, ' ');
    put("node/online", arena_format("0-%zu", nodes.count - 1));
    for (size_t i = 0; i < nodes.count; i++)
        put(arena_format("node/node%zu/cpulist", i), nodes.items[i]);
}

static cpu_order order;

static const char *placed(placement how, const char *allowed)
{
    cpu_set_t set = set_of(allowed);
    cores_order_under(root, &set, how, &order);
    text_list cpus = {0};
    for (int i = 0; i < order.count; i++)
        text_list_format(&cpus, "%d", order.cpus[i]);
    return text_join(cpus, " ");
}

TEST(without_a_topology_the_cpus_come_in_order)
{
    assert_string_equal(placed(PLACEMENT_PACK, "1,5-6,1023"), "1 5 6 1023");
    assert_string_equal(placed(PLACEMENT_SPREAD, "1,5-6,1023"), "1 5 6 1023");
    assert_int_equal(order.cores, 4);
}

TEST(each_core_gives_one_cpu_before_any_gives_two)
{
    put_cores("0-1 2-3 4-5");
    assert_string_equal(placed(PLACEMENT_PACK, "1-5"), "1 2 4 3 5");
    assert_string_equal(placed(PLACEMENT_SPREAD, "1-5"), "1 2 4 3 5");
    assert_true(order.cores == 3 && order.unshared == 3);
}

TEST(two_nodes_of_two_domains_with_siblings)
{
    put_nodes("0-3,8-11 4-7,12-15");
    put_cores("0,8 1,9 2,10 3,11 4,12 5,13 6,14 7,15");
    put_caches(0, "3", "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15");
    put_caches(1, "2", "0,8 1,9 2,10 3,11 4,12 5,13 6,14 7,15");
    assert_string_equal(placed(PLACEMENT_PACK, "0-15"), "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15");
    assert_string_equal(placed(PLACEMENT_SPREAD, "0-15"), "0 4 2 6 1 5 3 7 8 12 10 14 9 13 11 15");
    /* On one node, neighbours at least lie in different domains. */
    assert_string_equal(placed(PLACEMENT_SPREAD, "0-3"), "0 2 1 3");
    assert_string_equal(placed(PLACEMENT_PACK, "1-3"), "2 3 1");
}

TEST(nodes_may_be_interleaved_and_share_a_cache)
{
    put_nodes("0,2,4,6 1,3,5,7");
    put_caches(0, "3", "0-7");
    assert_string_equal(placed(PLACEMENT_PACK, "0-7"), "0 2 4 6 1 3 5 7");
    assert_string_equal(placed(PLACEMENT_SPREAD, "0-7"), "0 1 2 3 4 5 6 7");
}

TEST(nodes_may_be_sparse_uneven_or_without_cpus)
{
    put("node/online", "0-1,8,250-252");
    put("node/node0/cpulist", "");
    put("node/node1/cpulist", "0-1");
    put("node/node8/cpulist", "64-65,700,900");
    put("node/node250/cpulist", "");
    put("node/node252/cpulist", "2-3,2000-2010");
    const char *all = "0-3,64-65,700,900";
    assert_string_equal(placed(PLACEMENT_PACK, all), "64 65 700 900 0 1 2 3");
    assert_string_equal(placed(PLACEMENT_SPREAD, all), "64 0 65 2 700 1 3 900");
    assert_string_equal(placed(PLACEMENT_SPREAD, "1,64-65,700"), "64 1 65 700");
}

TEST(a_small_node_shares_a_core_before_partners_share_a_node)
{
    put_nodes("0-5 6-7");
    put_cores("0-1 2-3 4-5 6-7");
    assert_string_equal(placed(PLACEMENT_SPREAD, "0-7"), "0 6 2 7 4 1 3 5");
    assert_true(order.cores == 4 && order.unshared == 3);
}

TEST(on_1024_cpus_all_partners_are_apart_and_each_cpu_is_taken_once)
{
    put_nodes("0-127 128-255 256-383 384-511 512-639 640-767 768-895 896-1023");
    placed(PLACEMENT_SPREAD, "0-1023");
    cpu_set_t taken = set_of("0");
    for (int i = 1; i < order.count; i++) {
        assert_int_equal(order.cpus[i] / 128, i % 8);
        CPU_SET((size_t)order.cpus[i], &taken);
    }
    assert_true(order.count == 1024 && CPU_COUNT(&taken) == 1024);
}

#define ON_A_NEW_MACHINE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_NEW_MACHINE(without_a_topology_the_cpus_come_in_order),
        ON_A_NEW_MACHINE(each_core_gives_one_cpu_before_any_gives_two),
        ON_A_NEW_MACHINE(two_nodes_of_two_domains_with_siblings),
        ON_A_NEW_MACHINE(nodes_may_be_interleaved_and_share_a_cache),
        ON_A_NEW_MACHINE(nodes_may_be_sparse_uneven_or_without_cpus),
        ON_A_NEW_MACHINE(a_small_node_shares_a_core_before_partners_share_a_node),
        ON_A_NEW_MACHINE(on_1024_cpus_all_partners_are_apart_and_each_cpu_is_taken_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
