#include "memsys/core/observer.h"

#include "memsys/core/guard.h"

const memsys_observer *memsys_current_observer;

void memsys_observer_install(const memsys_observer *observer)
{
    __atomic_store_n(&memsys_current_observer, observer, __ATOMIC_RELEASE);
    memsys_guard_open();
}
