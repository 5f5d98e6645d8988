/* Reading a page that was never touched would make the kernel supply it, so the page map is asked
 * first. Where that may not be read, every page counts as touched. */
#include "profile/scan/target.h"

#include "base/allocator_pages.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PRESENT (UINT64_C(1) << 63)
#define SWAPPED (UINT64_C(1) << 62)
#define OF_A_FILE (UINT64_C(1) << 61)
#define EXCLUSIVE (UINT64_C(1) << 56)

enum { PAGE = MEMSYS_TARGET_PAGE, PAGE_WORDS = PAGE / sizeof(uint64_t) };
/* Of a shared mapping. Reading a hole in one fills it. */
enum { MOST_READ_BLINDLY = 64 << 20 };

static size_t read_some(pid_t id, uint64_t address, void *copy, size_t size)
{
    long done = syscall(SYS_process_vm_readv, id, &(struct iovec){copy, size}, 1L,
                        &(struct iovec){(void *)address, size}, 1L, 0L);
    return done > 0 ? (size_t)done : 0;
}

bool memsys_thread_read(pid_t id, uint64_t address, void *copy, size_t size)
{
    return read_some(id, address, copy, size) == size;
}

bool memsys_target_read(const memsys_target *target, uint64_t address, void *copy, size_t size)
{
    return memsys_thread_read(target->reader, address, copy, size);
}

/* Every bit is set if it cannot be read. */
static uint64_t page_state(memsys_target *target, uint64_t address)
{
    if (target->page_map < 0)
        return UINT64_MAX;
    uint64_t page = address >> __builtin_ctz((unsigned)getpagesize());
    uint64_t number = page / MEMSYS_PRESENCE_PAGES;
    if (target->presence_number != number + 1) {
        long size = syscall(SYS_pread64, target->page_map, target->presence,
                            sizeof target->presence, number * sizeof target->presence);
        size_t known = size > 0 ? (size_t)size : 0;
        memset((char *)target->presence + known, 0xff, sizeof target->presence - known);
        target->presence_number = number + 1;
    }
    return target->presence[page % MEMSYS_PRESENCE_PAGES];
}

bool memsys_target_is_unshared(memsys_target *target, uint64_t address)
{
    return page_state(target, address) & (EXCLUSIVE | SWAPPED | OF_A_FILE);
}

/* mincore knows which pages the mapping's file has in memory, but only of the caller's own. */
static bool may_have_contents(memsys_target *target, uint64_t address)
{
    memsys_range mapping = memsys_ranges_next(&target->shared, address);
    if (!memsys_range_holds(mapping, address))
        return false;
    if (mapping.end - mapping.start <= MOST_READ_BLINDLY)
        return true;
    if (!target->job->is_inside)
        return false;
    uint64_t page = (unsigned)getpagesize(), reach = sizeof target->in_core * page;
    uint64_t start = mapping.start + (address - mapping.start) / reach * reach;
    uint64_t size = mapping.end - start < reach ? mapping.end - start : reach;
    if (target->in_core_start != start && syscall(SYS_mincore, start, size, target->in_core) != 0)
        memset(target->in_core, 0, sizeof target->in_core);
    target->in_core_start = start;
    return target->in_core[(address - start) / page] & 1;
}

static bool is_touched(memsys_target *target, uint64_t address)
{
    return target->reads_absent ? may_have_contents(target, address)
                                : page_state(target, address) & (PRESENT | SWAPPED);
}

/* From the page that is wanted on, up to the first that cannot be had. */
static void fill_window(memsys_target *target, uint64_t start, size_t first)
{
    size_t end = first + 1;
    while (end < MEMSYS_WINDOW_PAGES && !(target->window_pages >> end & 1) &&
           is_touched(target, start + end * PAGE))
        end++;
    size_t size = read_some(target->reader, start + first * PAGE,
                            &target->window[first * PAGE_WORDS], (end - first) * PAGE);
    for (size_t page = first; page < end && page < first + size / PAGE; page++)
        target->window_pages |= UINT64_C(1) << page;
}

const uint64_t *memsys_target_page(memsys_target *target, uint64_t address)
{
    uint64_t number = address / sizeof target->window;
    size_t page = address % sizeof target->window / PAGE;
    if (target->window_number != number + 1) {
        target->window_number = number + 1;
        target->window_pages = 0;
    }
    if (!(target->window_pages >> page & 1) && is_touched(target, address))
        fill_window(target, number * sizeof target->window, page);
    return target->window_pages >> page & 1 ? &target->window[page * PAGE_WORDS] : NULL;
}

void memsys_target_forget(memsys_target *target)
{
    target->window_number = target->allocator_pages.number = target->heap_pages.number = 0;
}

/* The bits of the 64 pages among which this one is. */
static uint64_t bits_around(memsys_target *target, memsys_page_bits *map, uint64_t page)
{
    uint64_t number = page / 64 / MEMSYS_PAGE_MAP_WORDS;
    if (map->address && map->number != number + 1) {
        uint64_t index = page / MEMSYS_PAGE_MAP_LEAF_PAGES;
        uint64_t leaves = map->address + offsetof(memsys_page_map, leaves);
        uint64_t offset = number * sizeof map->words % (MEMSYS_PAGE_MAP_LEAF_PAGES / 8);
        uint64_t leaf = 0;
        if (index >= MEMSYS_PAGE_MAP_LEAVES ||
            !memsys_target_read(target, leaves + index * sizeof leaf, &leaf, sizeof leaf) ||
            !leaf || !memsys_target_read(target, leaf + offset, map->words, sizeof map->words))
            memset(map->words, 0, sizeof map->words);
        map->number = number + 1;
    }
    return map->words[page / 64 % MEMSYS_PAGE_MAP_WORDS];
}

uint64_t memsys_target_skip_pages(memsys_target *target, memsys_page_bits *map, memsys_range range,
                                  bool is_marked)
{
    for (uint64_t at = range.start; at < range.end;) {
        uint64_t page = at >> MEMSYS_ALLOCATOR_PAGE_BITS;
        uint64_t bits = bits_around(target, map, page);
        uint64_t others = (is_marked ? ~bits : bits) >> page % 64;
        if (others & 1)
            return at;
        at = (others ? page + (unsigned)__builtin_ctzll(others) : (page | 63) + 1)
             << MEMSYS_ALLOCATOR_PAGE_BITS;
    }
    return range.end;
}

bool memsys_ranges_tidy(memsys_ranges *ranges)
{
    if (ranges->failed || !memsys_list_sort(ranges))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        memsys_range range = ranges->items[i];
        memsys_range *last = count ? &ranges->items[count - 1] : NULL;
        if (last && range.start <= last->end)
            last->end = range.end > last->end ? range.end : last->end;
        else if (range.start < range.end)
            ranges->items[count++] = range;
    }
    ranges->count = count;
    return true;
}

memsys_range memsys_ranges_next(const memsys_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ranges->count ? ranges->items[low] : (memsys_range){UINT64_MAX, UINT64_MAX};
}
