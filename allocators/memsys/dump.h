#ifndef MEMSYS_DUMP_H
#define MEMSYS_DUMP_H

#include <stdbool.h>

/* At start-up: reads the environment, and returns whether it asks for a dump at exit. */
bool memsys_dump_configure(void);

#endif
