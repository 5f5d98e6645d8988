/* `time --tune`: statistics/search.h chooses who takes each round of a trial. The search's rows
 * have a pass of their own, so that only the fresh rounds of the finalists are a timing. */
#pragma once

#include "benchmark/measure/trial.h"

/* Changes the trial's schedule, which must stay where it is. The last `variants` of the trial's
 * allocators take part as they are. With a budget of 0, the length of a run decides it. */
void tuner_attach(schedule *planned, size_t variants, int64_t budget_ns);
