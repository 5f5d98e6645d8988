/* What the constructors map is the difference between two lists of mappings. After them, the
 * library's own references to mmap and its relatives lead here; nobody else's are changed. */
#include "backends/mapping_hooks.h"

#include "base/dynamic.h"
#include "base/host.h"
#include "base/mappings.h"
#include "base/pages.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_MAPPINGS = 1 << 16, ROOM_FOR_LOADER = 60 << 10 };

typedef struct earlier_mappings {
    size_t count, next;
    memsys_range before[MOST_MAPPINGS];
} earlier_mappings;

static void *map(void *hint, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    void *pages = mmap(hint, size, protection, flags, descriptor, offset);
    if (pages != MAP_FAILED)
        memsys_allocator_pages_mark(pages, size, true);
    return pages;
}

static int unmap(void *pages, size_t size)
{
    memsys_allocator_pages_mark(pages, size, false);
    int result = munmap(pages, size);
    if (result != 0)
        memsys_allocator_pages_mark(pages, size, true);
    return result;
}

static void *remap(void *pages, size_t size, size_t new_size, int flags, void *place)
{
    memsys_allocator_pages_mark(pages, size, false);
    void *moved = mremap(pages, size, new_size, flags, place);
    if (moved == MAP_FAILED || (flags & MREMAP_DONTUNMAP))
        memsys_allocator_pages_mark(pages, size, true);
    if (moved != MAP_FAILED)
        memsys_allocator_pages_mark(moved, new_size, true);
    return moved;
}

static void *move_break(intptr_t change)
{
    char *earlier = sbrk(change);
    if (earlier != (char *)-1 && change > 0) {
        /* The start of the first page may be what the program took with sbrk. */
        size_t shared = -(uintptr_t)earlier % 4096;
        if ((size_t)change > shared)
            memsys_allocator_pages_mark(earlier + shared, (size_t)change - shared, true);
    } else if (earlier != (char *)-1 && change < 0) {
        memsys_allocator_pages_mark(earlier + change, (size_t)-change, false);
        memsys_allocator_pages_mark(earlier + change, (uintptr_t)(earlier + change) % 4096 != 0,
                                    true);
    }
    return earlier;
}

static uintptr_t stand_in_for(const char *name)
{
    return strcmp(name, "mmap") == 0 || strcmp(name, "mmap64") == 0 ? (uintptr_t)map
           : strcmp(name, "munmap") == 0                            ? (uintptr_t)unmap
           : strcmp(name, "mremap") == 0                            ? (uintptr_t)remap
           : strcmp(name, "sbrk") == 0                              ? (uintptr_t)move_break
                                                                    : 0;
}

static void note_before(const memsys_mapping *mapping, void *context)
{
    earlier_mappings *state = context;
    if (state->count < MOST_MAPPINGS)
        state->before[state->count++] = mapping->range;
    else
        memsys_allocator_pages_note_gap();
}

static void mark_if_new(const memsys_mapping *mapping, void *context)
{
    earlier_mappings *state = context;
    if (mapping->has_file || strcmp(mapping->name, "[stack]") == 0)
        return;
    uint64_t at = mapping->range.start;
    struct dl_find_object module;
    if (_dl_find_object((void *)at, &module) == 0) /* the zeroed data of a dependency */
        at = ((uintptr_t)module.dlfo_map_end + 4095) & -(uintptr_t)4096;
    while (at < mapping->range.end) {
        while (state->next < state->count && state->before[state->next].end <= at)
            state->next++;
        memsys_range old = state->next < state->count ? state->before[state->next]
                                                      : (memsys_range){UINT64_MAX, UINT64_MAX};
        uint64_t end = old.start < mapping->range.end ? old.start : mapping->range.end;
        if (at < end)
            memsys_allocator_pages_mark((void *)at, end - at, true);
        if (at < end && memsys_host.note_backend_pages)
            memsys_host.note_backend_pages((void *)at, end - at);
        at = old.end;
    }
}

static void follow(void *library, earlier_mappings *state)
{
    struct link_map *module;
    struct dl_find_object found;
    if (dlinfo(library, RTLD_DI_LINKMAP, &module) != 0 || _dl_find_object(module->l_ld, &found))
        return;
    /* A library that was there already has mapped what nobody saw, unless nothing has run yet. */
    for (size_t i = 0; i < state->count && !memsys_host.starts_first; i++)
        if (memsys_range_holds(state->before[i], (uintptr_t)module->l_ld))
            return;
    if (!memsys_dynamic_rebind(module, stand_in_for))
        memsys_allocator_pages_note_gap();
    memsys_allocator_pages_mark(found.dlfo_map_start,
                                (size_t)((char *)found.dlfo_map_end - (char *)found.dlfo_map_start),
                                true);
    if (!memsys_mappings_each(MEMSYS_OWN_MAPS, mark_if_new, state))
        memsys_allocator_pages_note_gap();
}

void *memsys_mapping_hooks_load(const char *file, int flags)
{
    if (!__atomic_load_n(&memsys_allocator_pages_follow_backends, __ATOMIC_RELAXED))
        return dlopen(file, flags);
    /* Without this room, the loader's own blocks would grow glibc's heap, which would pass for the
     * library's. */
    void *volatile room = malloc(ROOM_FOR_LOADER);
    free(room);
    earlier_mappings *state = memsys_pages_map(sizeof *state);
    bool can_tell = state && memsys_mappings_each(MEMSYS_OWN_MAPS, note_before, state);
    void *library = dlopen(file, flags);
    if (library && can_tell)
        follow(library, state);
    if (state)
        memsys_pages_unmap(state, sizeof *state);
    return library;
}
