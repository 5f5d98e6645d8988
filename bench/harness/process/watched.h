/* A worker that runs an allocator which may crash, hang or eat all memory. It has hung when its
 * pulse stands still, not when it is slow, so a busy machine does not make findings. */
#ifndef HARNESS_WATCHED_H
#define HARNESS_WATCHED_H

#include "process/process.h"

#include <sys/types.h>

/* The first member of the memory that is shared with the worker. */
typedef struct watched_pulse {
    pid_t process;
    uint64_t beats;
    char trouble[1024]; /* why the worker could not do its job, which is no finding */
} watched_pulse;

typedef struct watched_request {
    const char *command;
    watched_pulse *pulse;
    int descriptor; /* of the shared memory */
    text_list operands;
    text_list environment;
    int64_t patience_ns;
    int64_t most_resident; /* in bytes; 0 for no limit */
    void (*tick)(void *context);
    void *context;
} watched_request;

typedef struct watched_outcome {
    enum { WATCHED_ENDED, WATCHED_HUNG, WATCHED_TOO_LARGE, WATCHED_INTERRUPTED } ending;
    process_outcome process;
    int64_t peak_resident; /* the most that was seen, at ten looks a second */
    int64_t wall_ns;
} watched_outcome;

/* Gives up if the worker cannot be started, or reports trouble. */
void watched_run(const watched_request *request, watched_outcome *outcome);
/* How the process ended, with the first line of its standard error. */
const char *watched_describe(const watched_outcome *outcome);

/* In the worker: maps the shared memory, whose descriptor is the first operand. */
void *watched_attach(text_list operands, size_t size);
__attribute__((noreturn, format(printf, 2, 3))) void watched_give_up(watched_pulse *pulse,
                                                                     const char *format, ...);

static inline void watched_beat(watched_pulse *pulse)
{
    __atomic_add_fetch(&pulse->beats, 1, __ATOMIC_RELAXED);
}

/* Text that a worker wrote, which a stray write may have left without an end. */
#define WATCHED_TEXT(array) text_printable(arena_copy(array, strnlen(array, sizeof(array))))

#endif
