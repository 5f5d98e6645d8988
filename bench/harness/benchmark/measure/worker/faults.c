#include "benchmark/measure/worker/faults.h"

#include <signal.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 };

/* Not inlined, so that a leak report has a name to show. */
static __attribute__((noinline)) void inject_leak(work_access access, int64_t blocks)
{
    for (int64_t i = 0; i < blocks; i++) {
        volatile char *block = access == ACCESS_MEMSYS
                                   ? memsys_alloc(BLOCK_BYTES)
                                   : work_call_alloc(access, (work_request){.size = BLOCK_BYTES});
        if (block)
            *block = 1;
    }
}

static void damage_a_block(work on)
{
    work_backend.verifying = true;
    char *block = work_alloc(on, BLOCK_BYTES);
    if (block)
        block[BLOCK_BYTES / 2] ^= 1;
    work_free(on, block, BLOCK_BYTES);
}

void fault_strike(fault which, work_access access, workload_thread *thread)
{
    work on = {thread, ACCESS_INSPECTED};
    if (which.kind == FAULT_LEAK)
        inject_leak(access, which.blocks);
    if (which.kind == FAULT_CORRUPT)
        damage_a_block(on);
    if (which.kind == FAULT_OOM)
        work_free(on, work_alloc(on, PTRDIFF_MAX / 2), PTRDIFF_MAX / 2);
    if (which.kind == FAULT_CRASH) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (which.kind == FAULT_HANG)
        pause();
}
