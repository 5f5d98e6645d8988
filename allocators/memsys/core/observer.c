#include "memsys/core/observer.h"

#include "memsys/core/guard.h"

const memsys_observer *memsys_current_observer;

void memsys_observer_install(const memsys_observer *observer)
{
    __atomic_store_n(&memsys_current_observer, observer, __ATOMIC_RELEASE);
    memsys_guard_open();
}

void (*memsys_observer_wrap_free(void (*free_block)(void *)))(void *)
{
    const memsys_observer *observer = memsys_observer_get();
    return observer ? observer->wrap_free(free_block) : free_block;
}

void memsys_observe_refused_swap(void)
{
    const memsys_observer *observer = memsys_observer_get();
    if (observer)
        observer->refused_swap();
}
