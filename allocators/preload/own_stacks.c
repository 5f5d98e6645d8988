/* Stacks of the shim's own, for rare work that would not fit a program's fiber or signal stack.
 *
 * No signal handler may run there: it would look for the thread's real stack, as a collector's
 * does, or start a signal stack that is in use from its top. */
#include "preload/shim.h"
#include "profile/capture/spinlock.h"
#include "profile/scan/scan.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACKS = 32, STACK_SIZE = MEMSYS_SIDE_STACK_SIZE };

static char stacks[STACKS][STACK_SIZE] __attribute__((aligned(16)));

_Static_assert(MEMSYS_SIDE_STACK_SAVED * sizeof(uint64_t) == 96, "what is saved for a scan");

void shim_call_on_stack(void *argument, void (*function)(void *), void *top);

__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".type shim_call_on_stack, %function\n"
        "shim_call_on_stack:\n"
        ".cfi_startproc\n"
#ifdef __aarch64__
        "stp x29, x30, [sp, -16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "stp x19, x20, [x2, -96]\n"
        "stp x21, x22, [x2, -80]\n"
        "stp x23, x24, [x2, -64]\n"
        "stp x25, x26, [x2, -48]\n"
        "stp x27, x28, [x2, -32]\n"
        "str x29, [x2, -8]\n"
        "sub sp, x2, 96\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
#else
        "push %rbp\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa %rbp, 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rbx, -48(%rdx)\n"
        "mov %r12, -40(%rdx)\n"
        "mov %r13, -32(%rdx)\n"
        "mov %r14, -24(%rdx)\n"
        "mov %r15, -16(%rdx)\n"
        "mov %rbp, -8(%rdx)\n"
        "lea -96(%rdx), %rsp\n"
        "call *%rsi\n"
        "leave\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size shim_call_on_stack, . - shim_call_on_stack\n"
        ".popsection");

/* Whoever has a stack takes no signal and needs no second one, so the wait ends. */
static unsigned take_stack(void)
{
    uint32_t *taken = &shim_dispatch.stacks_taken;
    for (;;) {
        uint32_t before = __atomic_load_n(taken, __ATOMIC_RELAXED);
        if (before == UINT32_MAX)
            memsys_let_others_run();
        else if (__atomic_compare_exchange_n(taken, &before, before | (before + 1), true,
                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return (unsigned)__builtin_ctz(~before);
    }
}

/* Where a sandbox forbids changing the mask, the program's stack must do. */
void shim_call_on_own_stack(void (*function)(void *), void *argument)
{
    static const uint64_t all = UINT64_MAX;
    uint64_t earlier;
    if (!shim_sandbox_allows_masking() ||
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &earlier, sizeof all) != 0) {
        function(argument);
        return;
    }
    unsigned stack = take_stack();
    shim_call_on_stack(argument, function, stacks[stack] + STACK_SIZE);
    __atomic_fetch_and(&shim_dispatch.stacks_taken, ~(1U << stack), __ATOMIC_RELEASE);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &earlier, NULL, sizeof earlier);
}

memsys_range shim_own_stacks(void)
{
    return (memsys_range){(uintptr_t)stacks, (uintptr_t)stacks + sizeof stacks};
}
