/* Child processes that never outlive the harness, and Ctrl-C. */
#ifndef HARNESS_PROCESS_H
#define HARNESS_PROCESS_H

#include "base/text.h"

#include <stdint.h>

typedef struct process_request {
    text_list arguments;   /* the first is the program, looked for on PATH */
    text_list environment; /* changes to our own: NAME=VALUE sets, and NAME alone removes */
    int64_t timeout_ns;    /* 0 for none */
    /* Called about ten times a second while the child runs; may be NULL. */
    void (*tick)(void *context);
    void *context;
} process_request;

typedef struct process_outcome {
    enum {
        PROCESS_EXITED,
        PROCESS_SIGNALLED,
        PROCESS_TIMED_OUT,
        PROCESS_INTERRUPTED,
        PROCESS_NOT_STARTED
    } ending;
    int code;          /* the exit status, the signal, or errno if it was not started */
    char errors[2048]; /* the start of its standard error */
} process_outcome;

/* Runs the child in a process group of its own, with /dev/null for input and output, and kills the
 * whole group at the end. Descriptors without close-on-exec reach it. */
void process_run(const process_request *request, process_outcome *outcome);
/* "killed by SIGSEGV (Segmentation fault)", "exit status 3" and so on. */
const char *process_describe(const process_outcome *outcome);

/* A path that runs this very program, even after its file has been rebuilt. */
const char *process_self(void);
/* A file that comes with the program, such as "lib/memsys/NAME", in the build or where installed.
 */
const char *process_own_file(const char *relative_path);
bool process_is_on_path(const char *program);

/* Zeroed memory to share with children, who map it with process_shared_open from the descriptor's
 * number. Both give up on failure. */
void *process_shared_create(size_t size, int *descriptor);
void *process_shared_open(const char *descriptor, size_t size);

/* From this call on, SIGINT, SIGTERM and SIGHUP stop the running child and are only noted. */
void process_catch_interrupts(void);
bool process_interrupted(void);
/* Exits, and then dies of the noted signal, so that a calling script stops too. */
__attribute__((noreturn)) void process_end_interrupted(void);

int64_t process_now_ns(void);

#endif
