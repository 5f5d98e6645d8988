/* A thread that is away on a fiber has a stack pointer that says nothing of its own stack. So a
 * switch leaves a mark where the stack was left, and notes the stack that it goes to. */
#include "preload/next.h"
#include "preload/shim.h"
#include "profile/scan/scan.h"

#include <ucontext.h>

/* A mark lies in a frame of ours that is gone again, just below the stack pointer that is saved. */
enum { FRAME_WORDS = 16 };

static __thread memsys_range fiber __attribute__((tls_model("initial-exec")));

void shim_fibers_prepare(void)
{
    memsys_own_guide.fiber_offset = (uintptr_t)&fiber - (uintptr_t)__builtin_thread_pointer();
}

/* Returns whether a scan may want to know. */
static __attribute__((noinline)) bool note_arrival(const ucontext_t *context)
{
    shim_current_route();
    if (!shim.settings.leaks)
        return false;
#ifdef __x86_64__
    uint64_t *sp = (uint64_t *)context->uc_mcontext.gregs[REG_RSP];
#else
    uint64_t *sp = (uint64_t *)context->uc_mcontext.sp;
#endif
    for (uint64_t *at = sp - FRAME_WORDS; at < sp; at++)
        if (*at == memsys_stack_mark((uintptr_t)at))
            *at = 0;
    /* Only a context from makecontext has its stack set. */
    uintptr_t start = (uintptr_t)context->uc_stack.ss_sp;
    memsys_range stack = {start, start + context->uc_stack.ss_size};
    fiber = memsys_range_holds(stack, (uintptr_t)sp) ? stack : (memsys_range){0};
    return true;
}

static __attribute__((noinline)) void leave_mark(void)
{
    volatile uint64_t mark;
    mark = memsys_stack_mark((uintptr_t)&mark);
}

/* It must end in a tail call, since a context can be resumed twice. The build sees to that. */
SHIM_EXPORT int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    if (note_arrival(to))
        leave_mark();
    return shim_next.swapcontext(from, to);
}

SHIM_EXPORT int setcontext(const ucontext_t *to)
{
    note_arrival(to);
    return shim_next.setcontext(to);
}
