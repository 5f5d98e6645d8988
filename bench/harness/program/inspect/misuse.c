/* From the misuse that each process has noted to one list, with its stacks in a profile. */
#include "program/inspect/inspect.h"

#include <errno.h>
#include <sys/mman.h>

static void add_findings(const shim_session *session, const shim_process *process,
                         const segment_process *slot, shim_misuses *all)
{
    const void *store = session_map_store(session, slot, PROT_READ);
    if (store == MAP_FAILED)
        give_up("cannot read the stacks: %s; raise the limit (ulimit -v)", strerror(errno));
    static segment_misuse noted[SEGMENT_MAX_MISUSE];
    session_read(session, segment_slot_offset(process->slot) + offsetof(segment_process, misuse),
                 noted, sizeof noted);
    memsys_store_ref stacks[(SEGMENT_MAX_MISUSE + 1) * SHIM_MISUSE_STACKS] = {0};
    size_t count = 0;
    for (const segment_misuse *each = noted; each < noted + SEGMENT_MAX_MISUSE; each++) {
        if (each->count <= 0)
            continue;
        ARENA_APPEND(all->items, all->count,
                     (shim_misuse){process, each->kind % SEGMENT_MISUSE_KINDS, each->count,
                                   arena_format("%.*s", (int)sizeof each->detail, each->detail)});
        stacks[count++] = each->stack;
        stacks[count++] = each->allocated;
        stacks[count++] = each->freed;
    }
    if (slot->unlisted_misuse > 0) {
        ARENA_APPEND(all->items, all->count,
                     (shim_misuse){process, SEGMENT_OTHER_MISUSE, slot->unlisted_misuse,
                                   arena_format("only the first %d places in a process are listed",
                                                SEGMENT_MAX_MISUSE)});
        count += SHIM_MISUSE_STACKS;
    }
    static const memsys_store empty;
    memsys_snapshot_source source = {store ? store : &empty,
                                     .store_size = store ? slot->store_size : sizeof empty};
    require_memory(memsys_snapshot_add_stacks(all->stacks, &source, stacks, count));
    if (store)
        munmap((void *)store, slot->store_size);
}

static bool has_dropped_records(const shim_session *session, const segment_process *slot)
{
    uint64_t dropped = 0;
    if (slot->store)
        session_read(session, slot->store + offsetof(memsys_store, dropped_blocks), &dropped,
                     sizeof dropped);
    return dropped;
}

shim_misuses shim_read_misuse(shim_session *session, const shim_counts *counts)
{
    shim_misuses all = {.stacks = memsys_snapshot_create()};
    require_memory(all.stacks);
    for (size_t i = 0; i < counts->process_count; i++) {
        const shim_process *process = &counts->processes[i];
        if (process->is_out_of_scope)
            continue;
        const segment_process *slot = session_read_slot(session, process->slot);
        all.is_incomplete |=
            has_dropped_records(session, slot) || (session->request.debug && !slot->had_last_check);
        if (slot->misuse_count)
            add_findings(session, process, slot, &all);
    }
    session_resolve(all.stacks);
    return all;
}
