#include "memsys/core/control.h"

#include "base/barrier.h"
#include "base/embedding.h"
#include "memsys/core/guard.h"
#include "memsys/core/hooks.h"
#include "memsys/core/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static unsigned switches;
static __thread bool is_choosing MEMSYS_TLS_MODEL;

/* Takes the file into every link of the archive. */
static __attribute__((used)) const char *const embedding = &memsys_embedding;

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

/* The fork held the lock, so the turnstile is open and no toggle is half done. */
static void resume_in_child(void)
{
    memsys_debug_after_fork(true);
    memsys_threads_forget_others();
    memsys_unlock();
}

/* An allocator's constructor can call a new that leads here, so the library is whole by now. */
static void choose_backend(const char *name)
{
    const memsys_backend *backend = NULL;
    is_choosing = true;
    if (memsys_backend_open(name, &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK)
        fprintf(stderr, "memsys: MEMSYS_BACKEND is ignored, and the backend is %s: %s\n",
                memsys_get_backend()->name, memsys_last_error());
    is_choosing = false;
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
    const char *backend = memsys_setting("MEMSYS_BACKEND");
    if (backend && *backend)
        choose_backend(backend);
    errno = saved_errno;
}

static void start_once(void)
{
    if (!is_choosing)
        pthread_once(&started, start);
}

void memsys_lock(void)
{
    start_once();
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
    start_once();
    return __atomic_load_n(&switches, __ATOMIC_ACQUIRE);
}

void memsys_switch_set(memsys_switch which, bool on)
{
    unsigned others = switches & ~(unsigned)which;
    __atomic_store_n(&switches, on ? others | which : others, __ATOMIC_RELEASE);
    memsys_threads_alert();
}
