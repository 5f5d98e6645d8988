/* Fault injection. Attempts are numbered by one shared counter, so exactly one is the nth however
 * many threads allocate. Nothing here is reached unless a fault is set. */
#include "memsys/core/path.h"

static uint64_t attempts, failures;
static uint64_t first_to_fail, last_to_fail;

bool memsys_fault_strikes(void)
{
    uint64_t number = __atomic_add_fetch(&attempts, 1, __ATOMIC_ACQUIRE);
    if (number < __atomic_load_n(&first_to_fail, __ATOMIC_RELAXED) ||
        number > __atomic_load_n(&last_to_fail, __ATOMIC_RELAXED))
        return false;
    __atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);
    return true;
}

memsys_status memsys_fault_inject(uint64_t nth, memsys_fault_mode mode)
{
    if (nth == 0 || (mode != MEMSYS_FAIL_ONCE && mode != MEMSYS_FAIL_FROM_THEN_ON))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_fault_inject counts allocations from 1, and its mode is "
                           "MEMSYS_FAIL_ONCE or MEMSYS_FAIL_FROM_THEN_ON");
    memsys_lock();
    __atomic_store_n(&first_to_fail, nth, __ATOMIC_RELAXED);
    __atomic_store_n(&last_to_fail, mode == MEMSYS_FAIL_ONCE ? nth : UINT64_MAX, __ATOMIC_RELAXED);
    __atomic_store_n(&failures, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&attempts, 0, __ATOMIC_RELEASE);
    memsys_switch_set(MEMSYS_SWITCH_FAULTS, true);
    memsys_unlock();
    return MEMSYS_OK;
}

void memsys_fault_clear(void)
{
    memsys_lock();
    memsys_switch_set(MEMSYS_SWITCH_FAULTS, false);
    memsys_unlock();
}

uint64_t memsys_fault_attempts(void)
{
    return __atomic_load_n(&attempts, __ATOMIC_RELAXED);
}

uint64_t memsys_fault_failures(void)
{
    return __atomic_load_n(&failures, __ATOMIC_RELAXED);
}
