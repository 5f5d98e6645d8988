/* Runs a program in the harness's place: with its streams, terminal, process group, limits and
 * signal settings. Signals sent to the harness go on to the program. process.h cannot do this,
 * because it keeps a child away from all of those. */
#pragma once

#include "process/process.h"

#include <sys/types.h>

typedef struct foreground_request {
    text_list arguments, environment;
    bool frees_output; /* its standard output goes to standard error */
    bool outlives_us;  /* otherwise it is killed if the harness is, or gives up */

    /* Called at the start of the wait, and again after the nanoseconds that it returns, or sooner
     * after a SIGCHLD. `program` is 0 once that has ended. */
    int64_t (*tick)(pid_t program, void *tick_context);
    void *tick_context;
    /* A SIGTERM from outside is then not passed on. It brings the next tick forward, which must ask
     * foreground_had_sigterm and end the program. */
    bool leaves_sigterm_to_tick;

    /* If it is not NULL, descendants that lose their parent become ours, and it learns how each
     * child ended. */
    void (*reaped)(pid_t child, int wait_status, void *context);
    /* A signal to stop then goes on to those orphans, and a second one ends the wait. */
    bool waits_for_orphans;
    /* Both or neither. The program's process waits with its exec until `started` has returned, and
     * until a process that this forks has closed its descriptors. That one may trace it. `ended`
     * comes after the last wait. */
    void (*started)(pid_t program, void *context);
    void (*ended)(void *context);
    void *context; /* of those three */
} foreground_request;

/* Notes the signal settings that the harness was started with. Call it first. */
void foreground_prepare(void);
/* Waits for the program, and returns its pid. */
pid_t foreground_run(foreground_request request, process_outcome *outcome);
bool foreground_had_sigterm(void);
/* Signals the program and the orphans that were adopted. Unless it `repeats`, it leaves out those
 * that such a call has signalled before. */
void foreground_signal_children(int number, bool repeats);
/* Dies of the signal that killed the program, without a core dump of the harness. */
__attribute__((noreturn)) void foreground_die_of(int signal_number);
