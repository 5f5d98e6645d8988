/* What a thread that ptrace has stopped holds in its registers, and how far its stack is in use. */
#include "profile/scan/target.h"

#include "profile/capture/recorder.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

enum { RED_ZONE = 128, RESTART_UNLESS_HANDLED = 514 /* the kernel's ERESTARTNOHAND */ };

typedef struct user_regs_struct general_registers;

/* Returns how many words there were. */
static size_t read_set(pid_t id, unsigned set, void *words, size_t size)
{
    struct iovec place = {words, size};
    return syscall(SYS_ptrace, (long)PTRACE_GETREGSET, (long)id, (long)set, &place) == 0
               ? place.iov_len / sizeof(uint64_t)
               : 0;
}

static void keep(memsys_scan_caller *caller, const void *words, size_t size)
{
    memcpy(caller->registers, words, size);
    caller->register_count = size / sizeof(uint64_t);
}

#ifdef __x86_64__
void memsys_thread_hide_interruption(pid_t id)
{
    general_registers all;
    if (read_set(id, NT_PRSTATUS, &all, sizeof all) && (long)all.orig_rax >= 0 &&
        all.orig_rax != SYS_close && (long)all.rax == -EINTR)
        syscall(SYS_ptrace, (long)PTRACE_POKEUSER, (long)id, offsetof(struct user, regs.rax),
                (long)-RESTART_UNLESS_HANDLED);
}

static long call_of(const general_registers *all)
{
    return (long)all->orig_rax;
}

/* Returns whether the vector registers can hold anything but leftovers. They and the red zone do
 * not outlast a call, and a thread that waits in libc has made one. */
static bool describe(const general_registers *all, memsys_range libc, bool exits,
                     memsys_scan_caller *caller)
{
    bool has_called = exits || (call_of(all) >= 0 && memsys_range_holds(libc, all->rip));
    caller->sp = all->rsp - (has_called ? 0 : RED_ZONE);
    caller->thread_pointer = all->fs_base;
    caller->exit_frame = exits ? all->rbp : 0;
    uint64_t lasting[] = {all->rbx, all->rbp, all->r12, all->r13, all->r14, all->r15};
    if (exits)
        keep(caller, lasting, sizeof lasting);
    return !has_called;
}
#else
/* The kernel has forgotten which call it was by the time that the thread stops. */
void memsys_thread_hide_interruption(pid_t id)
{
    (void)id;
}

static long call_of(const general_registers *all)
{
    return (long)all->regs[8];
}

static bool describe(const general_registers *all, memsys_range libc, bool exits,
                     memsys_scan_caller *caller)
{
    (void)libc;
    caller->sp = all->sp;
    caller->exit_frame = exits ? all->regs[29] : 0;
    read_set(caller->id, NT_ARM_TLS, &caller->thread_pointer, sizeof caller->thread_pointer);
    if (exits)
        keep(caller, &all->regs[19], 11 * sizeof *all->regs);
    return !exits;
}
#endif

memsys_exit_call memsys_thread_exit_call(pid_t id)
{
    general_registers all;
    long call = read_set(id, NT_PRSTATUS, &all, sizeof all) ? call_of(&all) : -1;
    return call == SYS_exit_group ? MEMSYS_EXITS_PROCESS
           : call == SYS_exit     ? MEMSYS_EXITS_THREAD
                                  : MEMSYS_NO_EXIT_CALL;
}

static void add_vectors(memsys_scan_caller *caller)
{
    uint64_t *rest = caller->registers + caller->register_count;
    size_t room = sizeof caller->registers - caller->register_count * sizeof *rest;
    size_t count = read_set(caller->id, NT_X86_XSTATE, rest, room);
    caller->register_count +=
        count ? count : read_set(caller->id, NT_PRFPREG, rest, room & -(size_t)16);
}

/* The frames of exit hold only leftovers. The thread has noted where they began, and the registers
 * that they saved. */
static void leave_frames_of_exit(const memsys_scan_guide *guide, memsys_scan_caller *caller)
{
    memsys_scan_caller noted;
    if (!guide->exiting || !memsys_thread_read(caller->id, guide->exiting, &noted, sizeof noted) ||
        noted.thread_pointer != caller->thread_pointer)
        return;
    caller->sp = noted.sp;
    enum { MOST = sizeof noted.registers / sizeof *noted.registers };
    for (size_t i = 0; i < noted.register_count && caller->register_count < MOST; i++)
        caller->registers[caller->register_count++] = noted.registers[i];
}

/* What a malloc hook has on a side stack is its own. The program is as it was before that call. */
static void leave_side_stack(memsys_range side_stacks, memsys_scan_caller *caller)
{
    uint64_t saved[MEMSYS_SIDE_STACK_SAVED];
    uint64_t top = caller->sp + MEMSYS_SIDE_STACK_SIZE -
                   (caller->sp - side_stacks.start) % MEMSYS_SIDE_STACK_SIZE;
    if (!memsys_range_holds(side_stacks, caller->sp) ||
        !memsys_thread_read(caller->id, top - sizeof saved, saved, sizeof saved))
        return;
    keep(caller, saved, sizeof saved);
    caller->sp = saved[MEMSYS_SIDE_STACK_SAVED - 1];
}

bool memsys_thread_describe(pid_t id, uint64_t guide_address, memsys_scan_caller *caller)
{
    memsys_scan_guide guide = {0};
    general_registers all;
    caller->id = id;
    caller->register_count = 0;
    if (!read_set(id, NT_PRSTATUS, &all, sizeof all))
        return false;
    memsys_thread_read(id, guide_address, &guide, sizeof guide);
    keep(caller, &all, sizeof all);
    bool exits = call_of(&all) == SYS_exit_group;
    bool has_vectors = describe(&all, guide.libc, exits, caller);
    leave_side_stack(guide.side_stacks, caller);
    if (call_of(&all) == SYS_exit_group || call_of(&all) == SYS_exit)
        leave_frames_of_exit(&guide, caller);
    if (has_vectors)
        add_vectors(caller);
    uint8_t flag = 0;
    memsys_thread_read(id, caller->thread_pointer + guide.moving_offset, &flag, sizeof flag);
    return flag != MEMSYS_RECORDER_MOVING;
}

uint64_t memsys_scan_identity(pid_t id, uint64_t guide)
{
    uint64_t identity = 0;
    memsys_thread_read(id, guide + offsetof(memsys_scan_guide, identity), &identity,
                       sizeof identity);
    return identity;
}
