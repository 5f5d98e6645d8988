/* Stops a process's threads by ptrace, which needs no signal and works whatever they have blocked.
 */
#include "profile/scan/target.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, NAP_NS = 50000, CHANCES_TO_MOVE_ON = 100 };

typedef enum halt { HALT_STOPPED, HALT_GONE, HALT_REFUSED, HALT_LATE, HALT_MOVING } halt;

typedef struct stopper {
    memsys_target *target;
    uint64_t deadline_ns;
} stopper;

static long trace(long request, pid_t id, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, request, (long)id, address, data);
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
    char path[48], text[128];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, id);
    const char *fields = memsys_read_stat(path, text, sizeof text);
    return fields ? fields[1] == 'Z' || fields[1] == 'X' : errno == ENOENT || errno == ESRCH;
}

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
    thread->status = W_STOPCODE(event.si_status);
    if (event.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        memsys_thread_hide_interruption(thread->id);
    return HALT_STOPPED;
}

/* With the signal that it was about to take. */
static void resume(const memsys_target *target, memsys_stopped_thread *thread, long request)
{
    if (!thread->was_traced)
        trace(request, thread->id, 0,
              thread->status >> 16 ? 0 : (uintptr_t)WSTOPSIG(thread->status));
    else if (thread->status)
        target->job->serve_stop(thread->id, thread->status);
    thread->status = 0;
}

static halt stop_when_settled(const stopper *state, memsys_stopped_thread *thread)
{
    memsys_target *target = state->target;
    for (int chance = 0;; chance++) {
        halt result = interrupt(state, thread);
        if (result != HALT_STOPPED)
            return result;
        memsys_scan_caller seen;
        bool is_settled = memsys_thread_describe(thread->id, target->job->guide, &seen);
        if (!seen.register_count)
            return HALT_GONE;
        if (!target->job->is_inside)
            target->reader = thread->id;
        if (is_settled) {
            thread->stack_low = seen.sp;
            thread->thread_pointer = seen.thread_pointer;
            thread->exit_frame = seen.exit_frame;
            memsys_list_append(&target->registers, seen.registers, seen.register_count);
            return HALT_STOPPED;
        }
        if (chance == CHANCES_TO_MOVE_ON)
            return HALT_MOVING;
        resume(target, thread, PTRACE_CONT);
        nap(state);
    }
}

static halt stop(const stopper *state, pid_t id)
{
    memsys_target *target = state->target;
    memsys_stopped_thread thread = {.id = id};
    thread.was_traced = target->job->serve_stop && trace(PTRACE_INTERRUPT, id, 0, 0) == 0;
    if (!thread.was_traced && trace(PTRACE_SEIZE, id, 0, 0) != 0)
        return is_gone(target->job->pid, id) ? HALT_GONE : HALT_REFUSED;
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
    for (size_t i = target->job->caller_count; i < target->threads.count; i++)
        resume(target, &target->threads.items[i], PTRACE_DETACH);
    memsys_list_free(&target->threads);
    memsys_list_free(&target->registers);
}

static void add_callers(memsys_target *target)
{
    for (size_t i = 0; i < target->job->caller_count; i++) {
        const memsys_scan_caller *caller = &target->job->callers[i];
        memsys_list_push(&target->threads,
                         (&(memsys_stopped_thread){caller->id, .stack_low = caller->sp,
                                                   .thread_pointer = caller->thread_pointer,
                                                   .exit_frame = caller->exit_frame}));
        memsys_list_append(&target->registers, caller->registers, caller->register_count);
        memsys_list_push(&target->registers, &caller->sp); /* a fiber's stack can be a block */
    }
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
    add_callers(target);
    /* A thread can start another until it is stopped. */
    for (bool is_whole = job->is_alone; !is_whole;) {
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
            add_callers(target);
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
