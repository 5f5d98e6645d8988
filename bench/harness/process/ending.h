/* How a child ended, and what that means. Every command asks here, so that they all agree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct process_outcome {
    enum {
        PROCESS_RUNNING,
        PROCESS_EXITED,
        PROCESS_SIGNALLED,
        PROCESS_TIMED_OUT,
        PROCESS_TOO_LARGE,
        PROCESS_GARBLED, /* it wrote over its channel */
        PROCESS_INTERRUPTED,
        PROCESS_NOT_STARTED
    } ending;
    int code;              /* the exit status, the signal, or errno if it was not started */
    char errors[2048];     /* the start of its standard error */
    int64_t wall_ns;       /* for which it was waited */
    int64_t timeout_ns;    /* the one that it had */
    int64_t peak_resident; /* of one with a pulse: the most that was seen, at ten looks a second */
} process_outcome;

/* From the status that waitpid gives. */
void ending_set(process_outcome *outcome, int wait_status);
/* Exit status 0. */
bool ending_is_clean(const process_outcome *outcome);
/* Whether the signal stands for a fault of the process, and not for a request to end. */
bool ending_is_crash(int signal_number);
/* The status of a child that did not do its job: timeout, oom, corrupt or crash. */
const char *ending_status(const process_outcome *outcome);
/* The same of a user's program, which has "failed" if it chose to exit. */
const char *ending_status_of_program(const process_outcome *outcome);
/* "killed by SIGSEGV (Segmentation fault)", "exit status 3" and so on. */
const char *ending_describe(const process_outcome *outcome);
/* The same, with the first line that it said, or else the likely cause or the remedy. */
const char *ending_explain(const process_outcome *outcome);
