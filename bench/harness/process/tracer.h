/* Follows every process that descends from a program, with ptrace, to learn which allocator served
 * each and how each ended. Nothing is added to the program or its environment, so a wrapper has
 * nothing to clear. A process stops only as it starts a program, a process or a thread, gets a
 * signal, or ends: never for a call of malloc, nor for another system call. */
#pragma once

#include "base/text.h"
#include "process/binding.h"
#include "process/ending.h"
#include "process/tree.h"

#include <signal.h>

#include <sys/ptrace.h>

/* Threads are followed too, because any of them may start a process. */
enum {
    TRACER_FOLLOW =
        PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE
};

/* The first process that was not served as it should have been. */
typedef struct tracer_stray {
    char program[256]; /* "" if there is none */
    binding served;
    bool is_set_uid;
    char setting[1024]; /* NAME=VALUE, if it did not get that setting of ours; otherwise "" */
    char instead[1024]; /* the NAME=VALUE that it got in its place, or "" */
} tracer_stray;

typedef struct tracer_report {
    int refusal;   /* errno, if the program may not be traced */
    int64_t stops; /* how often a process or a thread had to wait for us */
    tracer_stray stray;
    /* The distinct files that ran, if an allocator must serve them, as far as they fit. Each has
     * its terminator, and the last is empty. */
    char programs[16 << 10];
    char crashed[32]; /* the name of the first descendant that crashed, or "" */
    int crash_status; /* as waitpid gives it */
    /* How many descendants exited with an error, and how many each signal but SIGPIPE ended. */
    int64_t error_exits, signalled[NSIG];
} tracer_report;

typedef struct tracer {
    tracer_report *report;
    /* The file that must provide malloc, or "" if any may. */
    const char *allocator;
    /* The changes to the environment, as in a process_request. The tuning among them must reach
     * every process. */
    text_list settings;
    /* A program may kill a helper, so otherwise SIGKILL is a crash only for lack of memory. */
    bool is_kill_a_crash;
    int64_t oom_kills; /* from tracer_count_oom_kills, before the start */
    /* Processes for which an exit status other than 0 is a crash too. */
    tree workers;

    pid_t first;
    struct traced_image *unsettled;
    size_t unsettled_count;
    bool has_concluded;
} tracer;

/* How many processes the kernel has ended for lack of memory. */
int64_t tracer_count_oom_kills(void);
/* Whether the stops can show in a measurement that took this long. */
bool tracer_was_costly(const tracer_report *report, int64_t wall_ns);
/* How the descendant that crashed ended. */
process_outcome tracer_crash(const tracer_report *report);
/* Lets a thread go on from a stop, as it would have untraced. The status is as waitpid gives it. */
void tracer_resume(pid_t id, int status);
/* For a stop that was only peeked at. A later thread that execs takes the first one's id, and the
 * kernel refuses every request to it until that stop has been collected. */
void tracer_collect_exec(pid_t id, int status);
/* `first` is our child, and has not yet called exec. */
void tracer_attach(tracer *self, pid_t first);
/* As waitpid(-1, status, flags), but it serves the stops, and returns only for an ending. */
pid_t tracer_wait(tracer *self, int *status, int flags);
/* Looks at the processes that still run. What happens after this does not reach the report. */
void tracer_conclude(tracer *self);
