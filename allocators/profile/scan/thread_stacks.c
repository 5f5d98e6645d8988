/* The parts of stacks that hold only leftovers: below a thread's stack pointer, and all of the
 * stack of a thread that has ended. A thread that has gone to a fiber by swapcontext has left a
 * mark on its own stack. One that is away by other means, or on a signal stack, keeps all of its
 * own, since nothing says how far that was in use. */
#include "profile/scan/target.h"

enum { DESCRIPTOR_WORDS = 1024, MOST_STACKS = 1 << 22, MOST_PADDING = 1 << 16 };

/* A descriptor lies at the top of its stack, and holds the stack's start and size side by side. */
static memsys_range stack_of(const memsys_target *target, uint64_t descriptor)
{
    uint64_t words[DESCRIPTOR_WORDS];
    size_t size = target->guide.descriptor_size;
    if (size > sizeof words || !memsys_target_read(target, descriptor, words, size))
        return (memsys_range){0};
    for (size_t i = size / sizeof *words; i-- > 1;) {
        memsys_range stack = {words[i - 1], words[i - 1] + words[i]};
        if (stack.start && stack.start < descriptor && words[i] && words[i] < stack.start &&
            stack.end - (descriptor + size) < MOST_PADDING)
            return stack;
    }
    return (memsys_range){0};
}

static void add_dead(memsys_target *target, uint64_t start, uint64_t end)
{
    memsys_list_push(&target->dead, (&(memsys_range){start, end}));
}

/* Returns 0 if there is none. */
static uint64_t lowest_mark(memsys_target *target, memsys_range range)
{
    enum { PAGE = MEMSYS_TARGET_PAGE, WORD = sizeof(uint64_t) };
    for (uint64_t start = range.start & -(uint64_t)PAGE; start < range.end; start += PAGE) {
        const uint64_t *page = memsys_target_page(target, start);
        for (uint64_t at = start; page && at < start + PAGE; at += WORD)
            if (page[at % PAGE / WORD] == memsys_stack_mark(at) && memsys_range_holds(range, at))
                return at;
    }
    return 0;
}

/* A fiber's stack can lie in a frame of the thread's own, with live frames below it. */
static void judge_live_stack(memsys_target *target, memsys_range stack,
                             const memsys_stopped_thread *thread)
{
    memsys_range fiber = {0};
    if (target->guide.fiber_offset)
        memsys_target_read(target, thread->thread_pointer + target->guide.fiber_offset, &fiber,
                           sizeof fiber);
    bool is_on_fiber = memsys_range_holds(fiber, thread->stack_low);
    if (is_on_fiber)
        add_dead(target, fiber.start, thread->stack_low);
    if (!is_on_fiber && memsys_range_holds(stack, thread->stack_low))
        add_dead(target, stack.start, thread->stack_low);
    else
        add_dead(target, stack.start, lowest_mark(target, stack));
}

/* A thread that nobody has joined yet keeps its descriptor, which holds its result. */
static void judge_stack(memsys_target *target, uint64_t descriptor, size_t list)
{
    memsys_range stack = stack_of(target, descriptor);
    if (!stack.start)
        return;
    if (list != MEMSYS_STACKS_GIVEN) /* one of those can be a block */
        memsys_list_push(&target->programs, &stack);
    for (size_t i = 0; i < target->threads.count; i++) {
        const memsys_stopped_thread *thread = &target->threads.items[i];
        if (thread->thread_pointer - descriptor > target->guide.descriptor_size)
            continue;
        judge_live_stack(target, stack, thread);
        return;
    }
    add_dead(target, stack.start, list == MEMSYS_STACKS_CACHED ? stack.end : descriptor);
}

static void judge_first_stack(memsys_target *target)
{
    memsys_range stack = target->first_stack;
    uint64_t low = target->guide.first_stack_end; /* the arguments and environment lie above */
    const memsys_stopped_thread *first = NULL;
    for (size_t i = 0; i < target->threads.count; i++) {
        const memsys_stopped_thread *thread = &target->threads.items[i];
        if (thread->id == target->job->pid)
            first = thread;
        else if (memsys_range_holds(stack, thread->stack_low))
            low = thread->stack_low < low ? thread->stack_low : low;
    }
    if (first && low == target->guide.first_stack_end)
        judge_live_stack(target, stack, first);
    else if (!first && memsys_range_holds(stack, low))
        add_dead(target, stack.start, low);
}

void memsys_find_dead_stacks(memsys_target *target)
{
    judge_first_stack(target);
    for (size_t list = 0; list < MEMSYS_STACK_LISTS; list++) {
        uint64_t head = target->guide.stack_lists[list];
        uint64_t link = head;
        /* A thread may have been stopped while it moved a stack from one list to another. */
        for (size_t i = 0;
             i < MOST_STACKS && memsys_target_read(target, link, &link, sizeof link) &&
             link - target->guide.stack_lists[0] > 4 * sizeof link;
             i++)
            judge_stack(target, link - target->guide.link_offset, list);
    }
}
