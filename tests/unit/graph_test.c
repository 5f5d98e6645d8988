/* The scan's arithmetic, on invented heaps, against the definitions themselves. */
#include "base/allocator_pages.h"
#include "profile/scan/graph.h"
#include "support/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { NODES = 40, SEEDS = 300 };

static uint64_t by_record(const memsys_node *node, const void *unused)
{
    (void)unused;
    return node->record;
}

static void add(memsys_graph *graph, uint64_t start, uint64_t size, uint32_t record)
{
    memsys_list_push(&graph->nodes, (&(memsys_node){start, start + size, .record = record}));
}

static uint32_t record_at(const memsys_graph *graph, uint64_t address)
{
    uint32_t node = memsys_graph_find(graph, address);
    return node == MEMSYS_NO_NODE ? UINT32_MAX : graph->nodes.items[node].record;
}

TEST(an_address_leads_to_the_block_that_holds_it)
{
    enum { COUNT = 3000 };
    static uint64_t starts[COUNT], sizes[COUNT];
    unsigned seed = 1;
    uint64_t at = 4096;
    for (size_t i = 0; i < COUNT; i++) {
        starts[i] = at;
        sizes[i] = (uint64_t)rand_r(&seed) % (i % 97 ? 100 : 1 << 30);
        at += sizes[i] + 2 + (uint64_t)rand_r(&seed) % (i % 211 ? 64 : 1 << 28);
    }
    memsys_graph graph = {0};
    for (uint32_t i = 0; i < COUNT; i++)
        add(&graph, starts[i * 7 % COUNT], sizes[i * 7 % COUNT], i * 7 % COUNT + 1);
    assert_true(memsys_graph_index(&graph));
    for (uint32_t i = 0; i < COUNT; i++) {
        uint64_t last = starts[i] + (sizes[i] ? sizes[i] - 1 : 0);
        assert_int_equal(record_at(&graph, starts[i] - 1), UINT32_MAX);
        assert_int_equal(record_at(&graph, starts[i]), i + 1);
        assert_int_equal(record_at(&graph, starts[i] + sizes[i] / 2), i + 1);
        assert_int_equal(record_at(&graph, last), i + 1);
        assert_int_equal(record_at(&graph, last + 1), UINT32_MAX);
    }
    assert_true(graph.slots.count < COUNT);
    memsys_graph_free(&graph);
}

TEST(a_foreign_block_gives_way_to_a_judged_one)
{
    memsys_graph graph = {0};
    add(&graph, 1000, 100, 0);
    add(&graph, 1050, 10, 1);
    add(&graph, 1055, 100, 0);
    add(&graph, 2000, 100, 0);
    add(&graph, 2050, 100, 0);
    assert_true(memsys_graph_index(&graph));
    assert_int_equal(record_at(&graph, 1000), UINT32_MAX);
    assert_int_equal(record_at(&graph, 1059), 1);
    assert_int_equal(record_at(&graph, 1060), UINT32_MAX);
    assert_int_equal(memsys_graph_find(&graph, 2000), memsys_graph_find(&graph, 2149));
    memsys_graph_free(&graph);
}

static void check_kinds(const uint8_t *kinds, bool leads[NODES][NODES])
{
    for (size_t node = 1; node < NODES; node++) {
        size_t leaders = 0;
        bool is_source = true;
        for (size_t other = 1; other < NODES; other++) {
            leaders += other != node && kinds[other] == MEMSYS_KIND_LOST && leads[other][node];
            is_source &= other == node || !leads[other][node];
        }
        assert_int_equal(kinds[node] == MEMSYS_KIND_REACHABLE, leads[0][node]);
        if (!leads[0][node] && is_source)
            assert_int_equal(kinds[node], MEMSYS_KIND_LOST);
        if (!leads[0][node] && !leads[node][node] && !is_source)
            assert_int_equal(kinds[node], MEMSYS_KIND_INDIRECT);
        if (kinds[node] == MEMSYS_KIND_INDIRECT)
            assert_true(leaders > 0);
    }
}

TEST(kinds_follow_from_what_leads_where)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        unsigned draws = seed;
        bool leads[NODES][NODES] = {0};
        memsys_graph graph = {0};
        for (uint32_t node = 0; node < NODES; node++)
            add(&graph, 16 + 16 * node, 16, node + 1);
        assert_true(memsys_graph_index(&graph));
        for (uint32_t from = 0; from < NODES; from++)
            for (uint32_t to = 0; to < NODES; to++)
                if ((leads[from][to] = rand_r(&draws) % 35 == 0 && from != to))
                    memsys_graph_link(&graph, from, to);
        memsys_graph_root(&graph, 0);
        assert_true(memsys_graph_judge(&graph, by_record, NULL));
        for (size_t via = 0; via < NODES; via++)
            for (size_t from = 0; from < NODES; from++)
                for (size_t to = 0; to < NODES && leads[from][via]; to++)
                    leads[from][to] |= leads[via][to];
        check_kinds(graph.kinds.items, leads);
        memsys_graph_free(&graph);
    }
}

TEST(the_lowest_rank_leads_a_cycle_and_a_foreign_block_leads_nothing)
{
    memsys_graph graph = {0};
    static const uint32_t records[] = {7, 3, 5, 0, 9};
    for (uint32_t node = 0; node < 5; node++)
        add(&graph, 16 + 16 * node, 16, records[node]);
    assert_true(memsys_graph_index(&graph));
    for (uint32_t node = 0; node < 4; node++)
        memsys_graph_link(&graph, node, node < 3 ? (node + 1) % 3 : 4);
    assert_true(memsys_graph_judge(&graph, by_record, NULL));
    static const uint8_t kinds[] = {MEMSYS_KIND_INDIRECT, MEMSYS_KIND_LOST, MEMSYS_KIND_INDIRECT,
                                    MEMSYS_KIND_UNKNOWN, MEMSYS_KIND_LOST};
    assert_memory_equal(graph.kinds.items, kinds, sizeof kinds);
    memsys_graph_free(&graph);
}

static bool is_allocator_page(uint64_t page)
{
    const uint64_t *leaf = memsys_allocator_pages.leaves[page / MEMSYS_PAGE_MAP_LEAF_PAGES];
    return leaf && leaf[page % MEMSYS_PAGE_MAP_LEAF_PAGES / 64] >> page % 64 & 1;
}

TEST(allocator_pages_are_marked_to_the_page_across_leaves)
{
    const uint64_t edge = 100 * (uint64_t)MEMSYS_PAGE_MAP_LEAF_PAGES;
    memsys_allocator_pages_mark((void *)((edge - 70) * 4096 + 5), (size_t)200 * 4096, true);
    memsys_allocator_pages_mark((void *)((edge + 3) * 4096), (size_t)2 * 4096, false);
    for (uint64_t page = edge - 200; page < edge + 200; page++)
        assert_int_equal(is_allocator_page(page), page >= edge - 70 && page <= edge + 130 &&
                                                      page != edge + 3 && page != edge + 4);
}

static int link_out_of_order(void)
{
    memsys_graph graph = {0};
    add(&graph, 1000, 8, 1);
    add(&graph, 2000, 8, 2);
    memsys_graph_index(&graph);
    memsys_graph_link(&graph, 1, 0);
    close(STDERR_FILENO);
    memsys_graph_link(&graph, 0, 1);
    memsys_graph_free(&graph);
    return 0;
}

TEST(a_broken_invariant_aborts_where_assertions_are_on)
{
#ifdef NDEBUG
    assert_int_equal(run_forked(link_out_of_order), 0);
#else
    assert_int_equal(run_forked(link_out_of_order), 128 + SIGABRT);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_leads_to_the_block_that_holds_it),
        cmocka_unit_test(a_foreign_block_gives_way_to_a_judged_one),
        cmocka_unit_test(kinds_follow_from_what_leads_where),
        cmocka_unit_test(the_lowest_rank_leads_a_cycle_and_a_foreign_block_leads_nothing),
        cmocka_unit_test(allocator_pages_are_marked_to_the_page_across_leaves),
        cmocka_unit_test(a_broken_invariant_aborts_where_assertions_are_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
