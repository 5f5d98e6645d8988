/* Carries a plan out, round by round. */
#ifndef HARNESS_ROUNDS_H
#define HARNESS_ROUNDS_H

#include "base/output.h"
#include "measure/plan.h"

/* After an interrupt, it returns the samples that were finished. */
row_list rounds_run(const plan *planned);
/* Keeps the rows without replacing an earlier file (`csv` may be NULL), and dies of the signal. */
__attribute__((noreturn)) void rounds_end_interrupted(output *csv, row_list rows, int64_t planned);

#endif
