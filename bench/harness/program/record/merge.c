/* An entry is taken when its ticket is the next of its counter. The programs' own run shows that
 * there is such an order, so the merge can only be held up by a ticket that was drawn and not yet
 * written. If its thread was killed in between, it never will be, and close_gap moves on. */
#include "program/record/merge.h"

#include "base/arena.h"
#include "program/record/addresses.h"

_Static_assert((int)RECORD_RINGS <= (int)TRACE_MAX_LANES, "each ring is a lane");
_Static_assert((int)RECORD_LARGE_BYTES == (int)TRACE_LARGE_BYTES, "each extent is measured");

enum {
    /* From each ring in a pass: few enough that busy threads are mixed in every segment. */
    TURN = 1024,
    /* How often to look for gaps while other rings keep the merge busy. */
    GAP_PASSES = 1024
};

typedef struct merge_process {
    struct merge_process *next;
    uint32_t number;
    address_table blocks;
    uint32_t expected[RECORD_COUNTERS];
} merge_process;

typedef struct merge_large {
    trace_extent touched; /* the whole block, until it is measured */
    uint32_t pages;
    bool is_measured;
    uint64_t unmeasured_pages; /* of all blocks that its process left so, if it is one of them */
} merge_large;

static const char *const NO_MEMORY = "there is no memory for the program's live blocks";

/* The region is the program's to scribble on, so nothing read from it is used unchecked. */
static size_t rings_used(const merge *state)
{
    uint32_t used = __atomic_load_n(&state->region->rings_used, __ATOMIC_ACQUIRE);
    return used < RECORD_RINGS ? used : RECORD_RINGS;
}

static uint32_t backlog(merge *state, size_t lane)
{
    uint32_t end = state->finishing
                       ? state->lanes[lane].end
                       : __atomic_load_n(&state->region->rings[lane].written, __ATOMIC_ACQUIRE);
    uint32_t count = end - state->lanes[lane].read;
    if (count <= RECORD_RING_ENTRIES)
        return count;
    state->fault = "the program wrote over the recorder's memory";
    return 0;
}

static const record_entry *peek(const merge *state, size_t lane, uint32_t ahead)
{
    return &state->region->entries[lane][(state->lanes[lane].read + ahead) % RECORD_RING_ENTRIES];
}

/* Whether any entry of the process waits in a ring. *lowest becomes the lowest waiting ticket of
 * the counter, if that is lower. */
static bool search_backlog(merge *state, const merge_process *process, size_t counter,
                           uint32_t *lowest)
{
    bool found = false;
    for (size_t lane = 0; lane < rings_used(state); lane++) {
        bool is_own = state->lanes[lane].process == process;
        for (uint32_t ahead = 0, count = backlog(state, lane); ahead < count; ahead++) {
            const record_entry *entry = peek(state, lane, ahead);
            if (entry->kind == RECORD_THREAD)
                is_own = entry->address == process->number;
            else if (is_own && record_counter_of(entry->address) == counter &&
                     (int32_t)(entry->ticket - *lowest) < 0)
                *lowest = entry->ticket;
            found |= is_own;
        }
    }
    return found;
}

static bool has_ended(merge *state, const merge_process *process)
{
    for (size_t lane = 0; lane < rings_used(state); lane++) {
        record_ring *ring = &state->region->rings[lane];
        if (__atomic_load_n(&ring->process, __ATOMIC_ACQUIRE) == process->number &&
            record_is_owned(&ring->owner))
            return false;
    }
    uint32_t unused = 0;
    return !search_backlog(state, process, 0, &unused);
}

static uint32_t emit(merge *state, size_t lane, trace_call *call)
{
    call->lane = (uint8_t)lane;
    return trace_write(state->writer, call);
}

static uint32_t pages_in(uint64_t bytes)
{
    return (uint32_t)((bytes + TRACE_PAGE_BYTES - 1) / TRACE_PAGE_BYTES);
}

/* `old` is the large block that it was resized from, or 0. */
static uint32_t add_large(merge *state, uint64_t size, uint32_t old)
{
    if (state->large_count == state->large_capacity) {
        size_t capacity = 2 * state->large_capacity + 1024;
        merge_large *more =
            capacity < UINT32_MAX ? reallocarray(state->large, capacity, sizeof *more) : NULL;
        if (!more) {
            state->fault = "there is no memory for the program's large blocks; record less of it";
            return 0;
        }
        state->large = more;
        state->large_capacity = capacity;
    }
    state->large[state->large_count] = (merge_large){
        {old ? state->large[old - 1].touched.after : 0, pages_in(size)}, .pages = pages_in(size)};
    return (uint32_t)++state->large_count;
}

static void note_touched(merge *state, const address_entry *block, uint64_t bytes)
{
    if (!block->address || !block->large)
        return;
    merge_large *own = &state->large[block->large - 1];
    own->touched.after = pages_in(bytes) < own->pages ? pages_in(bytes) : own->pages;
    own->is_measured = true;
}

static merge_large *unmeasured(const merge *state, const address_entry *block)
{
    merge_large *own = block->address && block->large ? &state->large[block->large - 1] : NULL;
    return own && !own->is_measured ? own : NULL;
}

static void note_unmeasured(merge *state, const address_table *blocks)
{
    uint64_t pages = 0;
    merge_large *each;
    for (size_t i = 0; i < blocks->capacity; i++)
        if ((each = unmeasured(state, &blocks->entries[i])))
            pages += each->pages;
    for (size_t i = 0; pages && i < blocks->capacity; i++)
        if ((each = unmeasured(state, &blocks->entries[i])))
            each->unmeasured_pages = pages;
}

static void forget_process(merge *state, merge_process **link)
{
    merge_process *process = *link;
    for (size_t lane = 0; lane < RECORD_RINGS; lane++)
        if (state->lanes[lane].process == process)
            state->lanes[lane].process = NULL;
    *link = process->next;
    free(process->blocks.entries);
    free(process);
}

static int by_slot(const void *a, const void *b)
{
    return ORDER(((const address_entry *)a)->slot, ((const address_entry *)b)->slot);
}

/* In the order of the slots, which compresses well and says nothing of addresses. */
static void discard_blocks(merge *state, size_t lane, address_table *blocks)
{
    size_t count = 0;
    for (size_t i = 0; i < blocks->capacity; i++)
        if (blocks->entries[i].address)
            blocks->entries[count++] = blocks->entries[i];
    if (count)
        qsort(blocks->entries, count, sizeof *blocks->entries, by_slot);
    for (size_t i = 0; i < count; i++)
        emit(state, lane, &(trace_call){.kind = TRACE_DISCARD, .slot = blocks->entries[i].slot});
}

/* Processes that have ended give up their blocks here, or a script's heap would grow with every
 * command that it ran. */
static merge_process *start_process(merge *state, size_t lane, uint32_t number)
{
    for (merge_process **link = &state->processes; *link;) {
        if (has_ended(state, *link)) {
            note_unmeasured(state, &(*link)->blocks);
            discard_blocks(state, lane, &(*link)->blocks);
            forget_process(state, link);
        } else {
            link = &(*link)->next;
        }
    }
    merge_process *process = calloc(1, sizeof *process);
    if (!process) {
        state->fault = NO_MEMORY;
        return NULL;
    }
    process->number = number;
    process->next = state->processes;
    return state->processes = process;
}

static void start_thread(merge *state, size_t lane, uint32_t number)
{
    merge_lane *own = &state->lanes[lane];
    if (own->resizing) /* the thread before was killed inside realloc */
        emit(state, lane, &(trace_call){.kind = TRACE_DISCARD, .slot = own->resized_slot});
    own->resizing = false;
    merge_process *process = state->processes;
    while (process && process->number != number)
        process = process->next;
    own->process = process ? process : start_process(state, lane, number);
    emit(state, lane, &(trace_call){.kind = TRACE_THREAD});
}

/* A block that is not known came from before a fork, or from before the recorder. */
static void release(merge *state, size_t lane, const record_entry *entry, address_entry *block)
{
    merge_lane *own = &state->lanes[lane];
    if (entry->kind == RECORD_REALLOC_BEGIN) {
        own->resizing = block->address != 0;
        own->resized_slot = block->slot;
        own->resized_large = block->large;
    } else if (block->address) {
        emit(state, lane, &(trace_call){.kind = TRACE_FREE, .slot = block->slot});
    }
    if (block->address)
        addresses_remove(&own->process->blocks, block);
}

static void acquire(merge *state, size_t lane, const record_entry *entry, address_entry *block)
{
    merge_lane *own = &state->lanes[lane];
    trace_call call = {.kind = TRACE_ALLOC, .size = entry->size};
    if (entry->kind >= RECORD_REALLOC_END && own->resizing) {
        own->resizing = false;
        call.kind = TRACE_REALLOC;
        call.slot = own->resized_slot;
        call.size += call.size == 0; /* some allocators answer realloc(p, 0) with a live block */
    } else if (entry->kind == RECORD_REALLOC_FAILED) {
        return;
    } else if (entry->kind == RECORD_ALLOC_ZEROED) {
        call.kind = TRACE_ALLOC_ZEROED;
    } else if (entry->kind == RECORD_ALLOC_ALIGNED) {
        call.kind = TRACE_ALLOC_ALIGNED;
        call.alignment_log2 = entry->alignment_log2;
    }
    if (block->address) /* it was freed behind the shim's back */
        emit(state, lane, &(trace_call){.kind = TRACE_DISCARD, .slot = block->slot});
    else
        own->process->blocks.count++;
    block->address = entry->address;
    uint32_t old = call.kind == TRACE_REALLOC ? own->resized_large : 0;
    if (entry->kind == RECORD_REALLOC_FAILED) {
        block->slot = call.slot;
        block->large = old;
        return;
    }
    block->slot = emit(state, lane, &call);
    block->large = call.size >= TRACE_LARGE_BYTES ? add_large(state, call.size, old) : 0;
}

/* Returns false if the entry must wait for another. */
static bool take(merge *state, size_t lane, const record_entry *entry)
{
    if (entry->kind == RECORD_THREAD) {
        start_thread(state, lane, (uint32_t)entry->address);
        return true;
    }
    merge_process *process = state->lanes[lane].process;
    if (!process || state->fault)
        return true;
    uint32_t *expected = &process->expected[record_counter_of(entry->address)];
    if ((int32_t)(entry->ticket - *expected) > 0)
        return false;
    if (entry->ticket == *expected)
        ++*expected;
    if (!addresses_make_room(&process->blocks)) {
        state->fault = NO_MEMORY;
        return true;
    }
    address_entry *block = addresses_find(&process->blocks, entry->address);
    if (entry->kind == RECORD_TOUCHED)
        note_touched(state, block, entry->size);
    else if (entry->kind == RECORD_FREE || entry->kind == RECORD_REALLOC_BEGIN)
        release(state, lane, entry, block);
    else
        acquire(state, lane, entry, block);
    return true;
}

static bool take_turn(merge *state, size_t lane)
{
    uint32_t waiting = backlog(state, lane);
    uint32_t taken = 0;
    for (; taken < waiting && taken < TURN; taken++) {
        record_entry entry = *peek(state, lane, 0);
        if (!take(state, lane, &entry))
            break;
        state->lanes[lane].read++;
    }
    if (!taken)
        return false;
    record_ring *ring = &state->region->rings[lane];
    __atomic_store_n(&ring->read, state->lanes[lane].read, __ATOMIC_SEQ_CST);
    if (waiting - taken <= RECORD_RING_ENTRIES / 2)
        record_wake(&ring->writer_sleeps);
    return true;
}

static bool is_writing(merge *state, const merge_process *process)
{
    for (size_t lane = 0; lane < rings_used(state); lane++) {
        record_ring *ring = &state->region->rings[lane];
        if (__atomic_load_n(&ring->process, __ATOMIC_ACQUIRE) == process->number &&
            __atomic_load_n(&ring->claimed, __ATOMIC_ACQUIRE) !=
                __atomic_load_n(&ring->written, __ATOMIC_ACQUIRE) &&
            record_is_owned(&ring->owner))
            return true;
    }
    return false;
}

/* Every ticket before the lane's next one has been drawn. So if no thread is writing, those that
 * are in no ring now are lost for good. */
static bool close_gap(merge *state, size_t lane)
{
    merge_process *process = state->lanes[lane].process;
    if (!process || !backlog(state, lane) || peek(state, lane, 0)->kind == RECORD_THREAD)
        return false;
    size_t counter = record_counter_of(peek(state, lane, 0)->address);
    uint32_t lowest = peek(state, lane, 0)->ticket;
    if (!state->finishing && is_writing(state, process))
        return false;
    search_backlog(state, process, counter, &lowest);
    if ((int32_t)(lowest - process->expected[counter]) <= 0)
        return false;
    process->expected[counter] = lowest;
    return true;
}

bool merge_pass(merge *state)
{
    bool moved = false;
    for (size_t lane = 0; lane < rings_used(state); lane++)
        moved |= take_turn(state, lane);
    if (!moved || ++state->passes % GAP_PASSES == 0)
        for (size_t lane = 0; lane < rings_used(state); lane++)
            moved |= close_gap(state, lane);
    return moved;
}

void merge_finish(merge *state)
{
    /* A child that outlives the program may go on writing for ever. */
    for (size_t lane = 0; lane < RECORD_RINGS; lane++)
        state->lanes[lane].end =
            __atomic_load_n(&state->region->rings[lane].written, __ATOMIC_ACQUIRE);
    state->finishing = true;
    while (merge_pass(state))
        continue;
    while (state->processes) {
        note_unmeasured(state, &state->processes->blocks);
        forget_process(state, &state->processes);
    }
}

void merge_close(merge *state, uint64_t peak_rss_bytes)
{
    uint64_t most = peak_rss_bytes ? pages_in(peak_rss_bytes) : UINT32_MAX;
    for (size_t i = 0; i < state->large_count; i++) {
        merge_large each = state->large[i];
        if (each.unmeasured_pages > most)
            each.touched.after = (uint32_t)(each.pages * most / each.unmeasured_pages);
        /* Pages that were only read share the kernel's page of zeros, and yet count as resident. */
        if (each.touched.after > most)
            each.touched.after = (uint32_t)most;
        trace_write_extent(state->writer, each.touched);
    }
    free(state->large);
}
