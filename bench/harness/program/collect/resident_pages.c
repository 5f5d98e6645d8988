#include "program/collect/resident_pages.h"

#include "base/problem.h"
#include "base/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

/* Of an entry in /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)
enum { ENTRIES_AT_ONCE = 4096 };
/* An arena of glibc keeps its state near its start. */
enum { ARENA_STATE_WITHIN = 256 };

typedef struct known_mapping {
    memory_mapping figures; /* without its name */
    resident_part part;     /* as far as the kernel tells */
    bool may_hold_blocks;
} known_mapping;

/* Pages in a row that the page map calls present. */
typedef struct present_run {
    uint64_t start, end;
    size_t area;
    bool is_exclusive;
} present_run;

typedef MEMSYS_LIST(memsys_region) region_list;

typedef struct reading {
    const page_sources *sources;
    resident_pages *pages;
    MEMSYS_LIST(known_mapping) mappings;
    uint64_t data_end;       /* of the latest mapping, if a module's zeroed data can follow it */
    resident_part data_part; /* of that data */
    bool has_shim;
    region_list regions[1 + MOST_ANCESTORS]; /* by address */
    size_t next_region[1 + MOST_ANCESTORS];
    int page_map;
    MEMSYS_LIST(present_run) present; /* of the mapping in hand */
    bool has_failed;
} reading;

/* Only the file system tells shared memory from a file on disk, and the file itself may be gone.
 * The kernel's own objects, such as /memfd:name and /SYSV0, have names in the root. */
static bool is_shared_memory(const memory_mapping *mapping)
{
    if (!mapping->is_shared || !mapping->is_file)
        return mapping->is_shared;
    int length = (int)(strrchr(mapping->name, '/') - mapping->name);
    if (text_after(mapping->name, "/dev/") || text_after(mapping->name, "/memfd:") ||
        (!length && strstr(mapping->name, " (deleted)")))
        return true;
    char folder[PATH_MAX];
    struct statfs system;
    snprintf(folder, sizeof folder, "%.*s/", length, mapping->name);
    return statfs(folder, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC);
}

/* It matters only for an arena without a live block. Newer releases of glibc do not map them
 * unreserved, but in all of them the first word points to the state. */
static bool is_arena(pid_t pid, const memory_mapping *mapping)
{
    uintptr_t state = 0;
    if (mapping->start % MEMORY_ARENA_ALIGNMENT || !mapping->resident)
        return false;
    process_vm_readv(pid, &(struct iovec){&state, sizeof state}, 1,
                     &(struct iovec){(void *)mapping->start, sizeof state}, 1, 0);
    return mapping->is_unreserved || (state > MEMORY_ARENA_ALIGNMENT &&
                                      (state - 1) % MEMORY_ARENA_ALIGNMENT < ARENA_STATE_WITHIN);
}

static resident_part part_by_kernel(const reading *from, const memory_mapping *mapping,
                                    bool is_private)
{
    const char *name = mapping->name;
    if (strstr(name, from->sources->segment) || strstr(name, "/libmemsys-preload.so"))
        return RESIDENT_MEMSYS;
    if (!is_private)
        return is_shared_memory(mapping) ? RESIDENT_SHARED : RESIDENT_FILES;
    if (text_equal(name, "[heap]") || is_arena(from->sources->pid, mapping))
        return RESIDENT_RETAINED;
    if (mapping->is_stack)
        return RESIDENT_STACKS;
    return mapping->start == from->data_end ? from->data_part : RESIDENT_OTHER;
}

static void add_mapping(const memory_mapping *mapping, void *context)
{
    reading *from = context;
    bool is_private = !mapping->is_shared && !text_after(mapping->name, "[v") &&
                      (!mapping->is_file || text_after(mapping->name, "/anon_hugepage"));
    known_mapping known = {*mapping, part_by_kernel(from, mapping, is_private), is_private};
    known.figures.name = NULL;
    from->has_shim |= known.part == RESIDENT_MEMSYS;
    /* A module's last mapping of its file is the data that it writes to. */
    from->data_end = mapping->is_file && !is_private && mapping->anonymous ? mapping->end : 0;
    from->data_part = known.part;
    if (mapping->resident)
        require_memory(memsys_list_push(&from->mappings, &known));
}

static int lowest_first(const void *one, const void *other)
{
    return ORDER(((const memsys_region *)one)->start, ((const memsys_region *)other)->start);
}

/* The store may be damaged. In a sound one the list runs downwards. */
static void copy_regions(region_list *regions, const memsys_snapshot_source *source,
                         uint32_t latest)
{
    const memsys_store *store = source->store;
    if (!store || store->regions.is_abandoned)
        return;
    uint64_t within_page = (uint64_t)getpagesize() - 1;
    const memsys_stored_region *stored;
    for (memsys_store_ref ref = __atomic_load_n(&store->regions.newest, __ATOMIC_ACQUIRE);
         (stored = memsys_snapshot_item(source, ref, sizeof *stored));
         ref = stored->older < ref ? stored->older : 0) {
        memsys_region region = *(const volatile memsys_region *)&stored->region;
        if (region.owner && region.owner <= MEMSYS_REGION_MEMSYS && region.time <= latest &&
            region.start < region.end && !((region.start | region.end) & within_page))
            require_memory(memsys_list_push(regions, &region));
    }
    if (regions->count)
        qsort(regions->items, regions->count, sizeof *regions->items, lowest_first);
}

/* The region that holds the address, from the nearest generation that has one; or NULL. It lowers
 * *end to where that may change. The addresses must come in order. */
static const memsys_region *region_at(reading *from, uint64_t address, uint64_t *end,
                                      uint8_t *generation)
{
    for (*generation = 0; *generation < from->sources->count; ++*generation) {
        const region_list *regions = &from->regions[*generation];
        size_t *next = &from->next_region[*generation];
        while (*next < regions->count && regions->items[*next].end <= address)
            ++*next;
        if (*next == regions->count)
            continue;
        const memsys_region *region = &regions->items[*next];
        *end = MIN(*end, region->start <= address ? region->end : region->start);
        if (region->start <= address)
            return region;
    }
    return NULL;
}

static void add_present(reading *from, uint64_t start, uint64_t end, bool is_exclusive)
{
    present_run run = {start, end, from->pages->areas.count - 1, is_exclusive};
    present_run *last = from->present.count ? &from->present.items[from->present.count - 1] : NULL;
    if (last && last->end == start && last->area == run.area && last->is_exclusive == is_exclusive)
        last->end = end;
    else
        require_memory(memsys_list_push(&from->present, &run));
}

static void find_runs(reading *from, const memory_mapping *mapping, uint64_t start, uint64_t end)
{
    uint64_t entries[ENTRIES_AT_ONCE], page = (uint64_t)getpagesize();
    if ((uint64_t)mapping->resident == mapping->end - mapping->start) {
        add_present(from, start, end, true);
        return;
    }
    while (start < end && !from->has_failed) {
        size_t count = MIN((end - start) / page, ENTRIES_AT_ONCE);
        from->has_failed =
            pread(from->page_map, entries, count * sizeof *entries,
                  (off_t)(start / page * sizeof *entries)) != (ssize_t)(count * sizeof *entries);
        for (size_t i = 0; i < count && !from->has_failed; i++, start += page)
            if (entries[i] & PAGE_IS_PRESENT)
                add_present(from, start, start + page, (entries[i] & PAGE_IS_EXCLUSIVE) != 0);
    }
}

static page_area area_of(const known_mapping *mapping, const memsys_region *region,
                         uint8_t generation)
{
    static const resident_part parts[] = {[MEMSYS_REGION_PROGRAM] = RESIDENT_MAPPED,
                                          [MEMSYS_REGION_THREAD] = RESIDENT_STACKS,
                                          [MEMSYS_REGION_ALLOCATOR] = RESIDENT_RETAINED,
                                          [MEMSYS_REGION_MEMSYS] = RESIDENT_MEMSYS};
    bool is_thread = region && region->owner == MEMSYS_REGION_THREAD;
    if (!region || (is_thread && mapping->part == RESIDENT_RETAINED))
        return (page_area){mapping->part, .is_inherited = mapping->part != RESIDENT_STACKS,
                           .is_guess =
                               mapping->part == RESIDENT_OTHER || mapping->part == RESIDENT_STACKS};
    return (page_area){parts[region->owner], region->stack, generation, is_thread,
                       .is_inherited = region->owner == MEMSYS_REGION_ALLOCATOR};
}

static void add_area(reading *from, page_area area)
{
    require_memory(memsys_list_push(&from->pages->areas, &area));
}

/* The kernel joins mappings that lie side by side, whoever made them. */
static void cut_at_regions(reading *from, const known_mapping *mapping)
{
    for (uint64_t start = mapping->figures.start, end; start < mapping->figures.end; start = end) {
        uint8_t generation;
        end = mapping->figures.end;
        const memsys_region *region = region_at(from, start, &end, &generation);
        add_area(from, area_of(mapping, region, generation));
        find_runs(from, &mapping->figures, start, end);
    }
}

/* Memory that was only read is the kernel's page of zeros, which is present and yet not resident.
 * It looks like a page that is shared since a fork, so only so many of those count as RSS has room
 * for. Each page is looked at once, since a fork or a child's end changes the answer. */
static void cut_private(reading *from, const known_mapping *mapping)
{
    resident_pages *pages = from->pages;
    from->present.count = 0;
    cut_at_regions(from, mapping);
    const present_run *present = from->present.items;
    uint64_t room = (uint64_t)mapping->figures.resident;
    for (size_t i = 0; i < from->present.count; i++)
        room -= present[i].is_exclusive ? MIN(present[i].end - present[i].start, room) : 0;
    for (size_t i = 0; i < from->present.count; i++) {
        uint64_t bytes = present[i].end - present[i].start;
        if (!present[i].is_exclusive) {
            bytes = MIN(bytes, room);
            room -= bytes;
        }
        page_run run = {present[i].start, present[i].start + bytes, present[i].area,
                        pages->page_count};
        require_memory(!bytes || memsys_list_push(&pages->runs, &run));
        pages->page_count += bytes / (uint64_t)getpagesize();
    }
}

/* The pages that the program has written in a private mapping of a file are its own copies. */
static void add_whole(reading *from, const known_mapping *mapping)
{
    page_area area = {mapping->part, .bytes = mapping->figures.resident};
    const memsys_region *region =
        region_at(from, mapping->figures.start, &(uint64_t){0}, &area.generation);
    if (region && region->owner == MEMSYS_REGION_PROGRAM && area.part != RESIDENT_MEMSYS) {
        area.stack = region->stack;
        area.bytes -= mapping->figures.anonymous;
        add_area(from, (page_area){RESIDENT_MAPPED, area.stack, area.generation,
                                   .bytes = mapping->figures.anonymous});
    }
    add_area(from, area);
}

/* Our own tables are large and sparse, and to read their pages would be most of a small split. */
static bool is_all_ours(reading from, const known_mapping *mapping)
{
    for (uint64_t start = mapping->figures.start, end; start < mapping->figures.end; start = end) {
        end = mapping->figures.end;
        if (area_of(mapping, region_at(&from, start, &end, &(uint8_t){0}), 0).part !=
            RESIDENT_MEMSYS)
            return false;
    }
    return true;
}

static void add_areas(reading *from, const known_mapping *mapping)
{
    if (!mapping->may_hold_blocks)
        add_whole(from, mapping);
    else if (is_all_ours(*from, mapping))
        add_area(from, (page_area){RESIDENT_MEMSYS, .bytes = mapping->figures.resident});
    else
        cut_private(from, mapping);
}

static bool read_mappings(reading *from)
{
    char path[sizeof from->pages->memory.folder + sizeof "/pagemap"];
    snprintf(path, sizeof path, "%s/pagemap", from->pages->memory.folder);
    if ((from->page_map = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    for (size_t i = 0; i < from->sources->count; i++)
        copy_regions(&from->regions[i], &from->sources->stores[i], from->sources->latest_times[i]);
    for (size_t i = 0; i < from->mappings.count; i++)
        add_areas(from, &from->mappings.items[i]);
    for (size_t i = 0; i < from->sources->count; i++)
        memsys_list_free(&from->regions[i]);
    memsys_list_free(&from->present);
    close(from->page_map);
    return !from->has_failed;
}

static void read_quarantine(resident_pages *pages, const page_sources *sources)
{
    enum { MOST_PLACES = 1 << 20 }; /* a faulty program can write any size there */
    memsys_range rings = sources->quarantine;
    size_t count = MIN((rings.end - rings.start) / sizeof(memsys_quarantined), MOST_PLACES);
    size_t size = count * sizeof(memsys_quarantined);
    if (count && memsys_list_append(&pages->quarantined, NULL, count))
        process_vm_readv(sources->pid, &(struct iovec){pages->quarantined.items, size}, 1,
                         &(struct iovec){(void *)rings.start, size}, 1, 0);
}

bool resident_pages_read(resident_pages *pages, const page_sources *sources)
{
    reading from = {sources, .pages = pages};
    process_memory *memory = &pages->memory;
    /* Without the shim it has become another program, of which the records say nothing. */
    bool is_read =
        memory_visit(sources->pid, MEMORY_AMOUNTS, add_mapping, &from, memory) == MEMORY_READ &&
        from.has_shim && read_mappings(&from);
    memsys_list_free(&from.mappings);
    if (is_read) {
        read_quarantine(pages, sources);
        return true;
    }
    pages->areas.count = pages->runs.count = pages->page_count = 0;
    if (memory_read(sources->pid, memory) != MEMORY_READ)
        return false;
    add_area(&from, (page_area){RESIDENT_FILES, .bytes = memory->files});
    add_area(&from, (page_area){RESIDENT_OTHER, .bytes = memory->resident - memory->files});
    return true;
}

void resident_pages_free(resident_pages *pages)
{
    memsys_list_free(&pages->areas);
    memsys_list_free(&pages->runs);
    memsys_list_free(&pages->quarantined);
}
