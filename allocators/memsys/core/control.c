#include "memsys/core/control.h"

#include "base/barrier.h"
#include "memsys/core/guard.h"
#include "memsys/core/hooks.h"
#include "memsys/core/thread.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static unsigned switches;

static void take_lock(void)
{
    pthread_mutex_lock(&control_lock);
}

static void prepare_fork(void)
{
    take_lock();
    memsys_debug_before_fork();
}

static void resume_in_parent(void)
{
    memsys_debug_after_fork(false);
    memsys_unlock();
}

/* The fork held the lock, so the gate is open and no toggle is half done. */
static void resume_in_child(void)
{
    memsys_debug_after_fork(true);
    memsys_threads_forget_others();
    memsys_unlock();
}

static void start(void)
{
    int saved_errno = errno;

    bool dumps = memsys_dump_configure();
    if (MEMSYS_HAS_STATS && (memsys_setting_is("MEMSYS_STATS", "1") ||
                             (dumps && !memsys_setting_is("MEMSYS_STATS", "0"))))
        switches |= MEMSYS_SWITCH_STATS;
    if (memsys_setting_is("MEMSYS_DEBUG", "1"))
        switches |= MEMSYS_SWITCH_DEBUG;
    if (!memsys_host.never_swaps && !memsys_barrier_available())
        switches |= MEMSYS_SWITCH_FENCED;
    memsys_threads_start();
    memsys_guard_start(switches & MEMSYS_SWITCH_DEBUG);
    pthread_atfork(prepare_fork, resume_in_parent, resume_in_child);
    errno = saved_errno;
}

void memsys_lock(void)
{
    pthread_once(&started, start);
    take_lock();
}

void memsys_unlock(void)
{
    pthread_mutex_unlock(&control_lock);
}

void memsys_lock_reset(void)
{
    control_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

unsigned memsys_switches(void)
{
    pthread_once(&started, start);
    return __atomic_load_n(&switches, __ATOMIC_ACQUIRE);
}

void memsys_switch_set(memsys_switch which, bool on)
{
    unsigned others = switches & ~(unsigned)which;
    __atomic_store_n(&switches, on ? others | which : others, __ATOMIC_RELEASE);
    memsys_threads_alert();
}
