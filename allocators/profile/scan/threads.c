/* Stops a process's threads by ptrace, which needs no signal and works whatever they have blocked.
 */
#include "profile/scan/target.h"

#include "base/clock.h"
#include "profile/capture/recorder.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 5,
    NAP_NS = 50000,
    CHANCES_TO_MOVE_ON = 100,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    RED_ZONE = 128,
    VECTOR_WORDS = 2048
};

typedef enum halt { HALT_STOPPED, HALT_GONE, HALT_REFUSED, HALT_LATE, HALT_MOVING } halt;

typedef struct stopper {
    memsys_target *target;
    uint64_t deadline_ns;
} stopper;

static long trace(long request, pid_t id, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, request, (long)id, address, data);
}

/* Returns how many words there were. */
static size_t read_set(pid_t id, unsigned set, void *words, size_t size)
{
    struct iovec place = {words, size};
    return trace(PTRACE_GETREGSET, id, set, (uintptr_t)&place) == 0
               ? place.iov_len / sizeof(uint64_t)
               : 0;
}

/* False once it is too late. */
static bool nap(const stopper *state)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    return memsys_clock_ns(CLOCK_MONOTONIC) < state->deadline_ns;
}

/* A first thread that has ended stays in the list. */
static bool is_gone(pid_t pid, pid_t id)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/task/%d/stat", pid, id);
    long descriptor = memsys_open_bare(text);
    if (descriptor < 0)
        return errno == ENOENT || errno == ESRCH;
    long size = syscall(SYS_read, descriptor, text, sizeof text - 1);
    syscall(SYS_close, descriptor);
    text[size > 0 ? size : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return !name_end || name_end[2] == 'Z' || name_end[2] == 'X';
}

#ifdef __x86_64__
/* A few calls, such as epoll_wait, would fail with EINTR though no handler ran. */
static void hide_interruption(pid_t id)
{
    struct user_regs_struct all;
    if (read_set(id, NT_PRSTATUS, &all, sizeof all) && (long)all.orig_rax >= 0 &&
        all.orig_rax != SYS_close && (long)all.rax == -EINTR)
        trace(PTRACE_POKEUSER, id, offsetof(struct user, regs.rax),
              (uintptr_t)-RESTART_UNLESS_HANDLED);
}

/* Returns whether the vector registers can hold anything but leftovers. They and the red zone do
 * not outlast a call, and a thread that waits in libc has made one. */
static bool describe(const memsys_target *target, const struct user_regs_struct *all,
                     memsys_stopped_thread *thread)
{
    bool waits = (long)all->orig_rax >= 0 && memsys_range_holds(target->guide.libc, all->rip);
    thread->stack_low = all->rsp - (waits ? 0 : RED_ZONE);
    thread->thread_pointer = all->fs_base;
    return !waits;
}
#else
/* The kernel has forgotten which call it was by the time that the thread stops. */
static void hide_interruption(pid_t id)
{
    (void)id;
}

static bool describe(const memsys_target *target, const struct user_regs_struct *all,
                     memsys_stopped_thread *thread)
{
    (void)target;
    thread->stack_low = all->sp;
    read_set(thread->id, NT_ARM_TLS, &thread->thread_pointer, sizeof thread->thread_pointer);
    return true;
}
#endif

/* Never waits for an exit: that status may be meant for the scanner's own process. */
static halt interrupt(const stopper *state, memsys_stopped_thread *thread)
{
    trace(PTRACE_INTERRUPT, thread->id, 0, 0);
    siginfo_t event = {0};
    while (syscall(SYS_waitid, P_PID, thread->id, &event, WSTOPPED | WNOHANG | __WALL, NULL) != 0 ||
           !event.si_pid) {
        if (is_gone(state->target->job->pid, thread->id))
            return HALT_GONE;
        if (!nap(state))
            return HALT_LATE;
    }
    thread->signal = event.si_status >> 8 ? 0 : event.si_status;
    if (event.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        hide_interruption(thread->id);
    return HALT_STOPPED;
}

/* Its pointers may then be where the scan does not look. */
static bool is_midway(memsys_target *target, const memsys_stopped_thread *thread)
{
    uint8_t flag = 0;
    memsys_target_read(target, thread->thread_pointer + target->guide.moving_offset, &flag, 1);
    return flag == MEMSYS_RECORDER_MOVING ||
           memsys_range_holds(target->guide.side_stacks, thread->stack_low + RED_ZONE);
}

static halt stop_when_settled(const stopper *state, memsys_stopped_thread *thread)
{
    memsys_target *target = state->target;
    for (int chance = 0;; chance++) {
        halt result = interrupt(state, thread);
        if (result != HALT_STOPPED)
            return result;
        struct user_regs_struct all;
        size_t count = read_set(thread->id, NT_PRSTATUS, &all, sizeof all);
        if (!count)
            return HALT_GONE;
        if (!target->job->is_inside)
            target->reader = thread->id;
        if (!target->guide.allocator_pages) /* it can be read only through a thread that lives */
            memsys_target_read(target, target->job->guide, &target->guide, sizeof target->guide);
        bool has_vectors = describe(target, &all, thread);
        if (!is_midway(target, thread)) {
            uint64_t words[VECTOR_WORDS];
            memsys_list_append(&target->registers, memcpy(words, &all, sizeof all), count);
            if (has_vectors &&
                ((count = read_set(thread->id, NT_X86_XSTATE, words, sizeof words)) ||
                 (count = read_set(thread->id, NT_PRFPREG, words, sizeof words))))
                memsys_list_append(&target->registers, words, count);
            return HALT_STOPPED;
        }
        if (chance == CHANCES_TO_MOVE_ON)
            return HALT_MOVING;
        trace(PTRACE_CONT, thread->id, 0, (uintptr_t)thread->signal);
        thread->signal = 0;
        nap(state);
    }
}

static halt stop(const stopper *state, pid_t id)
{
    memsys_target *target = state->target;
    if (trace(PTRACE_SEIZE, id, 0, 0) != 0)
        return is_gone(target->job->pid, id) ? HALT_GONE : HALT_REFUSED;
    memsys_stopped_thread thread = {.id = id};
    halt result = stop_when_settled(state, &thread);
    if (result != HALT_GONE)
        memsys_list_push(&target->threads, &thread);
    return result;
}

/* The kernel lists threads in the same order each time, so the search starts after the last hit. */
static bool is_listed(const memsys_target *target, pid_t id, size_t *hint)
{
    for (size_t i = 0; i < target->threads.count; i++)
        if (target->threads.items[(*hint)++ % target->threads.count].id == id)
            return true;
    return false;
}

static halt stop_listed(const stopper *state, long folder)
{
    char entries[4096] __attribute__((aligned(8)));
    size_t hint = 0;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)&entries[at])->d_reclen) {
            pid_t id = 0;
            for (const char *digit = &entries[at] + offsetof(struct dirent64, d_name);
                 *digit >= '0'; digit++)
                id = id * 10 + (*digit - '0');
            halt result = id && !is_listed(state->target, id, &hint) ? stop(state, id) : HALT_GONE;
            if (result != HALT_STOPPED && result != HALT_GONE)
                return result;
        }
    }
    return HALT_STOPPED;
}

static void let_go(memsys_target *target)
{
    for (size_t i = target->job->caller != NULL; i < target->threads.count; i++)
        trace(PTRACE_DETACH, target->threads.items[i].id, 0,
              (uintptr_t)target->threads.items[i].signal);
    memsys_list_free(&target->threads);
    memsys_list_free(&target->registers);
}

static void add_caller(memsys_target *target)
{
    const memsys_scan_caller *caller = target->job->caller;
    if (!caller)
        return;
    memsys_list_push(&target->threads,
                     (&(memsys_stopped_thread){caller->id, 0, caller->sp, caller->thread_pointer}));
    memsys_list_append(&target->registers, caller->registers, caller->register_count);
}

/* /proc may have been mounted for another pid namespace, whose numbers mean nothing here. */
static bool proc_is_ours(void)
{
    char link[32] = "", own[32];
    snprintf(own, sizeof own, "%ld", syscall(SYS_getpid));
    return readlink("/proc/self", link, sizeof link - 1) > 0 && strcmp(link, own) == 0;
}

memsys_scan_outcome memsys_threads_stop(memsys_target *target)
{
    const memsys_scan_job *job = target->job;
    stopper state = {target,
                     memsys_clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * MEMSYS_SECOND_NS};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", job->pid);
    add_caller(target);
    /* A thread can start another until it is stopped. */
    for (bool is_whole = job->caller && job->caller->is_alone; !is_whole;) {
        size_t known = target->threads.count;
        __atomic_store_n(&job->store->scan_is_due, true, __ATOMIC_RELAXED);
        long folder = proc_is_ours() ? memsys_open_bare(path) : -1;
        if (folder < 0)
            return MEMSYS_SCAN_NO_PROC;
        halt result = stop_listed(&state, folder);
        syscall(SYS_close, folder);
        is_whole = result == HALT_STOPPED && known == target->threads.count;
        if (result == HALT_REFUSED)
            return MEMSYS_SCAN_UNTRACEABLE;
        if (result == HALT_MOVING) { /* it may wait for a lock that a stopped thread holds */
            let_go(target);
            add_caller(target);
        }
        if (result == HALT_LATE || (result == HALT_MOVING && !nap(&state)))
            return MEMSYS_SCAN_RESTLESS;
    }
    return target->threads.failed || target->registers.failed ? MEMSYS_SCAN_NO_MEMORY
           : target->threads.count                            ? MEMSYS_SCAN_DONE
                                                              : MEMSYS_SCAN_NOT_MADE;
}

void memsys_threads_release(memsys_target *target)
{
    __atomic_store_n(&target->job->store->scan_is_due, false, __ATOMIC_RELAXED);
    let_go(target);
}
