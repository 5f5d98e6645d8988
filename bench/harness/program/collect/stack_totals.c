#include "program/collect/stack_totals.h"

#include "process/memory.h"
#include "profile/capture/thread_totals.h"
#include "program/inspect/inspect.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

typedef struct stack_totals_process {
    uint32_t slot;
    pid_t pid; /* 0 until the process has written it */
    bool is_replaced, has_ended;
    double cpu_seconds;
    process_memory memory;
    int64_t own_shared; /* without the shim's records */
    memsys_snapshot_source source; /* mapping the store afresh would be most of a look's cost */
    /* 1 + its number in the totals, or 0 if it is not known yet. */
    MEMSYS_LIST(uint32_t) stacks;  /* for each row, the oldest page first */
    MEMSYS_LIST(uint32_t) modules; /* for each of the store's numbers */
} stack_totals_process;

typedef struct reading {
    stack_totals *all;
    stack_totals_process *process;
    memsys_snapshot_source source;
    bool has_peak;
    uint32_t epoch;
} reading;

static void require(bool enough_memory)
{
    if (!enough_memory)
        give_up("no memory for the program's stacks");
}

void stack_totals_open(stack_totals *all, shim_session *session, bool discards)
{
    struct rlimit addresses = {0};
    getrlimit(RLIMIT_AS, &addresses);
    *all = (stack_totals){.is_sampled = !session->request.leaks,
                          .lacks_addresses = addresses.rlim_cur != RLIM_INFINITY,
                          .profile = memsys_snapshot_create(),
                          .session = session,
                          .discards = discards};
    require(all->profile);
    memsys_resolver_open(&all->resolver, all->profile);
    all->resolver.symbols.skims_runtime = !all->is_sampled; /* samples can become a profile */
}

void stack_totals_amounts_add(stack_totals_amounts *sum, const stack_totals_amounts *more)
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

/* A file has one module here, at the address that it had in the first process. */
static memsys_call call_of(reading *from, uint64_t stored_return)
{
    memsys_profile *profile = from->all->profile;
    const memsys_store *store = from->source.store;
    size_t number = memsys_return_module(stored_return);
    memsys_call call = {memsys_return_address(stored_return) - 1, MEMSYS_NO_MODULE};
    const memsys_stored_module *stored =
        number && number <= MEMSYS_MAX_MODULES
            ? memsys_snapshot_item(&from->source, store->modules[number - 1], sizeof *stored)
            : NULL;
    if (!stored)
        return call;
    __auto_type known = &from->process->modules;
    require(number < known->count || memsys_list_append(known, NULL, number + 1 - known->count));
    if (!known->items[number]) {
        memsys_module module =
            memsys_snapshot_module(profile, &from->source, store->modules[number - 1]);
        const char *key[] = {module.path, module.build_id};
        known->items[number] =
            1 + memsys_dictionary_number(&from->all->module_keys, (const void *)key, sizeof key);
        require(!from->all->module_keys.failed && (known->items[number] <= profile->modules.count ||
                                                   memsys_list_push(&profile->modules, &module)));
    }
    call.module = known->items[number] - 1;
    call.address += profile->modules.items[call.module].bias - stored->bias;
    return call;
}

static uint32_t number_of(reading *from, memsys_store_ref ref)
{
    stack_totals *all = from->all;
    const uint64_t *returns;
    size_t depth = memsys_snapshot_returns(&from->source, ref, &returns);
    memsys_call calls[MEMSYS_STACK_DEPTH];
    uint64_t key[MEMSYS_STACK_DEPTH];
    for (size_t i = 0; i < depth; i++) {
        calls[i] = call_of(from, returns[i]);
        key[i] = memsys_return_in(calls[i].address, (uint16_t)calls[i].module);
    }
    uint32_t number = memsys_dictionary_number(&all->stack_keys, key, depth * sizeof *key);
    require(!all->stack_keys.failed);
    if (number == all->amounts.count) {
        memsys_stack stack = {.first_call = all->profile->calls.count, .call_count = depth};
        require(memsys_list_append(&all->profile->calls, calls, depth) &&
                memsys_list_push(&all->profile->stacks, &stack) &&
                memsys_list_push(&all->amounts, NULL) && memsys_list_push(&all->ended, NULL) &&
                memsys_list_push(&all->current_live, NULL));
    }
    return number;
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
        stack_totals_amounts_add(&all->ended.items[stack], &more);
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
    stack_totals_amounts_add(&all->amounts.items[stack], &more);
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
         pages->count < from->source.store_size / sizeof *page &&
         (page = memsys_snapshot_item(&from->source, ref, sizeof *page));
         ref = page->next)
        require(memsys_list_push(pages, &ref));
    size_t rows = pages->count * MEMSYS_THREAD_TOTALS_PAGE_ROWS;
    require(rows <= stacks->count || memsys_list_append(stacks, NULL, rows - stacks->count));
    for (size_t age = 0; age < pages->count; age++) {
        page = memsys_snapshot_item(&from->source, pages->items[pages->count - 1 - age], 0);
        size_t count = __atomic_load_n(&page->count, __ATOMIC_ACQUIRE);
        for (size_t i = 0; i < count && i < MEMSYS_THREAD_TOTALS_PAGE_ROWS; i++) {
            uint32_t *known = &stacks->items[age * MEMSYS_THREAD_TOTALS_PAGE_ROWS + i];
            if (!*known)
                *known = 1 + number_of(from, page->rows[i].stack);
            add_row(from, &page->rows[i], *known - 1);
        }
    }
}

static void unmap_store(stack_totals_process *process)
{
    if (process->source.store)
        munmap((void *)process->source.store, process->source.store_size);
    process->source.store = NULL;
}

static void read_store(stack_totals *all, stack_totals_process *process)
{
    if (!process->source.store) {
        const segment_process *slot = session_read_slot(all->session, process->slot);
        const memsys_store *store = session_map_store(all->session, slot, PROT_READ);
        all->is_partial |= store == MAP_FAILED;
        if (!store || store == MAP_FAILED)
            return;
        process->source = (memsys_snapshot_source){.store = store, .store_size = slot->store_size};
    }
    const memsys_store *store = process->source.store;
    reading from = {.all = all, .process = process, .source = process->source};
    all->is_partial |= store->totals_dropped || store->dropped_blocks;
    take_peak_over(&from, store);
    read_pages(&from, __atomic_load_n(&store->totals_pages, __ATOMIC_ACQUIRE));
    if (all->lacks_addresses)
        unmap_store(process);
}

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

static bool note_memory(stack_totals *all, stack_totals_process *process)
{
    process_memory *memory = &process->memory;
    int64_t earlier_shared = memory->shared;
    if (memory_read(process->pid, memory) == MEMORY_ENDED)
        return false;
    if (memory->shared != earlier_shared)
        process->own_shared = own_shared_bytes(process->pid, shim_name(all->session));
    int64_t unshared = memory->anonymous + memory->huge;
    /* A leak whose pages go to swap leaves RSS level. */
    all->anonymous += unshared + process->own_shared + memory->swapped;
    all->resident += unshared + process->own_shared + memory->files;
    /* A young worker that touches more and more of a shared cache does not grow itself. */
    all->current.anonymous_bytes = (double)(unshared + memory->swapped);
    return true;
}

static void note_cpu_time(stack_totals *all, stack_totals_process *process)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return;
    double seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    all->cpu_seconds += fmax(seconds - process->cpu_seconds, 0);
    process->cpu_seconds = seconds;
}

static bool note_if_running(stack_totals *all, stack_totals_process *process)
{
    bool is_running =
        !process->is_replaced &&
        (all->has_foreign_ids ? !session_read_slot(all->session, process->slot)->has_exited
                              : note_memory(all, process));
    all->running += is_running;
    if (is_running && !all->has_foreign_ids)
        note_cpu_time(all, process);
    return is_running;
}

static void find_processes(stack_totals *all)
{
    uint32_t slots = __atomic_load_n(&all->session->header->processes, __ATOMIC_ACQUIRE);
    for (; all->slots < slots && all->slots < SEGMENT_MAX_PROCESSES; all->slots++)
        require(memsys_list_push(&all->processes, &(stack_totals_process){.slot = all->slots}));
    stack_totals_process *first = all->processes.items;
    for (size_t i = 0; i < all->processes.count; i++) {
        const segment_process *slot =
            first[i].pid ? NULL : session_read_slot(all->session, first[i].slot);
        if (!slot || !(first[i].pid = slot->pid))
            continue;
        all->has_foreign_ids |= slot->pid == 1;
        for (size_t earlier = 0; earlier < i; earlier++)
            first[earlier].is_replaced |= first[earlier].pid == first[i].pid;
    }
}

static void forget(stack_totals_process *process)
{
    unmap_store(process);
    memsys_list_free(&process->stacks);
    memsys_list_free(&process->modules);
}

static void read_process(stack_totals *all, stack_totals_process *process)
{
    stack_totals_process_state *state = &all->current;
    bool is_observed = all->observer && all->slots > 1;
    *state = (stack_totals_process_state){.slot = process->slot};
    if (is_observed && all->current_live.count)
        memset(all->current_live.items, 0, all->current_live.count * sizeof(stack_totals_live));
    process->has_ended = !note_if_running(all, process);
    read_store(all, process);
    if (!is_observed)
        return;
    state->has_ended = process->has_ended;
    state->was_killed = process->has_ended && !process->is_replaced &&
                        !session_read_slot(all->session, process->slot)->has_exited;
    state->cpu_seconds = process->cpu_seconds;
    state->live = all->current_live.items;
    state->stack_count = all->current_live.count;
    all->observer(state, all->observer_context);
}

void stack_totals_take(stack_totals *all)
{
    find_processes(all);
    all->running = 0;
    all->resident = all->anonymous = 0;
    for (size_t i = 0; i < all->amounts.count; i++)
        memcpy(&all->amounts.items[i], &all->ended.items[i],
               STACK_TOTALS_PEAK_BLOCKS * sizeof(double));
    size_t left = 0;
    for (size_t i = 0; i < all->processes.count; i++) {
        stack_totals_process *process = &all->processes.items[i];
        if (process->pid)
            read_process(all, process);
        if (process->has_ended && all->discards && !all->has_foreign_ids)
            session_retire(all->session, process->slot, process->is_replaced);
        if (process->has_ended)
            forget(process);
        else
            all->processes.items[left++] = *process;
    }
    all->processes.count = left;
    all->total = (stack_totals_amounts){{0}};
    for (size_t i = 0; i < all->amounts.count; i++) {
        /* A free can be read before its allocation in another thread. */
        for (size_t measure = 0; measure < STACK_TOTALS_MEASURES; measure++)
            all->amounts.items[i].of[measure] = fmax(all->amounts.items[i].of[measure], 0);
        stack_totals_amounts_add(&all->total, &all->amounts.items[i]);
    }
}

const memsys_frame *stack_totals_site(stack_totals *all, size_t stack)
{
    memsys_stack *found = &all->profile->stacks.items[stack];
    require(memsys_resolver_find_site(&all->resolver, found));
    return found->site ? memsys_stack_site(all->profile, found) : NULL;
}

const memsys_stack *stack_totals_stack(stack_totals *all, size_t stack)
{
    memsys_stack *found = &all->profile->stacks.items[stack];
    require(memsys_resolver_find_frames(&all->resolver, found));
    session_hide_operator_new(all->profile, found);
    return found;
}

/* A record has a whole size, so it takes two of neighbouring sizes to give both sums. */
static void add_records(memsys_profile *profile, memsys_record record, double blocks, double bytes,
                        uint64_t *count)
{
    if (blocks <= 0)
        return;
    double size = floor(fmin(fmax(bytes / blocks, 0), 0x1p62));
    const double weights[] = {(size + 1) * blocks - bytes, bytes - size * blocks};
    for (size_t i = 0; i < LENGTH(weights); i++) {
        record.size = (uint64_t)size + i;
        record.weight = weights[i];
        require(memsys_list_push(&profile->records, &record) &&
                memsys_list_push(&profile->record_counts, count));
        *count = 0;
    }
}

memsys_profile *stack_totals_as_profile(stack_totals *all)
{
    memsys_profile *profile = all->profile;
    const shim_request *request = &all->session->request;
    stack_totals_measure records = all->is_sampled ? STACK_TOTALS_SAMPLES : STACK_TOTALS_ALLOCS;
    profile->records.count = profile->record_counts.count = 0;
    for (uint32_t stack = 0; stack < all->amounts.count; stack++) {
        const double *of = all->amounts.items[stack].of;
        uint64_t count = memsys_whole(of[records]);
        stack_totals_stack(all, stack);
        add_records(profile, (memsys_record){.tag = "unknown", .stack = stack, .live = true},
                    of[STACK_TOTALS_UNFREED_BLOCKS], of[STACK_TOTALS_UNFREED_BYTES], &count);
        add_records(profile, (memsys_record){.tag = "unknown", .stack = stack},
                    of[STACK_TOTALS_ALLOCS] - of[STACK_TOTALS_UNFREED_BLOCKS],
                    of[STACK_TOTALS_BYTES] - of[STACK_TOTALS_UNFREED_BYTES], &count);
    }
    memsys_snapshot_sum(profile);
    profile->totals.records = memsys_whole(all->total.of[records]);
    profile->is_resolved = true;
    if ((profile->is_sampled = all->is_sampled)) {
        profile->method =
            request->sample_bytes ? MEMSYS_SAMPLING_BY_BYTES : MEMSYS_SAMPLING_BY_RATE;
        profile->period =
            request->sample_bytes ? request->sample_bytes : memsys_whole(1 / request->sample_rate);
    }
    return profile;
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
    memsys_dictionary_free(&all->module_keys);
    memsys_dictionary_free(&all->stack_keys);
    return all->profile;
}
