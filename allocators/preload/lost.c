/* The shim's part in the scan for lost blocks: at the end of a process, and at a fork.
 *
 * A forked child has no records of the blocks that it inherits, and those can hold the only
 * pointers to its own. So it keeps its copy of the parent's extents. */
#include "base/pages.h"
#include "preload/next.h"
#include "preload/shim.h"
#include "profile/capture/modules.h"
#include "profile/scan/scan.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/prctl.h>

/* The shim's variables are full of old addresses, so they are no roots. Its private blocks are,
 * since the loader's are among them. */
void shim_lost_prepare(void)
{
    if (shim_sandbox_allows_scan())
        memsys_scan_raise_break(shim_next.brk);
    if (shim.settings.clears)
        shim_environment_prepare_go();
    struct dl_find_object own;
    _dl_find_object(&shim, &own);
    memsys_allocator_pages_mark(
        own.dlfo_map_start, (size_t)((char *)own.dlfo_map_end - (char *)own.dlfo_map_start), true);
    memsys_allocator_pages_mark(shim_private_memory, SHIM_PRIVATE_SIZE, false);
    memsys_scan_prepare();
    memsys_own_guide.first_thread_pointer = (uintptr_t)__builtin_thread_pointer();
    memsys_own_guide.side_stacks = shim_own_stacks();
}

void shim_lost_inherit(void)
{
    if (!shim.settings.leaks || memsys_is_sandboxed())
        return;
    const memsys_store *store = memsys_own_store;
    memsys_ancestor *parent = memsys_pages_map(sizeof *parent);
    if (!parent || (store && !memsys_own_extents)) {
        memsys_own_guide.obstacle = MEMSYS_SCAN_NO_MEMORY;
        return;
    }
    *parent = (memsys_ancestor){(uintptr_t)memsys_own_extents, 0, memsys_own_guide.ancestor};
    memsys_own_guide.ancestor = (uintptr_t)parent;
    if (!store)
        return;
    parent->count = __atomic_load_n(&store->used, __ATOMIC_RELAXED) / MEMSYS_STORE_UNIT;
    /* The store is all zeros if the parent has ended already, and a watch has given it back. */
    if (store->dropped_blocks || !parent->count)
        memsys_own_guide.obstacle = MEMSYS_SCAN_UNSEEN_BLOCKS;
    size_t used = segment_whole_units(parent->count * sizeof(memsys_extent));
    size_t mapped = store->size / MEMSYS_STORE_UNIT * sizeof(memsys_extent);
    if (used < mapped)
        memsys_pages_unmap((char *)memsys_own_extents + used, mapped - used);
}

/* A process that has changed its user, as a server does, lets nobody stop its threads until it is
 * dumpable again. LeakSanitizer does the same. */
static memsys_scan_outcome scan(const void *edge)
{
    memsys_scan_outcome outcome = memsys_scan_self(edge);
    int saved_errno = errno;
    if (outcome == MEMSYS_SCAN_UNTRACEABLE && prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) != 1 &&
        prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0) {
        outcome = memsys_scan_self(edge);
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    }
    errno = saved_errno;
    return outcome;
}

void shim_lost_scan(const void *edge)
{
    segment_process *own = shim.process;
    memsys_own_guide.is_ending = true;
    if (memsys_own_store)
        memsys_modules_note_closed(memsys_own_store);
    if (own->scan == MEMSYS_SCAN_DONE) /* by the harness, before it asked the process to end */
        return;
    own->scan = memsys_live_blocks() == 0    ? MEMSYS_SCAN_DONE
                : shim_sandbox_allows_scan() ? scan(edge)
                                             : MEMSYS_SCAN_SANDBOXED;
    if (own->scan != MEMSYS_SCAN_DONE) /* the follower will try */
        memsys_scan_note_exit(edge);
}
