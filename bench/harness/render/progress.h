/* A progress bar with the time left, on standard error, and only on a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    bool visible;
    int64_t started_ns, drawn_ns;
} progress;

progress progress_begin(void);
/* `done` runs from 0 to 1. It draws at most ten times a second. */
void progress_show(progress *bar, double done, const char *activity);
/* Before anything else is printed, and at the end. */
void progress_clear(progress *bar);
