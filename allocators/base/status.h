#pragma once

#include "memsys/core.h"

/* Stores the message for memsys_last_error and returns status. It can allocate, so not under a
 * lock. */
__attribute__((format(printf, 2, 3))) memsys_status memsys_fail(memsys_status status,
                                                                const char *format, ...);
