/* A thread that notes RSS and live bytes while a pass runs. However long that takes, it keeps at
 * most TIMELINE_POINTS evenly spaced points. */
#pragma once

#include "benchmark/measure/worker/exchange.h"

/* The threads need their inspection records. One timeline at a time. */
bool timeline_begin(timeline *line, const workload_thread *threads, size_t count, int64_t idle_rss);
void timeline_end(void);
