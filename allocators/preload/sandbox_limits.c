/* What the shim may still do under the filters that sandbox.c has read. */
#include "preload/shim.h"

#include <unistd.h>

struct shim_forbidden shim_forbidden;

/* The value holds a process id, so it is never a constant. */
bool shim_sandbox_keep_out(char *const *environment)
{
    static const char start[] = SEGMENT_VARIABLE "=";
    if (!__atomic_load_n(&shim_forbidden.start, __ATOMIC_RELAXED))
        return memsys_is_sandboxed();
    for (; environment && *environment; environment++)
        if (strncmp(*environment, start, strlen(start)) == 0 && (*environment)[strlen(start)])
            (*environment)[strlen(start)] = '\0';
    return true;
}

bool shim_sandbox_allows_masking(void)
{
    return !__atomic_load_n(&shim_forbidden.masking, __ATOMIC_RELAXED);
}

bool shim_sandbox_allows_scan(void)
{
    return !memsys_is_sandboxed() &&
           !(__atomic_load_n(&shim.header->filter_forbids_scan, __ATOMIC_RELAXED) &&
             shim_proc_number("/proc/self/status", "Seccomp_filters:") != shim.settings.filters);
}

pid_t shim_getpid(void)
{
    if (shim.header && !shim_forbidden.getpid)
        return getpid();
    return __atomic_load_n(&shim_dispatch.route, __ATOMIC_RELAXED) == SHIM_UNDECIDED
               ? memsys_thread_id()
               : shim.pid;
}
