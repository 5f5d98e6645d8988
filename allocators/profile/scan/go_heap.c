/* The parts of Go's heap that hold only leftovers: free pages, and the dead ends of goroutines'
 * stacks. A pointer that cgo has returned stays there long after the program has dropped it.
 *
 * Test binaries have no symbols, so two of the runtime's structures are found by their shape. */
#include "profile/scan/target.h"

enum { PAGE = MEMSYS_TARGET_PAGE, WORD = sizeof(uint64_t) };
enum { GO_PAGE = 8 << 10, ARENA_SIZE = 64 << 20, ARENA_PAGES = ARENA_SIZE / GO_PAGE };
enum { HEAP_STEP = 4 << 20, SMALLEST_STACK = 2 << 10, SIGNAL_STACK_SIZE = 32 << 10 };
enum { IN_SYSTEM_CALL = 3, ENDED = 6, ENDED_CALLBACK = 11, BEING_SCANNED = 0x1000 };

/* The start of runtime.mspan. */
typedef struct go_span {
    uint64_t links[3], start, pages;
} go_span;

/* The start of runtime.g. The scheduler's own stack on each thread has one too. */
typedef struct goroutine {
    memsys_range stack;
    uint64_t guard, c_guard; /* the second is all ones, except in a scheduler's */
    uint64_t panic, defer;
    uint64_t thread; /* a runtime.m, which starts with the address of its scheduler's g */
    uint64_t saved_sp, saved_pc, self;
    uint64_t rest[8], status[2];
} goroutine;

typedef struct go_heap {
    memsys_target *target;
    memsys_ranges arenas, live, stacks;
} go_heap;

static void add(memsys_ranges *ranges, uint64_t start, uint64_t end)
{
    memsys_list_push(ranges, (&(memsys_range){start, end}));
}

static bool read_span(const memsys_target *target, uint64_t table, size_t page, go_span *span)
{
    uint64_t address;
    return memsys_target_read(target, table + page * WORD, &address, WORD) && address &&
           memsys_target_read(target, address, span, sizeof *span) &&
           span->start % ARENA_SIZE == page * GO_PAGE && span->pages && span->pages <= UINT32_MAX &&
           memsys_range_holds(memsys_ranges_next(&target->memory, span->start), span->start);
}

/* runtime.heapArena has the span of each page, and then a bit for each page that starts a span of
 * objects. Those bits start a page of memory, as this one may. */
static void look_for_arena(go_heap *heap, uint64_t address, const uint64_t *bits)
{
    go_span span;
    for (size_t word = 0; word < ARENA_PAGES / 64; word++) {
        for (uint64_t left = bits[word]; left; left &= left - 1) {
            size_t page = word * 64 + (unsigned)__builtin_ctzll(left);
            if (!read_span(heap->target, address - ARENA_PAGES * WORD, page, &span))
                return;
            /* The heap grows upwards, and its later arenas may have only stacks. */
            add(&heap->arenas, span.start - page * GO_PAGE,
                memsys_ranges_next(&heap->target->memory, span.start).end);
            add(&heap->live, span.start, span.start + span.pages * GO_PAGE);
        }
    }
}

/* Go 1.23 and 1.24 have it a word later, after a pointer. */
static uint32_t status_of(const goroutine *which)
{
    bool is_first = which->status[0] && which->status[0] < 2 * BEING_SCANNED;
    return (uint32_t)which->status[!is_first] & ~(uint32_t)BEING_SCANNED;
}

static const memsys_stopped_thread *thread_on(const memsys_target *target, memsys_range stack)
{
    for (size_t i = 0; i < target->threads.count; i++)
        if (memsys_range_holds(stack, target->threads.items[i].stack_low))
            return &target->threads.items[i];
    return NULL;
}

/* C code runs on the scheduler's stack, and has returned from all that lies below its saved sp. */
static void leave_schedulers_stack(memsys_target *target, uint64_t thread)
{
    uint64_t address;
    goroutine scheduler;
    if (memsys_target_read(target, thread, &address, WORD) &&
        memsys_target_read(target, address, &scheduler, sizeof scheduler) &&
        scheduler.thread == thread && memsys_range_holds(scheduler.stack, scheduler.saved_sp))
        add(&target->dead, scheduler.stack.start, scheduler.saved_sp);
}

/* The frames of syscall.Exit and os.Exit hold only leftovers. */
static uint64_t above_frames_of_exit(const memsys_target *target,
                                     const memsys_stopped_thread *thread, memsys_range stack)
{
    uint64_t outer;
    if (!memsys_range_holds(stack, thread->exit_frame))
        return thread->stack_low;
    return memsys_target_read(target, thread->exit_frame, &outer, WORD) &&
                   memsys_range_holds(stack, outer)
               ? outer
               : thread->exit_frame;
}

/* The saved sp is out of date while a goroutine runs, so one that a signal interrupted keeps all of
 * its stack. */
static uint64_t lowest_in_use(memsys_target *target, const goroutine *which)
{
    const memsys_stopped_thread *runner = which->thread ? thread_on(target, which->stack) : NULL;
    if (runner) {
        leave_schedulers_stack(target, which->thread);
        return above_frames_of_exit(target, runner, which->stack);
    }
    uint32_t status = status_of(which);
    if (status == ENDED || status == ENDED_CALLBACK)
        return which->stack.end;
    bool waits = !which->thread || status == IN_SYSTEM_CALL;
    return waits && memsys_range_holds(which->stack, which->saved_sp) ? which->saved_sp
                                                                      : which->stack.start;
}

static void look_for_goroutine(go_heap *heap, uint64_t address)
{
    goroutine found;
    if (!memsys_target_read(heap->target, address, &found, sizeof found))
        return;
    uint64_t size = found.stack.end - found.stack.start;
    if (size < SMALLEST_STACK || size > UINT32_MAX || (size & (size - 1)) || !found.stack.start ||
        found.stack.start % SMALLEST_STACK || found.c_guard != UINT64_MAX)
        return;
    memsys_list_push(&heap->stacks, &found.stack);
    add(&heap->live, lowest_in_use(heap->target, &found), found.stack.end);
}

static void look_in(go_heap *heap, memsys_range root)
{
    for (uint64_t start = (root.start + PAGE - 1) & -(uint64_t)PAGE; start < root.end;
         start += PAGE) {
        const uint64_t *page = memsys_target_page(heap->target, start);
        if (!page)
            continue;
        look_for_arena(heap, start, page);
        for (size_t i = 0; i < PAGE / WORD; i++)
            if (page[i] == start + i * WORD - offsetof(goroutine, self))
                look_for_goroutine(heap, page[i]);
    }
}

static void add_signal_stacks(go_heap *heap)
{
    for (size_t i = 0; i < heap->target->threads.count; i++) {
        uint64_t low = heap->target->threads.items[i].stack_low;
        if (!memsys_range_holds(memsys_ranges_next(&heap->stacks, low), low))
            add(&heap->live, low, low + SIGNAL_STACK_SIZE);
    }
}

static void add_dead(go_heap *heap, memsys_range arena)
{
    while (arena.start < arena.end) {
        memsys_range live = memsys_ranges_next(&heap->live, arena.start);
        add(&heap->target->dead, arena.start, live.start < arena.end ? live.start : arena.end);
        arena.start = live.end;
    }
}

/* Go maps its heap in aligned steps, and most other programs are spared the search. */
static bool may_have_go_heap(memsys_target *target)
{
    for (size_t i = 0; i < target->memory.count; i++) {
        memsys_range range = target->memory.items[i];
        if (range.start % HEAP_STEP == 0 && memsys_next_root(target, range).start == range.start)
            return true;
    }
    return false;
}

static memsys_scan_outcome search(go_heap *heap)
{
    memsys_target *target = heap->target;
    for (size_t i = 0; i < target->memory.count; i++) {
        for (memsys_range rest = target->memory.items[i]; rest.start < rest.end;) {
            memsys_range root = memsys_next_root(target, rest);
            look_in(heap, root);
            rest.start = root.end;
        }
    }
    if (!memsys_ranges_tidy(&heap->stacks) || !memsys_ranges_tidy(&heap->arenas))
        return MEMSYS_SCAN_NO_MEMORY;
    if (!heap->stacks.count)
        return MEMSYS_SCAN_DONE;
    if (!heap->arenas.count)
        return MEMSYS_SCAN_STRANGE_GO;
    add_signal_stacks(heap);
    if (!memsys_ranges_tidy(&heap->live))
        return MEMSYS_SCAN_NO_MEMORY;
    for (size_t i = 0; i < heap->arenas.count; i++)
        add_dead(heap, heap->arenas.items[i]);
    return memsys_ranges_tidy(&target->dead) ? MEMSYS_SCAN_DONE : MEMSYS_SCAN_NO_MEMORY;
}

memsys_scan_outcome memsys_find_dead_go_heap(memsys_target *target)
{
    go_heap heap = {.target = target};
    memsys_scan_outcome outcome = may_have_go_heap(target) ? search(&heap) : MEMSYS_SCAN_DONE;
    memsys_list_free(&heap.arenas);
    memsys_list_free(&heap.live);
    memsys_list_free(&heap.stacks);
    return outcome;
}
