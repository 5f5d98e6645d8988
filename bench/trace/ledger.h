/* The live blocks of a trace. The writer and the reader keep the same ledger, so the file need not
 * say which slot an allocation gets, and the reader refuses calls that no program could have made.
 *
 * Within a segment, a freed slot is used again only by the lane that freed it. A replay therefore
 * needs no order between lanes for the slots' sake. Memory comes from mmap or from the caller.
 */
#pragma once

#include "trace/trace.h"

typedef struct ledger_slot {
    uint64_t size; /* of a free slot: the next on its stack */
    uint32_t generation;
    uint8_t lane;
    bool live;
} ledger_slot;

typedef struct ledger_stack {
    uint32_t top, bottom, count;
} ledger_stack;

typedef struct ledger {
    ledger_slot *slots;
    size_t capacity;
    bool borrowed;
    uint64_t live_bytes;
    trace_totals totals;
    uint64_t threads_in_lane[TRACE_MAX_LANES];
    ledger_stack common;
    ledger_stack freed[TRACE_MAX_LANES];
} ledger;

/* With NULL for the slots, it maps what it needs. */
void ledger_open(ledger *book, ledger_slot *slots, size_t capacity);
void ledger_close(ledger *book);
void ledger_end_segment(ledger *book);
/* For ledger_apply. Returns NULL, or why there is no room. */
const char *ledger_grow(ledger *book);

static inline const char *ledger_take_slot(ledger *book, trace_call *call)
{
    ledger_stack *stack = book->freed[call->lane].count ? &book->freed[call->lane] : &book->common;
    if (stack->count) {
        call->slot = stack->top;
        stack->top = (uint32_t)book->slots[call->slot].size;
        stack->count--;
    } else {
        const char *fault = book->totals.slots == book->capacity ? ledger_grow(book) : NULL;
        if (fault)
            return fault;
        call->slot = book->totals.slots++;
        book->slots[call->slot].generation = 0;
    }
    ledger_slot *slot = &book->slots[call->slot];
    *slot = (ledger_slot){.generation = slot->generation, .lane = call->lane, .live = true};
    book->totals.allocs++;
    if (call->kind == TRACE_ALLOC_ALIGNED &&
        book->totals.largest_alignment >> call->alignment_log2 == 0)
        book->totals.largest_alignment = UINT64_C(1) << call->alignment_log2;
    return NULL;
}

static inline void ledger_return_slot(ledger *book, trace_call *call)
{
    ledger_slot *slot = &book->slots[call->slot];
    ledger_stack *stack = &book->freed[call->lane];
    book->live_bytes -= slot->size;
    book->totals.frees += call->kind == TRACE_FREE;
    call->generation = slot->generation;
    slot->live = false;
    slot->size = stack->top;
    stack->top = call->slot;
    if (stack->count++ == 0)
        stack->bottom = call->slot;
}

static inline void ledger_resize(ledger *book, trace_call *call)
{
    ledger_slot *slot = &book->slots[call->slot];
    if (call->size > slot->size)
        book->totals.bytes_allocated += call->size - slot->size;
    book->live_bytes += call->size - slot->size;
    if (book->live_bytes > book->totals.peak_live_bytes)
        book->totals.peak_live_bytes = book->live_bytes;
    book->totals.large_calls += call->size >= TRACE_LARGE_BYTES;
    book->totals.reallocs += call->kind == TRACE_REALLOC;
    book->totals.first_thread_allocates[call->lane] |= book->threads_in_lane[call->lane] <= 1;
    call->generation = ++slot->generation;
    slot->size = call->size;
    slot->lane = call->lane;
}

/* Fills in an allocation's slot, and what follows from earlier calls. Returns NULL, or what is
 * wrong with the call. */
static inline const char *ledger_apply(ledger *book, trace_call *call)
{
    book->totals.calls++;
    if (call->lane >= book->totals.lanes)
        book->totals.lanes = call->lane + 1u;
    if (call->size >> TRACE_SIZE_BITS || call->alignment_log2 >= TRACE_SIZE_BITS)
        return "a size or an alignment is 1 TiB or more";
    if (call->kind == TRACE_THREAD) {
        book->totals.threads++;
        book->threads_in_lane[call->lane]++;
        return NULL;
    }
    if (call->kind <= TRACE_ALLOC_ALIGNED) {
        const char *fault = ledger_take_slot(book, call);
        if (fault)
            return fault;
    } else if (call->slot >= book->totals.slots || !book->slots[call->slot].live) {
        return "a call names a block that is not live";
    } else if (call->kind == TRACE_REALLOC && call->size == 0) {
        return "a realloc is to no bytes";
    }
    call->changes_hands = book->slots[call->slot].lane != call->lane;
    book->totals.handoffs += call->changes_hands && call->kind != TRACE_DISCARD;
    if (call->kind >= TRACE_FREE)
        ledger_return_slot(book, call);
    else
        ledger_resize(book, call);
    return NULL;
}
