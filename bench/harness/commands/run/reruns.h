/* Samples that are taken for their call stacks, after the rounds. Their times go into no row. */
#pragma once

#include "base/output.h"
#include "benchmark/measure/plan.h"

/* Takes leaking samples again in track mode, and puts the stacks in their rows. */
void reruns_find_leaks(const schedule *planned, row_list rows);
/* Profiles the plan's workload at its most threads, writes the outputs (which may be NULL), and
 * puts the top sites in a row. */
void reruns_profile(const schedule *planned, row_list rows, output *pprof, output *folded);
