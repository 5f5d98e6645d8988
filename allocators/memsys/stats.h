/* What the rest of the library needs of the stats. All of it runs under the control lock. */
#ifndef MEMSYS_STATS_H
#define MEMSYS_STATS_H

#include "memsys/core.h"

struct memsys_thread;

void memsys_stats_set(bool on);
/* 0 with stats off, and a new number each time they go on. */
uint64_t memsys_stats_period(void);
/* With stats off, gives what was counted while they were on. */
void memsys_stats_snapshot(memsys_stats *stats);
/* Starts the stats of a record's new owner from zero. */
void memsys_stats_begin_thread(struct memsys_thread *thread);

#endif
