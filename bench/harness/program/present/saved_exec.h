/* A report of exec, made again from its JSON. */
#pragma once

#include "benchmark/rows/saved_exec.h"
#include "render/page.h"

/* The command, the allocator and the end. */
const char *saved_title(const saved_exec *saved);
/* "104 bytes in 2 blocks". */
const char *saved_show_amount(double bytes, double blocks);
/* The site and its nearest callers, on one line. */
const char *saved_show_route(const saved_exec *saved, const memsys_stack *stack);

/* Unless `in_full`, each list has only its first ten. */
void saved_write(const page *to, const saved_exec *saved, bool in_full);
/* A whole document, with flame graphs. */
void saved_write_html(FILE *stream, const saved_exec *saved, bool in_full);
/* A sentence for each. */
void saved_write_verdicts(const page *to, const saved_exec *saved);
/* The run's last line, if it had one. */
void saved_write_outcome(const page *to, const saved_exec *saved);
/* Ends as the run did, and returns the exit status, in which a failed program is a finding. */
int saved_conclude(const saved_exec *saved, FILE *screen, FILE *junit);
