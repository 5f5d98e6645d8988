/* The split of invented pages, for a process that has no store. */
// test_tags=one-thread
#include "program/collect/resident_split.h"
#include "support/unit.h"

#include <math.h>
#include <unistd.h>

enum { START = 1 << 20, HEAP_PAGES = 4 };

/* Splits a heap with one small block in quarantine, as if the process had so many pages in all. */
static resident_split split_heap(size_t page_count)
{
    resident_pages pages = {.page_count = page_count};
    page_run heap = {.start = START, .end = START + HEAP_PAGES * (uint64_t)getpagesize()};
    assert_true(memsys_list_push(&pages.areas, &(page_area){.part = RESIDENT_RETAINED}));
    assert_true(memsys_list_push(&pages.runs, &heap));
    assert_true(memsys_list_push(&pages.quarantined, (&(memsys_quarantined){(void *)START, 24})));
    resident_split split = {0};
    resident_split_pages(&split, &pages, &(page_sources){.count = 1}, false, NULL, NULL);
    resident_pages_free(&pages);
    return split;
}

static void a_page_that_only_the_quarantine_pins_is_ours(void **state)
{
    (void)state;
    resident_split split = split_heap(HEAP_PAGES);
    assert_int_equal((int)split.parts[RESIDENT_MEMSYS], getpagesize());
    assert_int_equal((int)split.parts[RESIDENT_RETAINED], (HEAP_PAGES - 1) * getpagesize());
    assert_int_equal((int)(split.parts[RESIDENT_LIVE] + split.parts[RESIDENT_PINNED]), 0);
}

static void without_room_for_its_pages_the_heap_is_one_part(void **state)
{
    (void)state;
    resident_split split = split_heap((size_t)1 << 56);
    assert_int_equal((int)split.parts[RESIDENT_HEAP], HEAP_PAGES * getpagesize());
    assert_true(isnan(split.parts[RESIDENT_LIVE]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_that_only_the_quarantine_pins_is_ours),
        cmocka_unit_test(without_room_for_its_pages_the_heap_is_one_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
