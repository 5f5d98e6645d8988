/* One walk over the records finds the live bytes on each page. The rest of such a page is charged
 * to one of its blocks, which a hash of the address picks: that is fair to each stack, the same in
 * every split, and needs no second walk. */
#include "program/collect/resident_split.h"

#include "base/pages.h"
#include "base/problem.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { RECENT_HOLDERS = 4096, QUEUED_BLOCKS = 16 };

/* In place of the stack of a freed block that the shim holds back from the allocator. */
#define QUARANTINED UINT32_MAX

typedef struct page_state {
    uint32_t holder, rank; /* of the block that pins it; the rank is 0 while it has none */
    uint32_t live;         /* bytes */
} page_state;

/* A stack in one generation's store. */
typedef struct holder {
    uint32_t generation;
    memsys_store_ref stack;
    int64_t bytes[RESIDENT_PARTS];
} holder;

typedef struct queued_block {
    uint64_t start, end;
    const page_run *run; /* the first that ends above its start; NULL if there is no block */
    memsys_store_ref stack;
} queued_block;

typedef struct walk {
    resident_pages *pages;
    page_state *states; /* for each page of the runs */
    unsigned page_bits;
    uint32_t generation; /* of the blocks in hand */
    const page_run *run; /* of the latest block */
    /* Records are in no order of address, so each waits here while its page's state is fetched. */
    queued_block queue[QUEUED_BLOCKS];
    size_t queued;
    MEMSYS_LIST(holder) holders;
    memsys_dictionary holder_keys;
    uint32_t recent[RECENT_HOLDERS]; /* the dictionary would be most of the walk's cost */
} walk;

static uint32_t holder_of(walk *state, uint32_t generation, memsys_store_ref stack)
{
    uint32_t *recent = &state->recent[stack % RECENT_HOLDERS];
    const holder *known = *recent < state->holders.count ? &state->holders.items[*recent] : NULL;
    if (known && known->stack == stack && known->generation == generation)
        return *recent;
    uint32_t key[] = {generation, stack};
    *recent = memsys_dictionary_number(&state->holder_keys, key, sizeof key);
    require_memory(!state->holder_keys.failed &&
                   (*recent < state->holders.count ||
                    memsys_list_push(&state->holders, (&(holder){generation, .stack = stack}))));
    return *recent;
}

/* The first that ends above the address. */
static const page_run *run_from(walk *state, uint64_t address)
{
    if (address >= state->run->start && address < state->run->end)
        return state->run;
    const page_run *low = state->pages->runs.items;
    for (size_t count = state->pages->runs.count, half; count > 1; count -= half)
        low += low[(half = count / 2) - 1].end <= address ? half : 0;
    state->run = low;
    return low + (low->end <= address);
}

static page_state *state_at(const walk *state, const page_run *run, uint64_t address)
{
    return &state->states[run->first_page + ((address - run->start) >> state->page_bits)];
}

/* Returns false at a page that is full. An ancestor's block, or one that was freed during the walk,
 * can lie where another does. */
static bool cover(walk *state, const page_run *run, uint64_t start, uint64_t end, page_state pin)
{
    uint64_t size = UINT64_C(1) << state->page_bits;
    page_state *page = state_at(state, run, start);
    int64_t *live = &state->holders.items[pin.holder].bytes[RESIDENT_LIVE];
    for (; start < end; start = (start | (size - 1)) + 1, page++) {
        uint64_t bytes = MIN(MIN(end, (start | (size - 1)) + 1) - start, size - page->live);
        if (!bytes)
            return false;
        *live += (int64_t)bytes;
        page_state next = pin.rank > page->rank ? pin : *page;
        next.live = page->live + (uint32_t)bytes;
        *page = next;
    }
    return true;
}

static void lay_block(walk *state, const queued_block *block)
{
    uint64_t start = block->start, end = block->end;
    uint64_t mixed = start * UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    page_state pin = {holder_of(state, state->generation, block->stack),
                      .rank = block->stack == QUARANTINED ? 1 : (uint32_t)(mixed >> 32) | 2};
    const page_run *past_last = state->pages->runs.items + state->pages->runs.count;
    for (const page_run *run = block->run; run < past_last && run->start < end; run++) {
        page_area *area = &state->pages->areas.items[run->area];
        if (state->generation && !area->is_inherited)
            continue;
        if (area->is_guess)
            *area = (page_area){RESIDENT_RETAINED, .is_inherited = true};
        if (state->states && !cover(state, run, MAX(start, run->start), MIN(end, run->end), pin))
            return;
    }
}

static void queue_block(const memsys_stored_block *block, void *context)
{
    walk *state = context;
    uint64_t start = __atomic_load_n(&block->allocation.address, __ATOMIC_ACQUIRE);
    queued_block *place = &state->queue[state->queued++ % QUEUED_BLOCKS];
    if (place->run)
        lay_block(state, place);
    *place = (queued_block){start, start + MAX(block->allocation.size, 1), run_from(state, start),
                            block->allocation.stack};
    if (state->states && start >= state->run->start && start < state->run->end)
        __builtin_prefetch(state_at(state, state->run, start), 1);
}

static void lay_blocks(walk *state, const memsys_snapshot_source *source)
{
    memsys_snapshot_each_block(source, queue_block, state);
    for (queued_block *each = state->queue; each < state->queue + QUEUED_BLOCKS; each++) {
        if (each->run)
            lay_block(state, each);
        each->run = NULL;
    }
}

/* Their bytes are ours, and so is the rest of a page that no live block pins. */
static void lay_quarantined(walk *state)
{
    state->generation = 0;
    for (size_t i = 0; state->pages->runs.count && i < state->pages->quarantined.count; i++) {
        memsys_quarantined held = state->pages->quarantined.items[i];
        uint64_t start = (uintptr_t)held.block;
        if (start)
            lay_block(state, &(queued_block){start, start + held.bytes, run_from(state, start),
                                             QUARANTINED});
    }
}

static void charge_pages(walk *state)
{
    int64_t size = INT64_C(1) << state->page_bits;
    for (size_t i = 0; i < state->pages->runs.count; i++) {
        const page_run *run = &state->pages->runs.items[i];
        int64_t *unused = &state->pages->areas.items[run->area].bytes;
        *unused += (int64_t)(run->end - run->start);
        for (size_t at = 0; state->states && at < (run->end - run->start) >> state->page_bits;
             at++) {
            page_state page = state->states[run->first_page + at];
            if (page.rank) {
                state->holders.items[page.holder].bytes[RESIDENT_PINNED] += size - page.live;
                *unused -= size;
            }
        }
    }
    for (size_t i = 0; i < state->pages->areas.count; i++) {
        const page_area *area = &state->pages->areas.items[i];
        uint32_t number = holder_of(state, area->stack ? area->generation : 0, area->stack);
        bool is_heap = area->part == RESIDENT_RETAINED && !state->states;
        state->holders.items[number].bytes[is_heap ? RESIDENT_HEAP : area->part] += area->bytes;
    }
}

void resident_split_empty(resident_split *split)
{
    *split = (resident_split){.holders = split->holders};
    split->holders.count = 0;
    for (size_t part = 0; part < RESIDENT_PARTS; part++)
        split->parts[part] = NAN;
}

void resident_split_add(resident_split *sum, const resident_split *more)
{
    sum->is_made |= more->is_made;
    sum->bytes += more->bytes;
    sum->swapped += more->swapped;
    for (size_t part = 0; part < RESIDENT_PARTS; part++)
        if (!isnan(more->parts[part]))
            sum->parts[part] = fmax(sum->parts[part], 0) + more->parts[part];
    require_memory(memsys_list_append(&sum->holders, more->holders.items, more->holders.count));
}

static void begin_split(resident_split *split, const process_memory *memory, bool has_every_block)
{
    resident_split_empty(split);
    split->is_made = true;
    split->bytes = (double)memory->resident;
    split->swapped = (double)memory->swapped;
    for (size_t part = has_every_block ? RESIDENT_LIVE : RESIDENT_MAPPED; part <= RESIDENT_OTHER;
         part++)
        split->parts[part] = 0;
    if (!has_every_block)
        split->parts[RESIDENT_HEAP] = 0;
}

void resident_split_pages(resident_split *split, resident_pages *pages, const page_sources *sources,
                          bool is_sampled, resident_stack_lookup *number, void *context)
{
    bool has_every_block = !is_sampled;
    for (const memsys_snapshot_source *each = sources->stores;
         each < sources->stores + sources->count; each++)
        has_every_block &= !each->store || !((const memsys_store *)each->store)->dropped_blocks;
    /* Where there is no room for this table, the heap is one part, as it is with samples. */
    size_t room = (pages->page_count + 1) * sizeof(page_state);
    walk state = {pages, has_every_block ? memsys_pages_map(room) : NULL,
                  (unsigned)__builtin_ctz((unsigned)getpagesize()), .run = pages->runs.items};
    holder_of(&state, 0, 0); /* for the bytes that have no stack */
    if (state.states)
        madvise(state.states, room, MADV_HUGEPAGE);
    for (; pages->runs.count && state.generation < sources->count; state.generation++)
        lay_blocks(&state, &sources->stores[state.generation]);
    lay_quarantined(&state);
    charge_pages(&state);
    begin_split(split, &pages->memory, state.states != NULL);
    for (const holder *each = state.holders.items; each < state.holders.items + state.holders.count;
         each++) {
        uint32_t stack = UINT32_MAX;
        for (resident_part part = 0; part < RESIDENT_PARTS; part++) {
            if (!each->bytes[part])
                continue;
            bool is_ours = each->stack == QUARANTINED;
            split->parts[is_ours ? RESIDENT_MEMSYS : part] += (double)each->bytes[part];
            if (is_ours || !each->stack)
                continue;
            if (stack == UINT32_MAX)
                stack = number(each->generation, each->stack, context);
            require_memory(memsys_list_push(
                &split->holders, (&(resident_holder){part, stack, (double)each->bytes[part]})));
        }
    }
    if (state.states)
        memsys_pages_unmap(state.states, room);
    memsys_list_free(&state.holders);
    memsys_dictionary_free(&state.holder_keys);
}
