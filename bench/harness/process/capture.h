/* What a child writes, through a pipe. A thread drains it, so the child never waits for us, and
 * only the end is kept, so a server may log for hours. */
#pragma once

#include "process/process.h"

#include <pthread.h>

enum { CAPTURE_MOST_BYTES = 1 << 20, CAPTURE_MOST_WHOLE_BYTES = 64 << 20 };

typedef struct capture capture;

typedef struct capture_whole {
    char *bytes; /* to be freed; NULL if there were more than the capture keeps */
    size_t size;
    const char *digest;
} capture_whole;

/* Sets the request's output and errors. */
capture *capture_open(process_request *request);
/* Sets one of the two, and keeps up to CAPTURE_MOST_WHOLE_BYTES of it. */
capture *capture_open_whole(const char **stream);
/* Once the child has ended. Returns its last whole lines, at most CAPTURE_MOST_BYTES, to be freed.
 * A zero byte is given as a space. `whole`, if not NULL, is set for all that was written. */
char *capture_close(capture *open, capture_whole *whole);
uint64_t capture_checksum(uint64_t sum, const char *bytes, size_t size);
/* "BYTES:CHECKSUM", in the arena, as capture_close would give it for these bytes. */
const char *capture_digest(const char *bytes, size_t size);
/* The last few lines of such a text, in the arena. */
const char *capture_end_of(const char *text);
/* Runs a child that says little, and returns that in the arena. */
const char *capture_run(process_request request, process_outcome (*run)(const process_request *));
/* As pthread_create, with every signal blocked: those belong to the thread that waits for children.
 */
int capture_start_reader(pthread_t *thread, void *(*reader)(void *), void *context);
