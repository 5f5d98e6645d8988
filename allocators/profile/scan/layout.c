/* Which memory of a process can hold roots.
 *
 * A page that malloc has put a block on stays malloc's until the program maps it. libc maps modules
 * and stacks by calls that no hook sees, so those are looked up here. */
#include "profile/scan/target.h"

#include <link.h>
#include <string.h>

/* The file that `exec` shares with the shim. */
#define SHARED_SEGMENT "/memfd:memsys-"

enum { MOST_MODULES = 1 << 16, MOST_SEGMENTS = 32, MOST_BREAKS = 1 << 20 };

static void add_mapping(const memsys_mapping *mapping, void *context)
{
    memsys_target *target = context;
    bool is_kernels = strncmp(mapping->name, "[v", 2) == 0;
    if (!mapping->is_readable || (mapping->has_file && !mapping->is_writable) || is_kernels ||
        strncmp(mapping->name, SHARED_SEGMENT, strlen(SHARED_SEGMENT)) == 0)
        return;
    memsys_list_push(&target->memory, &mapping->range);
    if (mapping->is_shared)
        memsys_list_push(&target->shared, &mapping->range);
    if (strcmp(mapping->name, "[stack]") == 0)
        target->first_stack = mapping->range;
    if (strcmp(mapping->name, "[heap]") == 0) {
        target->break_heap.start = target->break_heap.start ?: mapping->range.start;
        target->break_heap.end = mapping->range.end;
    }
}

static void add_dead_tls(memsys_target *target, uint64_t thread_pointer, int64_t place, size_t size)
{
#ifdef __x86_64__
    place = -place;
#endif
    uint64_t start = thread_pointer + (uint64_t)place;
    if (thread_pointer)
        memsys_list_push(&target->dead, (&(memsys_range){start, start + size}));
}

/* What an allocator keeps for each thread is no more a root than its other data. The place is not
 * positive for storage that the loader allocates on first use, which malloc itself cannot have. */
static void leave_out_tls(memsys_target *target, uint64_t module, size_t size)
{
    int64_t place = 0;
    memsys_target_read(target, module + target->guide.tls_place_offset, &place, sizeof place);
    if (place <= 0)
        return;
    add_dead_tls(target, target->guide.first_thread_pointer, place, size);
    for (size_t i = 0; i < target->threads.count; i++)
        add_dead_tls(target, target->threads.items[i].thread_pointer, place, size);
}

static void add_module(memsys_target *target, uint64_t module, uint64_t base)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MOST_SEGMENTS];
    if (!memsys_target_read(target, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS ||
        !memsys_target_read(target, base + header.e_phoff, segments,
                            header.e_phnum * sizeof *segments))
        return;
    for (const ElfW(Phdr) *each = segments; each < segments + header.e_phnum; each++) {
        if (each->p_type == PT_TLS &&
            memsys_target_is_marked(target, &target->allocator_pages, base))
            leave_out_tls(target, module, each->p_memsz);
        if (each->p_type == PT_LOAD && (each->p_flags & PF_W) && target->guide.heap_pages)
            memsys_list_push(
                &target->programs,
                (&(memsys_range){base + each->p_vaddr, base + each->p_vaddr + each->p_memsz}));
    }
}

static void add_modules(memsys_target *target)
{
    struct link_map module;
    uint64_t at = target->guide.first_module;
    for (size_t i = 0;
         i < MOST_MODULES && at && memsys_target_read(target, at, &module, sizeof module); i++) {
        add_module(target, at, module.l_addr);
        at = (uintptr_t)module.l_next;
    }
}

static void add_breaks(memsys_target *target)
{
    memsys_range taken;
    for (size_t i = 0;
         i < target->guide.break_count && i < MOST_BREAKS &&
         memsys_target_read(target, target->guide.breaks + i * sizeof taken, &taken, sizeof taken);
         i++)
        memsys_list_push(&target->programs, &taken);
}

memsys_scan_outcome memsys_read_layout(memsys_target *target)
{
    char folder[32] = "/proc/self", path[48];
    if (!target->job->is_inside)
        snprintf(folder, sizeof folder, "/proc/%d", target->reader);
    snprintf(path, sizeof path, "%s/pagemap", folder);
    target->page_map = memsys_open_bare(path);
    snprintf(path, sizeof path, "%s/maps", folder);
    if (!memsys_mappings_each(path, add_mapping, target))
        return MEMSYS_SCAN_NO_PROC;
    memsys_find_dead_stacks(target);
    add_modules(target);
    if (target->guide.heap_pages) {
        add_breaks(target);
        memsys_list_append(&target->programs, target->shared.items, target->shared.count);
    }
    return memsys_ranges_tidy(&target->memory) && memsys_ranges_tidy(&target->dead) &&
                   memsys_ranges_tidy(&target->programs) && memsys_ranges_tidy(&target->shared)
               ? MEMSYS_SCAN_DONE
               : MEMSYS_SCAN_NO_MEMORY;
}

/* The first run of pages in the range that the map does not have. */
static memsys_range next_unmarked(memsys_target *target, memsys_page_bits *map, memsys_range range)
{
    uint64_t start = memsys_target_skip_pages(target, map, range, true);
    return (memsys_range){
        start, memsys_target_skip_pages(target, map, (memsys_range){start, range.end}, false)};
}

memsys_range memsys_next_root(memsys_target *target, memsys_range range)
{
    while (range.start < range.end) {
        memsys_range run = next_unmarked(target, &target->allocator_pages, range);
        memsys_range root = next_unmarked(target, &target->heap_pages, run);
        memsys_range known = memsys_ranges_next(&target->programs, run.start);
        if (known.start < root.start)
            root = (memsys_range){known.start > run.start ? known.start : run.start,
                                  known.end < run.end ? known.end : run.end};
        if (root.start < root.end)
            return root;
        range.start = run.end;
    }
    return (memsys_range){range.end, range.end};
}
