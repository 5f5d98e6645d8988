/* Follows RSS through the phases of a workload that rests, and says how memory came back. */
#pragma once

#include "benchmark/measure/worker/exchange.h"
#include "workloads/phases.h"

/* From now on work_note_phase adds to the line; until then it does nothing. */
void rest_follow(timeline *line, int64_t idle_rss);
/* Of what was followed. */
rest_figures rest_conclude(void);
/* The arithmetic of that, with a phase for each point. */
rest_figures rest_figures_of(const timeline *line, const work_phase *phases);
