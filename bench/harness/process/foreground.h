/* Runs a program in the harness's place: with its streams, terminal, process group, limits and
 * signal settings. Signals sent to the harness go on to the program. */
#ifndef HARNESS_FOREGROUND_H
#define HARNESS_FOREGROUND_H

#include "process/process.h"

#include <sys/types.h>

/* Notes the signal settings that the harness was started with. Call it first. */
void foreground_prepare(void);
/* Waits for the program, and returns its pid. `frees_output` sends its standard output to standard
 * error. */
pid_t foreground_run(text_list arguments, text_list environment, bool frees_output,
                     process_outcome *outcome);
/* Dies of the signal that killed the program, without a core dump of the harness. */
__attribute__((noreturn)) void foreground_die_of(int signal_number);

#endif
