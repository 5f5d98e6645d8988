/* The one place that forks and execs. Its three callers differ only in what the child must inherit,
 * and in who waits for it:
 *   process.h     keeps a child away from the user's terminal, under our limits of time and memory;
 *   foreground.h  gives it everything of ours, since the user's program must run as it does alone;
 *   launcher.h    starts it from a small process, which can trace it and learn its true peak. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

typedef struct spawn_request {
    text_list arguments;   /* the first is the program, looked for on PATH */
    text_list environment; /* changes to our own: NAME=VALUE sets, and NAME alone removes */
    /* Runs in the child, and returns false with errno set if it fails. We may have threads, so it
     * makes only system calls. */
    bool (*prepare)(const void *context);
    const void *context;
    bool outlives_us; /* otherwise it is killed when we end */
} spawn_request;

typedef struct spawned_child {
    pid_t id; /* -1 if there was no room for a process */
    int fork_failure, exec_report;
} spawned_child;

spawned_child spawn_start(const spawn_request *request);
/* Once for each child. Waits for its exec, and returns 0, or the errno that kept it from starting.
 */
int spawn_failure(spawned_child child);
/* For `prepare`: opens the file as that standard stream. NULL leaves the stream as it is. */
bool spawn_redirect(int stream, const char *path);
