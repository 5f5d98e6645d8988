/* The kernel says nothing of a process that has ended, so one that is about to end asks the harness
 * to read its pages first. That takes milliseconds, too long for each of a test suite's processes.
 * So only the largest so far asks, and the program itself unless it is far smaller. */
#include "preload/shim.h"

#include <fcntl.h>
#include <signal.h>

enum { PAUSE_NS = 50000000, MOST_PAUSES = 100 };

static bool is_worth_a_look(segment_header *header)
{
    int64_t size = shim_proc_number("/proc/thread-self/status", "VmRSS:");
    int64_t largest = __atomic_load_n(&header->largest_end, __ATOMIC_RELAXED);
    bool is_program = shim.process->parent == header->watcher && !shim.is_forked;
    if (size <= (is_program ? largest / 2 : largest + largest / 8))
        return false;
    __atomic_store_n(&header->largest_end, size, __ATOMIC_RELAXED);
    return true;
}

/* The harness may be gone, and its process id another's. */
static bool is_harness_there(void)
{
    char target[8];
    return readlinkat(AT_FDCWD, shim_segment_path(), target, sizeof target) == sizeof target &&
           memcmp(target, "/memfd:m", sizeof target) == 0;
}

static void ask(void *nothing)
{
    (void)nothing;
    segment_header *header = shim.header;
    if (!is_worth_a_look(header))
        return;
    bool has_asked = false;
    for (int pauses = 0; pauses < MOST_PAUSES && is_harness_there(); pauses++) {
        int32_t waiting = has_asked ? __atomic_load_n(&header->awaits_look, __ATOMIC_ACQUIRE) : 0;
        if (has_asked && waiting != shim.pid)
            return;
        if (!has_asked && __atomic_compare_exchange_n(&header->awaits_look, &waiting, shim.pid,
                                                      false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            has_asked = true;
            waiting = shim.pid;
            if (syscall(SYS_tgkill, header->watcher, header->watcher, SIGCHLD) != 0)
                return;
        }
        segment_await(&header->awaits_look, waiting, PAUSE_NS);
    }
}

void shim_last_look(void)
{
    if (shim.header->watcher && !memsys_is_sandboxed())
        shim_call_on_own_stack(ask, NULL);
}
