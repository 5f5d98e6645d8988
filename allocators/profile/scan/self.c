/* A process scans itself through a helper: another process in the same memory, on a stack of its
 * own, which no wait of the program's sees and whose end sends no signal. */
#include "profile/scan/scan.h"

#include "base/pages.h"
#include "memsys/core/thread.h"
#include "profile/capture/unwinder.h"

#include <argp.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HELPER_STACK = 256 << 10 };

typedef struct frame {
    uint64_t pc, sp, fp;
} frame;

typedef struct helper_task {
    __attribute__((aligned(16))) char stack[HELPER_STACK];
    frame innermost;
    uint64_t edge;
    memsys_scan_caller caller;
    memsys_scan_job job;
    memsys_scan_outcome outcome;
} helper_task;

static uint64_t value_of(const frame *at, memsys_place place, uint64_t cfa)
{
    uint64_t base = place.base == MEMSYS_BASE_CFA  ? cfa
                    : place.base == MEMSYS_BASE_SP ? at->sp
                    : place.base == MEMSYS_BASE_FP ? at->fp
                                                   : 0;
    uint64_t address = base ? base + (uint64_t)(int64_t)place.offset : 0;
    return address && place.is_loaded ? memsys_peek((const uint64_t *)address) : address;
}

/* Of the functions of libc's that exit, this one alone has blocks of its own in its frame. */
#define HOLDS_BLOCKS ((uintptr_t)argp_parse)

/* Keeps the registers that the frame has saved, and moves to its caller's. If the tables do not
 * tell, the rest of the stack counts whole. */
static bool leave_frame(frame *at, memsys_scan_caller *caller)
{
    /* An exit may have little stack, and only one thread at a time scans or exits. */
    static struct dl_find_object module;
    static memsys_cfi tables;
    if (_dl_find_object((void *)(at->pc - 1), &module) != 0 ||
        !memsys_cfi_find(&tables, module.dlfo_eh_frame, at->pc - 1) ||
        tables.function == HOLDS_BLOCKS)
        return false;
    uint64_t cfa = value_of(at, tables.rule.cfa, 0);
    size_t count = (size_t)(tables.saved_high - tables.saved_low) / sizeof(uint64_t) + 1;
    if (cfa <= at->sp || tables.rule.cfa.is_loaded || tables.saved_low > tables.saved_high ||
        caller->register_count + count > sizeof caller->registers / sizeof *caller->registers)
        return false;
    const uint64_t *saved = (const uint64_t *)(cfa + (uint64_t)(int64_t)tables.saved_low);
    for (size_t i = 0; i < count; i++)
        caller->registers[caller->register_count++] = memsys_peek(&saved[i]);
    *at = (frame){
        .pc = memsys_return_address(value_of(at, tables.rule.return_address, cfa)),
        .sp = cfa,
        .fp = tables.rule.fp.base == MEMSYS_BASE_SAME ? at->fp : value_of(at, tables.rule.fp, cfa)};
    return true;
}

static void describe_caller(frame at, uint64_t edge, memsys_scan_caller *caller)
{
    caller->register_count = 0;
    while (at.sp < edge && leave_frame(&at, caller))
        continue;
    while (memsys_range_holds(memsys_own_guide.libc, at.pc) && leave_frame(&at, caller))
        continue;
    caller->sp = at.sp;
}

static int run_helper(void *given)
{
    helper_task *task = given;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    syscall(SYS_close_range, 0, 7, 0); /* its own copies, of a table that may be full */
    describe_caller(task->innermost, task->edge, &task->caller);
    task->outcome = memsys_scan(&task->job);
    return 0;
}

static __attribute__((noinline)) void note_caller(frame *at)
{
    const uint64_t *record = __builtin_frame_address(0);
    *at = (frame){memsys_return_address(memsys_peek(&record[1])), (uintptr_t)__builtin_dwarf_cfa(),
                  memsys_peek(&record[0])};
}

/* The sanitizers wrap `clone`, and take the helper for a fork. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

static __attribute__((noinline)) void start_helper(helper_task *task)
{
    __builtin_unwind_init(); /* puts every register that outlasts a call into this frame */
    note_caller(&task->innermost);
    task->outcome = MEMSYS_SCAN_NO_HELPER;
    long helper = __clone(run_helper, task->stack + HELPER_STACK, MEMSYS_SCAN_CLONE_FLAGS, task);
    if (helper > 0)
        syscall(SYS_wait4, helper, NULL, __WALL, NULL);
    __asm__ volatile("" : : : "memory");
}

memsys_scan_outcome memsys_scan_self(const void *edge)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (!store)
        return MEMSYS_SCAN_DONE;
    int saved_errno = errno;
    helper_task *task = memsys_pages_map(sizeof *task);
    errno = saved_errno;
    if (!task)
        return MEMSYS_SCAN_NO_MEMORY;
    task->edge = (uintptr_t)edge;
    task->caller.id = gettid();
    task->caller.thread_pointer = (uintptr_t)__builtin_thread_pointer();
    task->job = (memsys_scan_job){.pid = getpid(),
                                  .guide = (uintptr_t)&memsys_own_guide,
                                  .store = store,
                                  .store_size = store->size,
                                  .is_inside = true,
                                  .is_alone = __libc_single_threaded,
                                  .callers = &task->caller,
                                  .caller_count = 1};

    uint64_t all = UINT64_MAX, earlier = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &earlier, sizeof all);
    start_helper(task);
    /* Yama lets only ancestors trace a process, and the descendants of one that it names. */
    if (task->outcome == MEMSYS_SCAN_UNTRACEABLE &&
        syscall(SYS_prctl, PR_SET_PTRACER, getpid(), 0, 0, 0) == 0) {
        start_helper(task);
        syscall(SYS_prctl, PR_SET_PTRACER, 0, 0, 0, 0);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &earlier, NULL, sizeof all);

    memsys_scan_outcome outcome = task->outcome;
    memsys_pages_unmap(task, sizeof *task);
    errno = saved_errno;
    return outcome;
}

__attribute__((noinline)) void memsys_scan_note_exit(const void *edge)
{
    static memsys_scan_caller exiting;
    frame innermost;
    __builtin_unwind_init();
    note_caller(&innermost);
    describe_caller(innermost, (uintptr_t)edge, &exiting);
    exiting.thread_pointer = (uintptr_t)__builtin_thread_pointer();
    memsys_own_guide.exiting = (uintptr_t)&exiting;
    __asm__ volatile("" : : : "memory");
}
