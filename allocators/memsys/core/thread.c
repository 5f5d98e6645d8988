#include "memsys/core/thread.h"

#include "memsys/core/hooks.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Stand-ins that lead to the slow path and are never ready. Nothing reads what is counted in them.
 */
static memsys_thread not_yet_attached = {.hot = MEMSYS_DIVERTED_HOT_STATE};
static memsys_thread already_exited = {.hot = MEMSYS_DIVERTED_HOT_STATE};

/* The alignment is for tcmalloc, whose thread-local data needs it. glibc refuses a dlopen that
 * needs more than the process started with, which on AArch64 would be 16. */
__thread memsys_hot_state *memsys_own_hot_state
    __attribute__((tls_model("initial-exec"), aligned(64))) = &not_yet_attached.hot;
extern __thread memsys_hot_state *memsys_exported_hot_state
    __attribute__((alias("memsys_own_hot_state")));

static memsys_thread *records;
static memsys_thread *vacant;
static size_t record_count;
static uint64_t latest_serial;
static size_t next_search_for_dead = 8;

static pthread_key_t exit_key;
static bool have_exit_key;

/* Recursive, because an allocator that is called with the spare in hand may call memsys. */
static pthread_mutex_t spare_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static memsys_thread *spare;

memsys_thread *memsys_threads(void)
{
    return __atomic_load_n(&records, __ATOMIC_ACQUIRE);
}

static void enlist(memsys_thread *thread)
{
    thread->next = records;
    record_count++;
    __atomic_store_n(&records, thread, __ATOMIC_RELEASE);
}

static void vacate(memsys_thread *thread)
{
    assert(thread->owner && !thread->is_spare); /* or two threads could claim it */
    memsys_ledger_close(thread);
    thread->owner = 0;
    thread->next_vacant = vacant;
    vacant = thread;
}

static void detach(void *thread)
{
    memsys_own_hot_state = &already_exited.hot;
    memsys_lock();
    vacate(thread);
    memsys_unlock();
}

/* A thread whose first call comes in the last round of key destructors is never detached. Looking
 * only when the registry has doubled keeps the cost for each thread constant. */
void memsys_threads_vacate_dead(void)
{
    int saved_errno = errno;
    pid_t process = getpid();
    size_t alive = 0;
    for (memsys_thread *thread = records; thread; thread = thread->next) {
        if (thread->owner && tgkill(process, thread->owner, 0) != 0 && errno == ESRCH)
            vacate(thread);
        alive += thread->owner != 0;
    }
    next_search_for_dead = 2 * alive > record_count ? 2 * alive : record_count;
    errno = saved_errno;
}

static memsys_thread *claim(void)
{
    if (!vacant && record_count >= next_search_for_dead && !memsys_is_sandboxed())
        memsys_threads_vacate_dead();
    memsys_thread *thread = vacant;
    if (thread)
        vacant = thread->next_vacant;
    else if ((thread = memsys_host.map_thread_record(sizeof(memsys_thread))))
        enlist(thread);
    else
        return NULL;
    assert(!thread->owner);
    thread->owner = memsys_thread_id();
    thread->serial = ++latest_serial;
    memset(thread->observer.words, 0, sizeof thread->observer.words);
    memsys_stats_begin_thread(thread);
    return thread;
}

/* Under the control lock, so that an alert cannot be overwritten with an older route. */
static void read_switches(memsys_thread *thread)
{
    thread->switches = memsys_switches();
    thread->stats_period = memsys_stats_period();
    memsys_hot_route(&thread->hot, thread->switches);
    __atomic_store_n(&thread->ready, true, __ATOMIC_RELAXED);
    memsys_ledger_settle(thread);
}

static memsys_thread *borrow_spare(void)
{
    pthread_mutex_lock(&spare_lock);
    if (!__atomic_load_n(&spare->ready, __ATOMIC_RELAXED)) {
        memsys_lock();
        read_switches(spare);
        memsys_unlock();
    }
    return spare;
}

void memsys_thread_leave_spare(void)
{
    /* No thread answers for the spare's share of the peak's error, so it holds nothing back. */
    memsys_ledger_close(spare);
    pthread_mutex_unlock(&spare_lock);
}

memsys_thread *memsys_thread_enter_slowly(void)
{
    memsys_switches(); /* starting the library can give this thread a record */
    memsys_thread *thread = memsys_own_thread();
    if (thread == &already_exited)
        return borrow_spare();

    int saved_errno = errno;
    bool first_call = thread == &not_yet_attached;
    memsys_lock();
    if (first_call)
        thread = claim();
    if (thread) {
        read_switches(thread);
        memsys_own_hot_state = &thread->hot;
    }
    memsys_unlock();
    /* This can allocate, so it comes when the thread is ready and the lock is free. */
    if (thread && first_call && have_exit_key)
        pthread_setspecific(exit_key, thread);
    errno = saved_errno;
    return thread ? thread : borrow_spare();
}

static void make_spare(void)
{
    static memsys_thread last_resort;
    spare = memsys_host.map_thread_record(sizeof(memsys_thread));
    if (!spare)
        spare = &last_resort;
    spare->is_spare = true;
    enlist(spare);
}

void memsys_threads_start(void)
{
    have_exit_key = pthread_key_create(&exit_key, detach) == 0;
    make_spare();
}

void memsys_threads_restart(void)
{
    memsys_lock_reset();
    records = vacant = NULL;
    record_count = 0;
    spare_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    make_spare();
    memsys_thread *thread = claim();
    if (thread)
        read_switches(thread);
    memsys_own_hot_state = thread ? &thread->hot : &already_exited.hot;
    if (have_exit_key)
        pthread_setspecific(exit_key, thread);
}

void memsys_threads_alert(void)
{
    for (memsys_thread *thread = records; thread; thread = thread->next) {
        __atomic_store_n(&thread->ready, false, __ATOMIC_RELAXED);
        memsys_hot_divert(&thread->hot);
    }
}

void memsys_switch_set(memsys_switch which, bool on)
{
    memsys_switch_store(which, on);
    memsys_threads_alert();
}

void memsys_threads_forget_others(void)
{
    spare_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    memsys_ledger_close(spare);
    for (memsys_thread *thread = records; thread; thread = thread->next) {
        if (thread == memsys_own_thread())
            thread->owner = memsys_thread_id();
        else if (thread->owner)
            vacate(thread);
    }
}

bool memsys_threads_alone(void)
{
    for (const memsys_thread *thread = records; thread; thread = thread->next)
        if (thread->owner && thread != memsys_own_thread())
            return false;
    return true;
}
