/* A thread can have one tracer. So where the harness's follower is in the way of a debugger, or of
 * the scan's helper, it is asked to let go of that thread. */
#include "preload/next.h"
#include "preload/shim.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/ptrace.h>

/* The follower may be in a long scan of another process, or have been killed. */
enum { NAP_NS = 10000000, MOST_NAPS = 3000 };

bool shim_tracing_release(pid_t id)
{
    segment_header *header = shim.header;
    if (!header || memsys_is_sandboxed() || id <= 0)
        return false;
    int saved_errno = errno;
    bool has_asked = false;
    for (int naps = 0; naps < MOST_NAPS && __atomic_load_n(&header->is_followed, __ATOMIC_SEQ_CST);
         naps++) {
        int32_t asked = __atomic_load_n(&header->release, __ATOMIC_ACQUIRE);
        if (has_asked && asked != id)
            break;
        if (asked)
            segment_await(&header->release, asked, NAP_NS);
        else if ((has_asked = __atomic_compare_exchange_n(&header->release, &asked, id, false,
                                                          __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)))
            segment_ring(header);
    }
    errno = saved_errno;
    return has_asked;
}

bool shim_tracing_make_way(long request, pid_t id)
{
    if (errno != EPERM)
        return false;
    if (request == PTRACE_TRACEME)
        return shim_tracing_release(memsys_is_sandboxed() ? 0 : gettid());
    return (request == PTRACE_ATTACH || request == PTRACE_SEIZE) && shim_tracing_release(id);
}

SHIM_EXPORT long ptrace(enum __ptrace_request request, ...)
{
    shim_current_route();
    va_list rest;
    va_start(rest, request);
    pid_t id = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *);
    void *data = va_arg(rest, void *);
    va_end(rest);
    long result = shim_next.ptrace(request, id, address, data);
    return result == -1 && shim_tracing_make_way(request, id)
               ? shim_next.ptrace(request, id, address, data)
               : result;
}
