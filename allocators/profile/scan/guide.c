#include "profile/scan/scan.h"

#include "backends/backend.h"
#include "base/allocator_pages.h"
#include "profile/capture/recorder.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>

memsys_scan_guide memsys_own_guide;

const char *memsys_scan_explain(unsigned outcome)
{
    static const char *const causes[MEMSYS_SCAN_OUTCOMES] = {
        [MEMSYS_SCAN_NOT_MADE] = "it was killed, or left by a bare system call where it could not "
                                 "be traced; let it call exit",
        [MEMSYS_SCAN_DONE] = "it was scanned",
        [MEMSYS_SCAN_SANDBOXED] = "it put itself in a seccomp sandbox; run it without",
        [MEMSYS_SCAN_NO_MEMORY] =
            "there was no memory for the scan; raise the limits (ulimit -v, -d)",
        [MEMSYS_SCAN_NO_HELPER] = "the scanner could not be started, or was killed; raise the "
                                  "limit on processes (ulimit -u)",
        [MEMSYS_SCAN_NO_PROC] = "it cannot see itself in /proc; mount that in its root directory "
                                "and PID namespace",
        [MEMSYS_SCAN_UNREADABLE] = "its memory may not be read; run it as the same user, and "
                                   "allow process_vm_readv",
        [MEMSYS_SCAN_UNTRACEABLE] = "ptrace may not stop its threads; run it without a debugger, "
                                    "allow ptrace, or join its threads first",
        [MEMSYS_SCAN_RESTLESS] = "one of its threads did not stop within 5 seconds; try again",
        [MEMSYS_SCAN_STRANGE_LIBC] = "its thread stacks cannot be found; link it dynamically with "
                                     "glibc 2.35 or later",
        [MEMSYS_SCAN_STRANGE_HEAP] = "the allocator's memory cannot be told from the program's; "
                                     "use another allocator, or open your own after "
                                     "memsys_track_start_lost",
        [MEMSYS_SCAN_UNSEEN_BLOCKS] = "some live blocks are not tracked, and may hold pointers; "
                                      "track from the first block on, and run a smaller job",
        [MEMSYS_SCAN_CUT_OFF] = "it ended while one of its threads was inside realloc; "
                                "join its threads first",
        [MEMSYS_SCAN_LOW_HEAP] = "its heap is below 4 GiB, where ordinary numbers look like "
                                 "pointers; link it with -pie, or give exec "
                                 "--allocator=jemalloc",
        [MEMSYS_SCAN_STRANGE_GO] = "it has goroutines, but Go's heap cannot be read; build it "
                                   "with a release of Go that docs/leaks.md names"};
    return causes[outcome < MEMSYS_SCAN_OUTCOMES ? outcome : MEMSYS_SCAN_NOT_MADE];
}

/* glibc describes these lists for debuggers. A field's description is its size, a count and its
 * offset. The list of cached stacks has none, but follows the other two. */
static bool find_stack_lists(memsys_scan_guide *guide)
{
    char *const *loader = dlsym(RTLD_DEFAULT, "__nptl_rtld_global");
    const uint32_t *used = dlsym(RTLD_DEFAULT, "_thread_db_rtld_global__dl_stack_used");
    const uint32_t *given = dlsym(RTLD_DEFAULT, "_thread_db_rtld_global__dl_stack_user");
    const uint32_t *link = dlsym(RTLD_DEFAULT, "_thread_db_pthread_list");
    const uint32_t *size = dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread");
    if (!loader || !used || !given || !link || !size)
        return false;
    guide->stack_lists[MEMSYS_STACKS_USED] = (uintptr_t)*loader + used[2];
    guide->stack_lists[MEMSYS_STACKS_GIVEN] = (uintptr_t)*loader + given[2];
    guide->stack_lists[MEMSYS_STACKS_CACHED] = (uintptr_t)*loader + given[2] + 2 * sizeof(void *);
    guide->link_offset = link[2];
    guide->descriptor_size = *size;
    return true;
}

static size_t bytes_in_malloc(void)
{
    struct mallinfo2 state = mallinfo2();
    return state.uordblks + state.hblkhd;
}

void memsys_scan_meet_backend(const memsys_backend *backend)
{
    enum { BEYOND_CACHES = 2048 };
    static const memsys_backend *known;
    if (__atomic_exchange_n(&known, backend, __ATOMIC_RELAXED) == backend)
        return;
    bool uses_malloc = backend == memsys_backend_system();
    size_t before = uses_malloc ? 0 : bytes_in_malloc();
    void *block = uses_malloc ? NULL : memsys_backend_alloc(backend, BEYOND_CACHES);
    if (block) {
        uses_malloc = bytes_in_malloc() >= before + BEYOND_CACHES;
        memsys_backend_free(backend, block);
    }
    memsys_own_guide.uses_malloc = uses_malloc;
}

void memsys_scan_prepare(void)
{
    memsys_scan_guide *guide = &memsys_own_guide;
    __atomic_store_n(&memsys_allocator_pages_follow_backends, true, __ATOMIC_RELAXED);
    guide->obstacle = 0;
    guide->allocator_pages = (uintptr_t)&memsys_allocator_pages;
    guide->moving_offset =
        (uintptr_t)&memsys_recorder_moving - (uintptr_t)__builtin_thread_pointer();
    void *const *stack_end = dlsym(RTLD_DEFAULT, "__libc_stack_end");
    const uint32_t *tls_place = dlsym(RTLD_DEFAULT, "_thread_db_link_map_l_tls_offset");
    struct dl_find_object libc;
    if (!stack_end || !tls_place || !find_stack_lists(guide) ||
        _dl_find_object((void *)gnu_get_libc_version(), &libc) != 0) {
        guide->obstacle = MEMSYS_SCAN_STRANGE_LIBC;
        return;
    }
    const struct link_map *first = libc.dlfo_link_map;
    while (first->l_prev)
        first = first->l_prev;
    guide->first_module = (uintptr_t)first;
    guide->tls_place_offset = tls_place[2];
    guide->first_stack_end = (uintptr_t)*stack_end;
    guide->libc = (memsys_range){(uintptr_t)libc.dlfo_map_start, (uintptr_t)libc.dlfo_map_end};
}
