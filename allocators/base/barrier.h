/* A memory barrier on every running thread of the process, paid for by the caller alone. */
#pragma once

#include <stdbool.h>

/* False if the kernel lacks or refuses membarrier, or MEMSYS_MEMBARRIER=0 is in the environment. */
bool memsys_barrier_available(void);
/* Both return whether the barrier took place. The second is far slower and needs no membarrier. */
bool memsys_barrier(void);
bool memsys_barrier_by_migration(void);
