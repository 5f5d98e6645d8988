#include "preload/owners.h"

#include "preload/next.h"
#include "preload/shim.h"
#include "profile/capture/regions.h"

#include <errno.h>
#include <pthread.h>
#include <sys/shm.h>
#include <threads.h>

/* The linker's marks around the shim's code. */
extern const char __ehdr_start[], __etext[];

/* What is mapped before the process has a store of its own waits here. */
static memsys_region early[64];
static uint32_t early_count;
static __thread bool holds_lock __attribute__((tls_model("initial-exec")));

bool shim_owners_have_stacks(void)
{
    shim_route route = __atomic_load_n(&shim_dispatch.route, __ATOMIC_ACQUIRE);
    return route == SHIM_FAST || route == SHIM_WATCHED;
}

/* A backend's calls come by way of backends/mapping_hooks.c, or as the shim loads it. */
memsys_region_owner shim_owner_at(const void *caller)
{
    shim_route route = __atomic_load_n(&shim_dispatch.route, __ATOMIC_ACQUIRE);
    if (route == SHIM_ASIDE || !shim_takes_stacks())
        return MEMSYS_REGION_NOBODY;
    bool is_shim = (const char *)caller >= __ehdr_start && (const char *)caller < __etext;
    if (is_shim && shim.process->has_exited) /* nobody will ask, and its stack may be small */
        return MEMSYS_REGION_NOBODY;
    return is_shim || route == SHIM_STARTING ||
                   memsys_page_map_has(&memsys_allocator_pages, (uintptr_t)caller)
               ? MEMSYS_REGION_ALLOCATOR
               : MEMSYS_REGION_PROGRAM;
}

static void keep_for_later(memsys_region region)
{
    uint32_t index = __atomic_load_n(&early_count, __ATOMIC_RELAXED);
    if ((index || region.owner != MEMSYS_REGION_NOBODY) && index < sizeof early / sizeof *early &&
        __atomic_compare_exchange_n(&early_count, &index, index + 1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        early[index] = region;
}

/* The scanner maps pages while it has the other threads stopped, so only the program's own calls
 * wait for the lock. */
static memsys_region_owner set(const void *pages, size_t size, memsys_region region,
                               bool is_patient)
{
    uintptr_t page = (uintptr_t)getpagesize();
    region.start = (uintptr_t)pages & -page;
    region.end = size ? ((uintptr_t)pages + size + page - 1) & -page : region.start;
    region.time = __atomic_load_n(&shim.header->processes, __ATOMIC_RELAXED);
    memsys_store *store =
        shim_owners_have_stacks() ? __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE) : NULL;
    memsys_region_owner replaced = MEMSYS_REGION_NOBODY;
    if (!store)
        keep_for_later(region);
    if (!store || holds_lock)
        return replaced;
    holds_lock = true;
    if (memsys_regions_lock(store, is_patient)) {
        uint32_t count = early_count ? __atomic_exchange_n(&early_count, 0, __ATOMIC_RELAXED) : 0;
        for (uint32_t i = 0; i < count; i++)
            memsys_regions_set(store, early[i]);
        replaced = memsys_regions_set(store, region);
        memsys_regions_unlock(store);
    }
    holds_lock = false;
    return replaced;
}

void shim_owners_set(const void *pages, size_t size, memsys_region_owner owner,
                     memsys_store_ref stack)
{
    if (owner != MEMSYS_REGION_NOBODY && pages != MAP_FAILED)
        set(pages, size, (memsys_region){.owner = owner, stack},
            owner == MEMSYS_REGION_PROGRAM || owner == MEMSYS_REGION_THREAD);
}

/* The kernel refuses a start within a page. */
memsys_region_owner shim_owners_clear(const void *pages, size_t size, memsys_region_owner by)
{
    if (by == MEMSYS_REGION_NOBODY || (uintptr_t)pages % (uintptr_t)getpagesize())
        return by;
    return set(pages, size, (memsys_region){0}, by == MEMSYS_REGION_PROGRAM) ?: by;
}

/* A program that maps nothing would leave the shim's first regions waiting. */
__attribute__((constructor)) static void write_early_regions(void)
{
    shim_current_route();
    shim_owners_clear(NULL, 0, shim_owner_at(__ehdr_start));
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t usual;
    size_t size = 0;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ? attributes : &usual, &size);
    pthread_attr_destroy(&usual);
    return size;
}

/* A thread's id is the address of its descriptor, which lies in the last page of its stack. */
MEMSYS_ALWAYS_INLINE void note_thread(pthread_t thread, size_t size)
{
    uintptr_t end = (thread | ((uintptr_t)getpagesize() - 1)) + 1;
    if (end > size)
        shim_owners_note((void *)(end - size), size, MEMSYS_REGION_THREAD);
}

SHIM_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *argument)
{
    shim_current_route();
    if (shim_owner_at(NULL) != MEMSYS_REGION_PROGRAM)
        return shim_next.pthread_create(thread, attributes, run, argument);
    size_t size = stack_size_of(attributes);
    int result = shim_next.pthread_create(thread, attributes, run, argument);
    if (result == 0)
        note_thread(*thread, size);
    return result;
}

SHIM_EXPORT int thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
    shim_current_route();
    int result = shim_next.thrd_create(thread, run, argument);
    if (result == thrd_success && shim_owner_at(NULL) == MEMSYS_REGION_PROGRAM)
        note_thread(*thread, stack_size_of(NULL));
    return result;
}

/* A shared mapping has the owner of its first page, so its size need not be asked for. */
SHIM_EXPORT void *shmat(int id, const void *place, int flags)
{
    shim_current_route();
    void *pages = shim_next.shmat(id, place, flags);
    shim_owners_note(pages, 1, shim_owner_at(__builtin_return_address(0)));
    return pages;
}
