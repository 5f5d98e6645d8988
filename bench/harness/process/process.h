/* Children that the harness supervises, and Ctrl-C. Unlike a program in the foreground, they get
 * nothing of the terminal, have limits, and never outlive us. Several may be alive at once. */
#pragma once

#include "base/text.h"
#include "process/ending.h"

#include <sys/types.h>

typedef struct process_request {
    text_list arguments;   /* the first is the program, looked for on PATH */
    text_list environment; /* changes to our own: NAME=VALUE sets, and NAME alone removes */
    int64_t timeout_ns;    /* of the time for which it is waited; 0 for none */
    const uint64_t *pulse; /* if not NULL, the timeout starts again whenever this changes */
    int64_t most_resident; /* for one with a pulse, in bytes; 0 for no limit */
    /* Called about ten times a second while the child is waited for; may be NULL. */
    void (*tick)(void *context);
    void *context;
    /* Files for standard output and error, which may be the same. Each may be NULL. */
    const char *output, *errors;
} process_request;

typedef struct process_handle {
    process_request request;
    process_outcome outcome;
    pid_t id;
    int errors;
    uint64_t beats;
    int64_t still_ns, next_look_ns;
} process_handle;

/* In a process group of its own, with /dev/null for input and output. */
process_handle process_start(const process_request *request);
/* Waits until the child has ended, is past a limit, or we are interrupted. */
void process_wait(process_handle *child);
/* The same, but also until the child has set the count, and sent us SIGCHLD to say so. */
void process_wait_until(process_handle *child, const uint32_t *count, uint32_t wanted);
/* Kills its whole group. A child that was still running counts as interrupted. */
process_outcome process_finish(process_handle *child);
/* Those three. */
process_outcome process_run(const process_request *request);

/* A path by which a child opens one of our descriptors, though it does not inherit it. */
const char *process_path_of(int descriptor);
/* A file that comes with the program, such as "lib/memsys/NAME", in the build or where installed.
 */
const char *process_own_file(const char *relative_path);

/* From this call on, SIGINT, SIGTERM and SIGHUP end any wait and are only noted. */
void process_catch_interrupts(void);
bool process_interrupted(void);
/* Exits, and then dies of the noted signal, so that a calling script stops too. */
__attribute__((noreturn)) void process_end_interrupted(void);

int64_t process_now_ns(void);
/* The CPU time of the calling thread. */
int64_t process_thread_cpu_ns(void);
