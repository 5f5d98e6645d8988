/* The allocator's clock, which stands still while other samples have their turn. Otherwise whatever
 * it does by the clock, such as purging, would come as many times too often as there are
 * contenders. */
#pragma once

#include <memsys.h>

/* Redirects clock_gettime and gettimeofday in the library, and in those that were loaded for it. */
void own_clock_give(const memsys_backend *backend);
void own_clock_stop(void);
void own_clock_resume(void);
