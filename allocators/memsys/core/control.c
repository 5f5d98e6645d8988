#include "memsys/core/control.h"

#include "base/embedding.h"
#include "memsys/core/hooks.h"

#include <pthread.h>

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static unsigned switches;
static __thread bool is_starting MEMSYS_TLS_MODEL;

/* Takes the file into every link of the archive. */
static __attribute__((used)) const char *const embedding = &memsys_embedding;

void memsys_lock_without_start(void)
{
    pthread_mutex_lock(&control_lock);
}

/* A backend that the start loads may call the library. */
static void start(void)
{
    is_starting = true;
    memsys_start();
    is_starting = false;
}

static void start_once(void)
{
    if (!is_starting)
        pthread_once(&started, start);
}

void memsys_lock(void)
{
    start_once();
    memsys_lock_without_start();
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

void memsys_switch_store(memsys_switch which, bool on)
{
    unsigned others = switches & ~(unsigned)which;
    __atomic_store_n(&switches, on ? others | which : others, __ATOMIC_RELEASE);
}
