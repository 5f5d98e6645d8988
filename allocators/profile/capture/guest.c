/* Ranges of code change under the control lock too, so a fork never finds them half moved. */
#include "profile/capture/guest.h"

#include "base/list.h"
#include "memsys/core/control.h"
#include "profile/capture/labels.h"
#include "profile/capture/spinlock.h"
#include "profile/capture/stacks.h"

#include <string.h>

struct memsys_guest_stack {
    memsys_store *store;
    const memsys_stored_stack *native; /* NULL if the store was full */
    size_t depth;
    uint64_t returns[MEMSYS_STACK_DEPTH];
};

typedef struct code_range {
    uint64_t start, end;
    memsys_store_ref label;
} code_range;

bool memsys_guest_is_known;
static const memsys_guest *current_guest;
static MEMSYS_LIST(code_range) ranges; /* in order, and apart */

void memsys_guest_set(const memsys_guest *guest)
{
    __atomic_store_n(&current_guest, guest, __ATOMIC_RELEASE);
    __atomic_store_n(&memsys_guest_is_known, true, __ATOMIC_RELAXED);
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool memsys_guest_label_code(uint64_t start, uint64_t end, memsys_store_ref label)
{
    code_range range = {start, end, label};
    memsys_lock();
    memsys_spin_lock(&memsys_spinlocks.code);
    size_t first = first_ending_after(range.start);
    size_t after = first;
    size_t count = ranges.count;
    while (after < count && ranges.items[after].start < range.end)
        after++;
    size_t added = range.label != 0;
    bool has_room = memsys_list_append(&ranges, NULL, added);
    if (has_room && ranges.count) {
        memmove(&ranges.items[first + added], &ranges.items[after], (count - after) * sizeof range);
        memcpy(&ranges.items[first], &range, added * sizeof range);
        ranges.count = first + added + count - after;
    }
    memsys_spin_unlock(&memsys_spinlocks.code);
    memsys_unlock();
    return has_room;
}

static bool has_room(const memsys_guest_stack *stack)
{
    return stack->depth < MEMSYS_STACK_DEPTH;
}

bool memsys_guest_add_frame(memsys_guest_stack *stack, const char *function, const char *file,
                            uint32_t line)
{
    if (has_room(stack))
        stack->returns[stack->depth++] = memsys_return_in(
            memsys_labels_intern(stack->store, function, file, line), MEMSYS_GUEST_FRAME);
    return has_room(stack);
}

bool memsys_guest_add_native(memsys_guest_stack *stack)
{
    memsys_spin_lock(&memsys_spinlocks.code);
    for (size_t i = 0; stack->native && i < stack->native->depth && has_room(stack); i++) {
        uint64_t stored = stack->native->returns[i];
        uint64_t call = memsys_return_address(stored) - 1;
        size_t at = first_ending_after(call);
        stack->returns[stack->depth++] =
            at < ranges.count && ranges.items[at].start <= call
                ? memsys_return_in(ranges.items[at].label, MEMSYS_GUEST_FRAME)
                : stored;
    }
    memsys_spin_unlock(&memsys_spinlocks.code);
    return has_room(stack);
}

void memsys_guest_describe(memsys_store *store, memsys_allocation *allocation)
{
    const memsys_guest *guest = __atomic_load_n(&current_guest, __ATOMIC_ACQUIRE);
    memsys_guest_stack stack;
    stack.store = store;
    stack.native = allocation->stack ? memsys_store_at(store, allocation->stack) : NULL;
    stack.depth = 0;
    if (guest && guest->task)
        allocation->task = guest->task(guest->context);
    if (guest && guest->frames)
        guest->frames(&stack, guest->context);
    if (stack.depth == 0)
        memsys_guest_add_native(&stack);
    allocation->stack = memsys_stacks_intern(store, stack.returns, stack.depth);
}
