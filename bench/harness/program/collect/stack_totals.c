#include "program/collect/stack_totals.h"

#include "profile/capture/thread_totals.h"
#include "program/collect/watched_process.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>

typedef struct reading {
    stack_totals *all;
    watched_process *process;
    bool has_peak;
    uint32_t epoch;
} reading;

void stack_totals_open(stack_totals *all, shim_session *session, bool discards)
{
    struct rlimit addresses = {0};
    getrlimit(RLIMIT_AS, &addresses);
    *all = (stack_totals){.is_sampled = !session->request.leaks,
                          .lacks_addresses = addresses.rlim_cur != RLIM_INFINITY,
                          .profile = memsys_snapshot_create(),
                          .session = session,
                          .discards = discards};
    require_memory(all->profile);
    memsys_resolver_open(&all->resolver, all->profile);
    all->resolver.symbols.skims_runtime = !all->is_sampled; /* samples can become a profile */
}

static void add_amounts(stack_totals_amounts *sum, const stack_totals_amounts *more)
{
    for (size_t i = 0; i < STACK_TOTALS_MEASURES; i++)
        sum->of[i] += more->of[i];
}

double stack_totals_sample_bytes(const stack_totals *all)
{
    uint64_t distance = all->session->request.sample_bytes;
    if (!all->is_sampled)
        return 0;
    return distance
               ? (double)distance
               : all->total.of[STACK_TOTALS_BYTES] / fmax(all->total.of[STACK_TOTALS_SAMPLES], 1);
}

/* A thread that frees what another allocated has less than nothing live. */
static void add_row(const reading *from, const memsys_thread_totals_row *stored, uint32_t stack)
{
    stack_totals *all = from->all;
    const memsys_thread_totals_row row = *(const volatile memsys_thread_totals_row *)stored;
    double parts = all->is_sampled ? MEMSYS_THREAD_TOTALS_PARTS : 1;
    double blocks = (double)(int64_t)(row.allocs - row.frees) / parts;
    double bytes = (double)(int64_t)(row.bytes - row.freed_bytes);
    stack_totals_amounts more = {{(double)row.allocs / parts, (double)row.bytes}};
    more.of[all->is_sampled ? STACK_TOTALS_SAMPLES : STACK_TOTALS_TEMPORARY] =
        (double)row.temporary;
    if (!from->process->is_replaced) {
        more.of[STACK_TOTALS_UNFREED_BLOCKS] = blocks;
        more.of[STACK_TOTALS_UNFREED_BYTES] = bytes;
    }
    if (from->process->has_ended) {
        add_amounts(&all->ended.items[stack], &more);
    } else {
        more.of[STACK_TOTALS_LIVE_BLOCKS] = blocks;
        more.of[STACK_TOTALS_LIVE_BYTES] = bytes;
    }
    if (from->has_peak) {
        bool has_changed = (int32_t)(row.epoch - from->epoch) >= 0;
        more.of[STACK_TOTALS_PEAK_BLOCKS] =
            has_changed ? (double)(int64_t)row.peak_blocks / parts : blocks;
        more.of[STACK_TOTALS_PEAK_BYTES] = has_changed ? (double)(int64_t)row.peak_bytes : bytes;
    }
    add_amounts(&all->amounts.items[stack], &more);
    all->current.allocs += more.of[STACK_TOTALS_ALLOCS];
    all->current_live.items[stack].bytes += bytes;
    all->current_live.items[stack].blocks += blocks;
}

static void take_peak_over(reading *from, const memsys_store *store)
{
    stack_totals *all = from->all;
    int64_t peak = __atomic_load_n(&store->totals_peak, __ATOMIC_RELAXED);
    from->epoch = __atomic_load_n(&store->totals_epoch, __ATOMIC_ACQUIRE);
    from->has_peak = peak >= all->highest_peak;
    if (!from->has_peak)
        return;
    int64_t threads = store->totals_threads;
    all->highest_peak = peak;
    all->peak_pid = from->process->pid;
    all->peak_error = threads > 1 ? 2 * threads * MEMSYS_THREAD_TOTALS_SLACK : 0;
    for (size_t i = 0; i < all->amounts.count; i++)
        all->amounts.items[i].of[STACK_TOTALS_PEAK_BLOCKS] =
            all->amounts.items[i].of[STACK_TOTALS_PEAK_BYTES] = 0;
}

static void read_pages(reading *from, memsys_store_ref newest)
{
    __auto_type pages = &from->all->pages;
    __auto_type stacks = &from->process->stacks;
    const memsys_thread_totals_page *page;
    pages->count = 0;
    /* In a damaged store the list may run in a circle. */
    for (memsys_store_ref ref = newest;
         pages->count < from->process->records.source.store_size / sizeof *page &&
         (page = memsys_snapshot_item(&from->process->records.source, ref, sizeof *page));
         ref = page->next)
        require_memory(memsys_list_push(pages, &ref));
    size_t rows = pages->count * MEMSYS_THREAD_TOTALS_PAGE_ROWS;
    require_memory(rows <= stacks->count || memsys_list_append(stacks, NULL, rows - stacks->count));
    for (size_t age = 0; age < pages->count; age++) {
        page = memsys_snapshot_item(&from->process->records.source,
                                    pages->items[pages->count - 1 - age], 0);
        size_t count = __atomic_load_n(&page->count, __ATOMIC_ACQUIRE);
        for (size_t i = 0; i < count && i < MEMSYS_THREAD_TOTALS_PAGE_ROWS; i++) {
            uint32_t *known = &stacks->items[age * MEMSYS_THREAD_TOTALS_PAGE_ROWS + i];
            if (!*known)
                *known = 1 + stack_totals_number(from->all, &from->process->records,
                                                 page->rows[i].stack);
            add_row(from, &page->rows[i], *known - 1);
        }
    }
}

static void read_store(stack_totals *all, watched_process *process)
{
    if (!process_records_map(all, &process->records))
        return;
    const memsys_store *store = process->records.source.store;
    reading from = {.all = all, .process = process};
    all->is_partial |= store->totals_dropped || store->dropped_blocks;
    take_peak_over(&from, store);
    read_pages(&from, __atomic_load_n(&store->totals_pages, __ATOMIC_ACQUIRE));
}

static void find_ancestors(const shim_session *session, watched_process *process)
{
    uint32_t slot = process->records.slot;
    for (uint32_t parent; process->ancestor_count < MOST_ANCESTORS &&
                          (parent = session_read_slot(session, slot)->forked_from) &&
                          parent <= slot;)
        process->ancestors[process->ancestor_count++] = slot = parent - 1;
}

static void find_processes(stack_totals *all)
{
    uint32_t slots = __atomic_load_n(&all->session->header->processes, __ATOMIC_ACQUIRE);
    for (; all->slots < slots && all->slots < SEGMENT_MAX_PROCESSES; all->slots++)
        require_memory(
            memsys_list_push(&all->processes, &(watched_process){.records.slot = all->slots}));
    watched_process *first = all->processes.items;
    for (size_t i = 0; i < all->processes.count; i++) {
        const segment_process *slot =
            first[i].pid ? NULL : session_read_slot(all->session, first[i].records.slot);
        if (!slot || !(first[i].pid = slot->pid))
            continue;
        all->has_foreign_ids |= slot->pid == 1;
        find_ancestors(all->session, &first[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            first[earlier].is_replaced |= first[earlier].pid == first[i].pid;
    }
}

static void forget(watched_process *process)
{
    process_records_close(&process->records);
    memsys_list_free(&process->stacks);
}

static void read_process(stack_totals *all, watched_process *process, bool splits)
{
    stack_totals_process_state *state = &all->current;
    bool is_observed = all->observer && all->slots > 1;
    *state = (stack_totals_process_state){.slot = process->records.slot};
    if (is_observed && all->current_live.count)
        memset(all->current_live.items, 0, all->current_live.count * sizeof(stack_totals_live));
    process->has_ended = !watched_process_note(all, process);
    if (splits && !process->has_ended && !all->has_foreign_ids)
        watched_process_split(all, process);
    read_store(all, process);
    if (all->lacks_addresses)
        process_records_unmap(&process->records);
    if (!is_observed)
        return;
    state->has_ended = process->has_ended;
    state->was_killed = process->has_ended && !process->is_replaced &&
                        !session_read_slot(all->session, process->records.slot)->has_exited;
    state->cpu_seconds = process->cpu_seconds;
    state->live = all->current_live.items;
    state->stack_count = all->current_live.count;
    all->observer(state, all->observer_context);
}

static bool has_running_descendant(const stack_totals *all, uint32_t slot)
{
    for (size_t i = 0; i < all->processes.count; i++) {
        const watched_process *each = &all->processes.items[i];
        for (size_t up = 0; !each->has_ended && up < each->ancestor_count; up++)
            if (each->ancestors[up] == slot)
                return true;
    }
    return false;
}

/* The records of a daemon's parent are all that tells of the blocks that the daemon inherited. */
static void drop_ended(stack_totals *all)
{
    size_t left = 0;
    for (size_t i = 0; i < all->processes.count; i++) {
        watched_process *process = &all->processes.items[i];
        bool retires = process->has_ended && all->discards && !all->has_foreign_ids;
        if (process->has_ended)
            forget(process);
        if (!process->has_ended || (retires && has_running_descendant(all, process->records.slot)))
            all->processes.items[left++] = *process;
        else if (retires)
            session_retire(all->session, process->records.slot, process->is_replaced);
    }
    all->processes.count = left;
}

void stack_totals_take(stack_totals *all, bool splits)
{
    find_processes(all);
    all->running = 0;
    all->resident = all->anonymous = all->files = all->file_shares = 0;
    if (splits)
        resident_split_empty(&all->split);
    for (size_t i = 0; i < all->amounts.count; i++)
        memcpy(&all->amounts.items[i], &all->ended.items[i],
               STACK_TOTALS_PEAK_BLOCKS * sizeof(double));
    for (size_t i = 0; i < all->processes.count; i++)
        if (all->processes.items[i].pid && !all->processes.items[i].has_ended)
            read_process(all, &all->processes.items[i], splits);
    drop_ended(all);
    all->total = (stack_totals_amounts){{0}};
    for (size_t i = 0; i < all->amounts.count; i++) {
        /* A free can be read before its allocation in another thread. */
        for (size_t measure = 0; measure < STACK_TOTALS_MEASURES; measure++)
            all->amounts.items[i].of[measure] = fmax(all->amounts.items[i].of[measure], 0);
        add_amounts(&all->total, &all->amounts.items[i]);
    }
}

void stack_totals_offer_last_look(stack_totals *all, bool offers)
{
    all->session->header->watcher = offers ? getpid() : 0;
    all->awaited = __atomic_load_n(&all->session->header->awaits_look, __ATOMIC_ACQUIRE);
    watched_process_let_go(all);
}

bool stack_totals_take_last_look(stack_totals *all)
{
    if (!(all->awaited = __atomic_load_n(&all->session->header->awaits_look, __ATOMIC_ACQUIRE)))
        return false;
    stack_totals_take(all, true);
    watched_process_let_go(all);
    return true;
}

memsys_profile *stack_totals_close(stack_totals *all)
{
    for (size_t i = 0; i < all->processes.count; i++)
        forget(&all->processes.items[i]);
    memsys_resolver_close(&all->resolver);
    memsys_list_free(&all->profile->calls);
    memsys_list_free(&all->amounts);
    memsys_list_free(&all->ended);
    memsys_list_free(&all->processes);
    memsys_list_free(&all->current_live);
    memsys_list_free(&all->pages);
    memsys_list_free(&all->split.holders);
    memsys_list_free(&all->current_split.holders);
    memsys_dictionary_free(&all->module_keys);
    memsys_dictionary_free(&all->stack_keys);
    return all->profile;
}
