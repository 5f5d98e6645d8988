/* The shim's part in the scan for lost blocks: at the end of a process, and at a fork.
 *
 * A forked child has no records of the blocks that it inherits, and those can hold the only
 * pointers to its own. In glibc's heap the scan finds them by itself. For any other allocator, the
 * parent lists its blocks just before the fork. */
#include "preload/shim.h"
#include "profile/analyse/snapshot.h"
#include "profile/scan/scan.h"

#include <errno.h>
#include <sys/prctl.h>

typedef MEMSYS_LIST(memsys_range) block_list;

static block_list inherited;
/* In pages of its own, since threads can fork at the same time and TLS comes out of their stacks.
 */
static __thread block_list *blocks_for_child __attribute__((tls_model("initial-exec")));

static bool needs_list(void)
{
    return shim.backend && shim.settings.scans && shim.backend != memsys_backend_system();
}

static void add_block(const memsys_stored_block *block, void *context)
{
    uint64_t start = block->allocation.address;
    memsys_range range = {start, start + block->allocation.size + block->allocation.slack};
    memsys_list_push((block_list *)context, &range);
}

static void list_blocks(void)
{
    shim_current_route();
    int saved_errno = errno;
    if (needs_list() && !memsys_is_sandboxed() &&
        (blocks_for_child = memsys_pages_map(sizeof *blocks_for_child))) {
        const memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
        memsys_list_append(blocks_for_child, inherited.items, inherited.count);
        if (store)
            memsys_snapshot_each_block(
                &(memsys_snapshot_source){.store = store, .store_size = store->size}, add_block,
                blocks_for_child);
    }
    errno = saved_errno;
}

static void drop_list(void)
{
    if (!blocks_for_child)
        return;
    memsys_list_free(blocks_for_child);
    memsys_pages_unmap(blocks_for_child, sizeof *blocks_for_child);
    blocks_for_child = NULL;
}

void shim_lost_prepare(void)
{
    memsys_scan_prepare();
    memsys_own_guide.side_stacks = shim_own_stacks();
    pthread_atfork(list_blocks, drop_list, NULL);
}

void shim_lost_inherit(void)
{
    if (!needs_list())
        return;
    if (!blocks_for_child || blocks_for_child->failed) {
        memsys_own_guide.obstacle =
            blocks_for_child ? MEMSYS_SCAN_NO_MEMORY : MEMSYS_SCAN_BARE_FORK;
    } else {
        block_list earlier = inherited;
        inherited = *blocks_for_child;
        *blocks_for_child = earlier;
        memsys_own_guide.inherited = (uintptr_t)inherited.items;
        memsys_own_guide.inherited_count = inherited.count;
    }
    drop_list();
}

/* A process that has changed its user, as a server does, lets nobody stop its threads until it is
 * dumpable again. LeakSanitizer does the same. */
static memsys_scan_outcome scan(const void *edge, unsigned frames_beyond)
{
    memsys_scan_outcome outcome = memsys_scan_self(edge, frames_beyond);
    int saved_errno = errno;
    if (outcome == MEMSYS_SCAN_UNTRACEABLE && prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) != 1 &&
        prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0) {
        outcome = memsys_scan_self(edge, frames_beyond);
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    }
    errno = saved_errno;
    return outcome;
}

void shim_lost_scan(const void *edge, unsigned frames_beyond)
{
    segment_process *own = shim.process;
    if (own->scan == MEMSYS_SCAN_DONE) /* by the harness, before it asked the process to end */
        return;
    own->scan = memsys_live_blocks() == 0    ? MEMSYS_SCAN_DONE
                : shim_sandbox_allows_scan() ? scan(edge, frames_beyond)
                                             : MEMSYS_SCAN_SANDBOXED;
}
