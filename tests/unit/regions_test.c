/* The table of who mapped what, against a plain array of pages. */
#include "profile/capture/regions.h"
#include "support/unit.h"

#include <stdlib.h>

enum { PAGES = 300, CHANGES = 20000, ROOM = 64 << 10 };

static memsys_store *new_store(size_t room)
{
    size_t used = (sizeof(memsys_store) + 127) / 128 * 128;
    memsys_store *store = memset(aligned_alloc(128, used + room), 0, used + room);
    store->used = used;
    store->size = used + room;
    return store;
}

static void assert_reads_as(memsys_store *store, const memsys_store_ref *stacks)
{
    memsys_store_ref found[PAGES] = {0};
    for (memsys_store_ref ref = store->regions.newest; ref;) {
        const memsys_stored_region *each = memsys_store_at(store, ref);
        for (uint64_t page = each->region.start; each->region.owner && page < each->region.end;
             page++) {
            assert_int_equal(found[page], 0);
            found[page] = each->region.stack;
        }
        ref = each->older;
    }
    assert_memory_equal(found, stacks, sizeof found);
}

TEST(each_page_has_its_latest_owner_in_room_that_does_not_grow_with_the_changes)
{
    memsys_store *store = new_store(ROOM);
    memsys_store_ref stacks[PAGES] = {0};
    unsigned short seed[3] = {1, 2, 3};
    for (memsys_store_ref change = 1; change <= CHANGES; change++) {
        uint64_t start = (uint64_t)nrand48(seed) % PAGES;
        uint64_t end = start + (uint64_t)nrand48(seed) % (change % 50 ? 6 : PAGES);
        end = end < PAGES ? end : PAGES;
        bool maps = nrand48(seed) % 3, was_mapped = false;
        for (uint64_t page = start; page < end; page++) {
            was_mapped |= stacks[page] != 0;
            stacks[page] = maps ? change : 0;
        }
        memsys_region region = {start, end, maps ? MEMSYS_REGION_PROGRAM : MEMSYS_REGION_NOBODY,
                                .stack = change};
        assert_int_equal(memsys_regions_set(store, region) == MEMSYS_REGION_PROGRAM, was_mapped);
        assert_reads_as(store, stacks);
    }
    assert_false(store->regions.is_abandoned);
    free(store);
}

TEST(a_held_table_is_not_waited_for_without_patience_and_a_full_one_is_abandoned)
{
    memsys_store *store = new_store(128);
    assert_true(memsys_regions_lock(store, false));
    assert_false(memsys_regions_lock(store, false));
    for (uint64_t page = 0; page < 3; page++) {
        assert_false(store->regions.is_abandoned);
        memsys_regions_set(store, (memsys_region){page, page + 1, .owner = MEMSYS_REGION_PROGRAM});
    }
    memsys_regions_unlock(store);
    assert_true(store->regions.is_abandoned);
    assert_false(memsys_regions_lock(store, true));
    free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            each_page_has_its_latest_owner_in_room_that_does_not_grow_with_the_changes),
        cmocka_unit_test(
            a_held_table_is_not_waited_for_without_patience_and_a_full_one_is_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
