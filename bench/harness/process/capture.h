/* What a child writes, through a pipe. A thread drains it, so the child never waits for us, and
 * only the end is kept, so a server may log for hours. */
#ifndef HARNESS_CAPTURE_H
#define HARNESS_CAPTURE_H

#include "process/process.h"

enum { CAPTURE_MOST_BYTES = 1 << 20 };

typedef struct capture capture;

/* Sets the request's output. */
capture *capture_open(process_request *request);
/* Once the child has ended. Returns its last whole lines, at most CAPTURE_MOST_BYTES, to be freed.
 * A zero byte is given as a space. */
char *capture_close(capture *open);
/* The last few lines of such a text, in the arena. */
const char *capture_end_of(const char *text);
/* Runs a child that says little, and returns that in the arena. */
const char *capture_run(process_request request, process_outcome (*run)(const process_request *));

#endif
