/* Names for the code that a runtime generates. */
#include "base/status.h"
#include "profile/capture/guest.h"
#include "profile/capture/labels.h"
#include "profile/capture/recorder.h"

memsys_status memsys_code_name(const void *start, size_t size, const char *function,
                               const char *file, uint32_t line)
{
    uint64_t end = (uintptr_t)start + size;
    if (end <= (uintptr_t)start || !function)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                           "memsys_code_name needs a name, and a range of at least one byte");
    memsys_recorder_prepare();
    memsys_store *store = memsys_store_open();
    memsys_store_ref label = store ? memsys_labels_intern(store, function, file, line) : 0;
    if (!label || !memsys_guest_label_code((uintptr_t)start, end, label))
        return memsys_store_no_memory();
    __atomic_store_n(&memsys_guest_is_known, true, __ATOMIC_RELAXED);
    return MEMSYS_OK;
}

void memsys_code_forget(const void *start, size_t size)
{
    uint64_t end = (uintptr_t)start + size;
    if (size)
        memsys_guest_label_code((uintptr_t)start, end < size ? UINT64_MAX : end, 0);
}
