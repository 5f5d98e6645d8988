#include "memsys/thread.h"

memsys_thread *memsys_threads_map(size_t count)
{
    return memsys_pages_map(count * sizeof(memsys_thread));
}
