/* From the processes' stores to one profile. */
#include "base/quantity.h"
#include "profile/analyse/snapshot.h"
#include "program/inspect/inspect.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

static int by_address(const void *one, const void *other)
{
    return ORDER(((const segment_kept *)one)->address, ((const segment_kept *)other)->address);
}

/* Of the records from `first` on. The blocks that the runtime keeps count as freed, and so do all
 * that an exec has discarded. */
static void settle(memsys_profile *profile, size_t first, segment_process *slot, bool is_replaced)
{
    qsort(slot->kept, slot->kept_count, sizeof *slot->kept, by_address);
    size_t count = first;
    for (size_t i = first; i < profile->records.count; i++) {
        memsys_record record = profile->records.items[i];
        if (is_replaced || bsearch(&(segment_kept){.address = record.address}, slot->kept,
                                   slot->kept_count, sizeof *slot->kept, by_address))
            record.live = false;
        if (record.live || profile->is_sampled)
            profile->records.items[count++] = record;
    }
    profile->records.count = count;
}

static void compare_with_counters(const shim_process *process, int64_t records, shim_counts *counts)
{
    int64_t counted = process->figures.live_blocks + process->figures.runtime_blocks;
    if (process->ending != SHIM_RUNNING && llabs(counted - records) > process->most_in_flight)
        session_add_problem(counts, SHIM_UNRECORDED, process->pid, process->command.items[0],
                            arena_format("has %s live by its counters, and records of %s; look for "
                                         "a signal handler that jumps out of malloc or free",
                                         show_counted(counted, "block", "blocks"),
                                         show_count(records)));
}

static void add_store(const shim_session *session, shim_process *process, bool samples,
                      memsys_profile *profile, shim_counts *counts)
{
    segment_process *slot = session_read_slot(session, process->slot);
    void *store = session_map_store(session, slot, PROT_READ);
    if (store == MAP_FAILED)
        give_up("cannot read the stacks: %s; raise the limit (ulimit -v)", strerror(errno));
    size_t first = profile->records.count;
    uint64_t dropped = profile->totals.dropped;
    memsys_snapshot_source source = {.store = store,
                                     .store_size = slot->store_size,
                                     .samples = samples,
                                     .is_scanned = !samples && !process->unscanned,
                                     .skips_young = counts->is_of_scan && !process->unscanned};
    require_memory(!store || memsys_snapshot_add(profile, &source));
    if (!samples && profile->totals.dropped == dropped)
        compare_with_counters(process, (int64_t)(profile->records.count - first), counts);
    if (!store)
        return;
    if (!samples)
        process->source = (uint32_t)profile->link_ends.count;
    munmap(store, slot->store_size);
    settle(profile, first, slot, process->ending == SHIM_REPLACED);
}

void session_hide_operator_new(const memsys_profile *profile, memsys_stack *stack)
{
    while (stack->frame_count > 1 &&
           text_after(memsys_stack_frame(profile, stack, 0)->shown.function, "operator new")) {
        stack->allocator = memsys_stack_frame(profile, stack, 0)->shown.function;
        stack->allocator_symbol = memsys_stack_frame(profile, stack, 0)->symbol;
        stack->first_frame++;
        stack->frame_count--;
    }
}

void session_resolve(memsys_profile *profile)
{
    require_memory(memsys_snapshot_resolve(profile) == MEMSYS_OK);
    for (size_t i = 0; i < profile->stacks.count; i++)
        session_hide_operator_new(profile, &profile->stacks.items[i]);
}

memsys_profile *shim_read_profile(shim_session *session, shim_counts *counts, bool samples)
{
    memsys_profile *profile = memsys_snapshot_create();
    require_memory(profile);
    profile->is_sampled = samples;
    for (size_t i = 0; i < counts->process_count; i++) {
        shim_process *process = &counts->processes[i];
        if (process->is_out_of_scope && !samples)
            continue;
        if (samples || process->ending == SHIM_EXITED || process->ending == SHIM_CUT_SHORT ||
            (process->ending == SHIM_RUNNING && (!process->unscanned || counts->is_of_scan)))
            add_store(session, process, samples, profile, counts);
    }
    memsys_snapshot_sum(profile);
    session_resolve(profile);
    return profile;
}
