/* What a child writes, through a pipe. A thread drains it, so the child never waits for us, and
 * only the end is kept, so a server may log for hours. */
#pragma once

#include "process/process.h"

#include <pthread.h>

enum { CAPTURE_MOST_BYTES = 1 << 20 };

typedef struct capture capture;

/* Sets the request's output and errors. */
capture *capture_open(process_request *request);
/* Gives the request's errors a pipe of their own. */
capture *capture_open_errors(process_request *request);
/* Once the child has ended. Returns its last whole lines, at most CAPTURE_MOST_BYTES, to be freed.
 * A zero byte is given as a space. `digest`, if not NULL, is set for all that was written. */
char *capture_close(capture *open, const char **digest);
/* "BYTES:CHECKSUM", in the arena, as capture_close would give it for this text. */
const char *capture_digest(const char *text);
/* The last few lines of such a text, in the arena. */
const char *capture_end_of(const char *text);
/* Runs a child that says little, and returns that in the arena. */
const char *capture_run(process_request request, process_outcome (*run)(const process_request *));
/* As pthread_create, with every signal blocked: those belong to the thread that waits for children.
 */
int capture_start_reader(pthread_t *thread, void *(*reader)(void *), void *context);
