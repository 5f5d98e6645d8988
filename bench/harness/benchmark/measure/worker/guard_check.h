/* Tries the swap guard in a sample, outside the timed part. */
#pragma once

#include <memsys.h>

typedef struct guard_check {
    const memsys_backend *measured, *other;
    bool held;
} guard_check;

/* Returns false if there is no memory for a second backend. */
bool guard_check_begin(guard_check *check, const memsys_backend *measured);
/* While the workload's threads are parked: with its blocks live, a swap must be refused. */
void guard_check_live(guard_check *check);
/* After the drain: one live block must be enough to refuse a swap, and with none it must succeed.
 * It allocates, so the counters must have been read. `cheat` hides that block from memsys. */
void guard_check_drained(guard_check *check, bool cheat);
