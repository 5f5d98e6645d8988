#include "benchmark/measure/worker/own_clock.h"

#include "backends/backend.h"
#include "base/dynamic.h"
#include "base/quantity.h"
#include "process/process.h"

#include <dlfcn.h>
#include <sys/time.h>
#include <time.h>

/* The team's threads read these only while they do not change. An allocator's own thread may see
 * the clock step back at a change, and one that is so busy ends the taking of turns. */
static _Atomic int64_t hidden_ns, stopped_at_ns;

void own_clock_stop(void)
{
    stopped_at_ns = process_now_ns();
}

void own_clock_resume(void)
{
    hidden_ns += process_now_ns() - stopped_at_ns;
    stopped_at_ns = 0;
}

static int own_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = clock_gettime(clock, time);
    if (result != 0 || clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID ||
        clock == CLOCK_THREAD_CPUTIME_ID)
        return result;
    int64_t stopped = stopped_at_ns;
    int64_t now = time->tv_sec * SECOND + time->tv_nsec - hidden_ns -
                  (stopped ? process_now_ns() - stopped : 0);
    /* A coarse clock lags by up to a tick, so less an exact time it could run backwards. */
    if (clock == CLOCK_MONOTONIC_COARSE) {
        static _Atomic int64_t latest;
        if (now > latest)
            latest = now;
        now = latest;
    }
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

static int own_gettimeofday(struct timeval *time, void *zone)
{
    (void)zone;
    struct timespec now;
    own_clock_gettime(CLOCK_REALTIME, &now);
    TIMESPEC_TO_TIMEVAL(time, &now);
    return 0;
}

static uintptr_t stand_in_for(const char *name)
{
    return text_equal(name, "clock_gettime")  ? (uintptr_t)own_clock_gettime
           : text_equal(name, "gettimeofday") ? (uintptr_t)own_gettimeofday
                                              : 0;
}

/* Interposing would not do: the library is loaded with RTLD_DEEPBIND, and finds libc's first. */
void own_clock_give(const memsys_backend *backend)
{
    struct link_map *module = NULL;
    if (backend != memsys_backend_system())
        dlinfo(backend->library, RTLD_DI_LINKMAP, &module);
    for (; module; module = module->l_next)
        memsys_dynamic_rebind(module, stand_in_for);
}
