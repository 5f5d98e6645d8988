/* The library's start, at its first use, and what it does around a fork. */
#include "base/barrier.h"
#include "memsys/core/guard.h"
#include "memsys/core/hooks.h"
#include "memsys/core/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static void prepare_fork(void)
{
    memsys_lock_without_start();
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
    if (memsys_backend_open(name, &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK)
        fprintf(stderr, "memsys: MEMSYS_BACKEND is ignored, and the backend is %s: %s\n",
                memsys_get_backend()->name, memsys_last_error());
}

void memsys_start(void)
{
    int saved_errno = errno;

    bool dumps = memsys_dump_configure();
    if (MEMSYS_HAS_STATS && (memsys_setting_is("MEMSYS_STATS", "1") ||
                             (dumps && !memsys_setting_is("MEMSYS_STATS", "0"))))
        memsys_switch_store(MEMSYS_SWITCH_STATS, true);
    if (memsys_setting_is("MEMSYS_DEBUG", "1"))
        memsys_switch_store(MEMSYS_SWITCH_DEBUG, true);
    if (!memsys_host.never_swaps && !memsys_barrier_available())
        memsys_switch_store(MEMSYS_SWITCH_FENCED, true);
    memsys_threads_start();
    memsys_guard_start(memsys_switches() & MEMSYS_SWITCH_DEBUG);
    pthread_atfork(prepare_fork, resume_in_parent, resume_in_child);
    const char *backend = memsys_setting("MEMSYS_BACKEND");
    if (backend && *backend)
        choose_backend(backend);
    errno = saved_errno;
}
