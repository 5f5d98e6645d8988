#ifndef MEMSYS_STATS_H
#define MEMSYS_STATS_H

struct memsys_thread;

/* Under the control lock: starts the stats of a record's new owner from zero. */
void memsys_stats_begin_thread(struct memsys_thread *thread);

#endif
