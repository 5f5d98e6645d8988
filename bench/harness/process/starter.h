/* Runs the user's program through a small process of our own, the starter. It gives the environment
 * to the program alone and not to hyperfine, passes arguments that no quoting has touched, and
 * learns the program's exact ending and peak RSS. */
#ifndef HARNESS_STARTER_H
#define HARNESS_STARTER_H

#include "process/hyperfine.h"

typedef struct program_run {
    process_outcome outcome; /* the program's own */
    hyperfine_timing timing; /* if it was timed */
    int64_t peak_rss_bytes;  /* of its largest process; 0 if it did not end by itself */
} program_run;

/* `input` is the file for standard input, or NULL for none. Gives up if hyperfine fails, or
 * if there is no room for another process. */
program_run starter_run(const process_request *program, const char *input, bool timed);
/* Gives up if the run found no process or memory to start in, which is not the program's fault. */
void starter_require_resources(const program_run *run, const char *program);

#endif
