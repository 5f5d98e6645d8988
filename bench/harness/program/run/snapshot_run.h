/* Reports on a process that is running already, once or at each interval of a watch. The report
 * is that of its `exec` if it has one, and else what the kernel's files tell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct snapshot_settings {
    const char *json, *junit, *html;
    int64_t top, watch_ns, duration_ns;
    bool lost;
} snapshot_settings;

/* Returns the exit status. */
int snapshot_run(const snapshot_settings *settings, pid_t id);
