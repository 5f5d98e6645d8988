/* Judges the blocks that a program did not free against suppressions and a budget. */
#pragma once

#include "base/output.h"
#include "program/inspect/inspect.h"
#include "program/report/report.h"

typedef struct leak_rules {
    text_list suppressions; /* the files' contents */
    report_amount budget;
    report_charge charge;
} leak_rules;

/* Reads the files now, so that a bad one stops the command before the program runs. A budget is as
 * typed, or NULL. With neither, no block may be left. Gives up on bad input. */
leak_rules leaks_read_rules(text_list files, const char *most_blocks, const char *most_bytes);
/* Takes what shim_read_profile gives, and removes the blocks that are suppressed. The report then
 * points into it. */
void leaks_add_part(program_report *report, memsys_profile *unfreed, const leak_rules *rules);
/* The same for a program that has just been scanned, and runs on. It also tells how much of each
 * growing stack is lost. */
void leaks_add_running(program_report *report, shim_session *session, shim_scan scan,
                       leak_rules rules);
/* Writes the file, and says so. If the run was not whole, it leaves any earlier file alone, and
 * says why. */
void leaks_write_suppressions(output *file, const program_report *report, memsys_profile *unfreed,
                              const leak_rules *rules);
