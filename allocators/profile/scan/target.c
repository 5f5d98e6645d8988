/* Reading a page that was never touched would make the kernel supply it, so the page map is asked
 * first. Where that may not be read, every page counts as touched. */
#include "profile/scan/target.h"

#include "base/allocator_pages.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

enum { PAGE = MEMSYS_TARGET_PAGE, PAGE_WORDS = PAGE / sizeof(uint64_t) };

static size_t read_some(const memsys_target *target, uint64_t address, void *copy, size_t size)
{
    long done = syscall(SYS_process_vm_readv, target->reader, &(struct iovec){copy, size}, 1L,
                        &(struct iovec){(void *)address, size}, 1L, 0L);
    return done > 0 ? (size_t)done : 0;
}

bool memsys_target_read(const memsys_target *target, uint64_t address, void *copy, size_t size)
{
    return read_some(target, address, copy, size) == size;
}

static bool is_touched(memsys_target *target, uint64_t address)
{
    if (target->page_map < 0)
        return true;
    uint64_t page = address >> __builtin_ctz((unsigned)getpagesize());
    uint64_t number = page / MEMSYS_PRESENCE_PAGES;
    if (target->presence_number != number + 1) {
        long size = syscall(SYS_pread64, target->page_map, target->presence,
                            sizeof target->presence, number * sizeof target->presence);
        size_t known = size > 0 ? (size_t)size : 0;
        memset((char *)target->presence + known, 0xff, sizeof target->presence - known);
        target->presence_number = number + 1;
    }
    return target->presence[page % MEMSYS_PRESENCE_PAGES] & PRESENT_OR_SWAPPED;
}

/* From the page that is wanted on, up to the first that cannot be had. */
static void fill_window(memsys_target *target, uint64_t start, size_t first)
{
    size_t end = first + 1;
    while (end < MEMSYS_WINDOW_PAGES && !(target->window_pages >> end & 1) &&
           is_touched(target, start + end * PAGE))
        end++;
    size_t size = read_some(target, start + first * PAGE, &target->window[first * PAGE_WORDS],
                            (end - first) * PAGE);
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

uint64_t memsys_target_word(memsys_target *target, uint64_t address)
{
    const uint64_t *page = memsys_target_page(target, address);
    return page ? page[address % PAGE / sizeof *page] : 0;
}

bool memsys_target_is_allocator_page(memsys_target *target, uint64_t address)
{
    uint64_t page = address >> MEMSYS_ALLOCATOR_PAGE_BITS;
    uint64_t number = page / 64 / MEMSYS_PAGE_MAP_WORDS;
    if (target->page_bits_number != number + 1) {
        uint64_t index = page / MEMSYS_PAGE_MAP_LEAF_PAGES;
        uint64_t leaves =
            target->guide.allocator_pages + offsetof(memsys_allocator_pages_map, leaves);
        uint64_t offset = number * sizeof target->page_bits % (MEMSYS_PAGE_MAP_LEAF_PAGES / 8);
        uint64_t leaf = 0;
        if (index >= MEMSYS_PAGE_MAP_LEAVES ||
            !memsys_target_read(target, leaves + index * sizeof leaf, &leaf, sizeof leaf) ||
            !leaf ||
            !memsys_target_read(target, leaf + offset, target->page_bits, sizeof target->page_bits))
            memset(target->page_bits, 0, sizeof target->page_bits);
        target->page_bits_number = number + 1;
    }
    return target->page_bits[page / 64 % MEMSYS_PAGE_MAP_WORDS] >> page % 64 & 1;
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
