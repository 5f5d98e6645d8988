/* What the kernel says of one process. */
#include "program/collect/watched_process.h"

#include "base/quantity.h"
#include "process/tree.h"

#include <math.h>
#include <sys/param.h>

/* So many bytes of records are not left mapped after a walk, or they would be our RSS too. */
enum { LARGE_STORE = 8 << 20 };

typedef struct shared_mappings {
    const char *shim_file;
    bool has_own; /* the program's, and not the shim's */
    int64_t own_bytes, shim_bytes;
} shared_mappings;

static void add_shared(const memory_mapping *mapping, void *context)
{
    shared_mappings *found = context;
    if (!mapping->is_shared)
        return;
    bool is_own = !strstr(mapping->name, found->shim_file);
    found->has_own |= is_own;
    *(is_own ? &found->own_bytes : &found->shim_bytes) += mapping->resident;
}

/* To walk every page is slow, so it is done only if there is something to find. */
static int64_t own_shared_bytes(pid_t pid, const char *shim_file)
{
    shared_mappings found = {.shim_file = shim_file};
    process_memory memory = {0};
    memory_visit(pid, MEMORY_ADDRESSES, add_shared, &found, &memory);
    if (found.has_own)
        memory_visit(pid, MEMORY_AMOUNTS, add_shared, &found, &memory);
    /* A shared mapping can also be of a file on disk, which the kernel counts among the files. */
    return MIN(found.own_bytes, MAX(memory.shared - found.shim_bytes, 0));
}

static void keep_total(const memory_mapping *total, void *kept)
{
    *(memory_mapping *)kept = *total;
}

/* Its RSS stays level while a forked process copies the pages that it inherited, but its share of
 * them rises. That takes a walk over its pages, which a lone process is spared. */
static memory_mapping shares_of(const stack_totals *all, const watched_process *process)
{
    memory_mapping total = {0};
    if (all->observer && all->processes.count > 1 &&
        memory_visit(process->pid, MEMORY_TOTAL, keep_total, &total, &(process_memory){0}) ==
            MEMORY_READ &&
        total.anonymous_share)
        return total;
    return (memory_mapping){.anonymous_share = process->memory.anonymous,
                            .file_share = process->memory.files,
                            .swapped_share = process->memory.swapped};
}

static bool note_memory(stack_totals *all, watched_process *process)
{
    process_memory *memory = &process->memory;
    int64_t earlier_shared = memory->shared;
    if (memory_read(process->pid, memory) == MEMORY_ENDED)
        return false;
    if (memory->shared != earlier_shared)
        process->own_shared = own_shared_bytes(process->pid, shim_name(all->session));
    memory_mapping shares = shares_of(all, process);
    /* A leak whose pages go to swap leaves RSS level. */
    all->anonymous +=
        shares.anonymous_share + memory->huge + process->own_shared + shares.swapped_share;
    all->resident += memory->resident;
    /* Outsiders have shares of libc's pages too, so these count as no less than one process has. */
    all->file_shares += shares.file_share;
    all->files = MAX(all->files, MAX(all->file_shares, memory->files));
    /* A young worker that touches more and more of a shared cache does not grow itself. */
    all->current.anonymous_bytes = (double)(memory->anonymous + memory->huge + memory->swapped);
    return true;
}

static void note_cpu_time(stack_totals *all, watched_process *process)
{
    double seconds = fmax((double)tree_cpu_ns(process->pid) / SECOND, process->cpu_seconds);
    all->cpu_seconds += seconds - process->cpu_seconds;
    process->cpu_seconds = seconds;
}

bool watched_process_note(stack_totals *all, watched_process *process)
{
    bool is_running =
        !process->is_replaced &&
        (all->has_foreign_ids ? !session_read_slot(all->session, process->records.slot)->has_exited
                              : note_memory(all, process));
    all->running += is_running;
    if (is_running && !all->has_foreign_ids)
        note_cpu_time(all, process);
    return is_running;
}

void watched_process_let_go(stack_totals *all)
{
    int32_t *waiting = &all->session->header->awaits_look;
    if (all->awaited) {
        __atomic_store_n(waiting, 0, __ATOMIC_RELEASE);
        segment_wake(waiting);
    }
    all->awaited = 0;
}

typedef struct family {
    stack_totals *all;
    process_records *records[1 + MOST_ANCESTORS];
} family;

static uint32_t number_in_family(size_t generation, memsys_store_ref stack, void *context)
{
    family *own = context;
    return stack_totals_number(own->all, own->records[generation], stack);
}

void watched_process_split(stack_totals *all, watched_process *process)
{
    process_records ancestors[MOST_ANCESTORS] = {0};
    family own = {all, {&process->records}};
    page_sources sources = {.pid = process->pid,
                            .segment = shim_name(all->session),
                            .quarantine =
                                session_read_slot(all->session, process->records.slot)->quarantine,
                            .count = 1 + process->ancestor_count};
    for (size_t i = 0; i < process->ancestor_count; i++) {
        ancestors[i].slot = process->ancestors[i];
        own.records[1 + i] = &ancestors[i];
    }
    for (size_t i = 0; i < sources.count; i++) {
        process_records_map(all, own.records[i]);
        sources.stores[i] = own.records[i]->source;
        sources.latest_times[i] = i ? own.records[i - 1]->slot : UINT32_MAX;
    }
    resident_pages pages = {0};
    bool runs = resident_pages_read(&pages, &sources);
    if (process->pid == all->awaited) /* its records outlast it */
        watched_process_let_go(all);
    if (runs) {
        resident_split_pages(&all->current_split, &pages, &sources, all->is_sampled,
                             number_in_family, &own);
        resident_split_add(&all->split, &all->current_split);
        all->current.split = &all->current_split;
    }
    resident_pages_free(&pages);
    for (size_t i = 0; i < process->ancestor_count; i++)
        process_records_close(&ancestors[i]);
    const memsys_store *store = process->records.source.store;
    if (store && store->used > LARGE_STORE)
        process_records_unmap(&process->records);
}
