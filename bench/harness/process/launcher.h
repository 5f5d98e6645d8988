/* Runs the user's program through a small process of our own, the launcher. It gives the
 * environment to the program alone and not to hyperfine, passes arguments that no quoting has
 * touched, and learns the program's exact ending. The harness cannot start the program itself: a
 * child's peak RSS begins at its parent's size, only the parent may trace it, and someone must be
 * left to stop a server if the harness is killed. */
#pragma once

#include "process/channel.h"
#include "process/hyperfine.h"
#include "process/tracer.h"

typedef struct program_run {
    process_outcome outcome; /* the program's own */
    hyperfine_timing timing; /* if it was timed */
    int64_t peak_rss_bytes;  /* of its largest process; 0 if it did not end by itself */
    char straggler[32];      /* the name of a process that had to be stopped after it, or "" */
    tracer_report traced;
} program_run;

typedef struct launcher_options {
    const char *input; /* the file for standard input, or NULL for none */
    /* If not NULL, the program is traced (tracer.h). It is the file that must provide malloc in
     * every process, or "" if any may. */
    const char *allocator;
    bool checks_settings; /* the changes to the environment must reach every process too */
} launcher_options;

/* A run lasts until its last process has ended, but no longer than this after its first. */
enum { LAUNCHER_STRAGGLER_SECONDS = 2 };

/* Gives up if hyperfine fails, or if there is no room for another process. */
program_run launcher_run(const process_request *program, launcher_options options, bool timed);
/* Gives up if the run found no process or memory to start in, which is not the program's fault. */
void launcher_require_resources(const program_run *run, const char *program);

/* A launcher can also keep all that descends from the program, daemons included: it is the root of
 * their tree (tree.h), and stops them as it ends, even if we are killed. They get SIGTERM, and
 * SIGKILL after LAUNCHER_GRACE_SECONDS. */
enum { LAUNCHER_GRACE_SECONDS = 5 };

typedef enum launcher_keeping {
    KEEP_NOTHING,
    KEEP_COMMAND, /* it ends with its first process */
    KEEP_SERVER   /* it ends with its last process, or when its first fails or another crashes */
} launcher_keeping;

typedef struct kept_program {
    process_handle launcher; /* for process_wait */
    channel open;
} kept_program;

kept_program launcher_keep(const process_request *program, launcher_options options,
                           launcher_keeping how);
/* The processes that a server has now are its workers: one that exits with an error has crashed.
 * The tracer's stops count from here. */
void launcher_begin_load(const kept_program *kept);
bool launcher_has_ended(const kept_program *kept);
/* Asks it to stop, and does not wait. */
void launcher_dismiss(const kept_program *kept);
/* Returns once all are gone. If it had to be stopped, and not for its timeout, the ending is
 * PROCESS_INTERRUPTED. Of the timing, there is the wall time. */
program_run launcher_stop(kept_program *kept);
