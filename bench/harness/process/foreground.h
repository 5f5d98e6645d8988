/* Runs a program in the harness's place: with its streams, terminal, process group, limits and
 * signal settings. Signals sent to the harness go on to the program. process.h cannot do this,
 * because it keeps a child away from all of those. */
#pragma once

#include "process/process.h"

#include <sys/types.h>

/* Notes the signal settings that the harness was started with. Call it first. */
void foreground_prepare(void);
/* Descendants that lose their parent become ours, and `reaped` learns how each child ended. If it
 * `waits`, foreground_run will wait for them all. A signal to stop then goes on to those that the
 * program has left behind, and a second one ends the wait. */
typedef void foreground_reaped(pid_t child, int wait_status, void *context);
void foreground_adopt_orphans(bool waits, foreground_reaped *reaped, void *context);
/* The program's process waits with its exec until `started` has returned, and until a process that
 * this forks has closed its descriptors. That one may trace it. `ended` comes after the last wait.
 */
typedef void foreground_started(pid_t program, void *context);
typedef void foreground_ended(void *context);
void foreground_set_follower(foreground_started *started, foreground_ended *ended, void *context);
/* A SIGTERM from outside is not passed on. It brings the next tick forward, which must ask for it
 * and end the program. */
void foreground_leave_sigterm_to_tick(void);
bool foreground_had_sigterm(void);
/* The program runs on if the harness is killed or gives up. Otherwise it is killed then. */
void foreground_let_program_outlive(void);
/* Signals the program and the orphans that were adopted. Unless it `repeats`, it leaves out those
 * that such a call has signalled before. */
void foreground_signal_children(int number, bool repeats);
/* Called at the start of the wait, and again after the nanoseconds that it returns, or sooner after
 * a SIGCHLD. `program` is 0 once that has ended. */
typedef int64_t foreground_tick(pid_t program, void *context);
void foreground_set_tick(foreground_tick *function, void *context);
/* Waits for the program, and returns its pid. `frees_output` sends its standard output to standard
 * error. */
pid_t foreground_run(text_list arguments, text_list environment, bool frees_output,
                     process_outcome *outcome);
/* Dies of the signal that killed the program, without a core dump of the harness. */
__attribute__((noreturn)) void foreground_die_of(int signal_number);
