/* Carries a plan out, round by round. */
#ifndef HARNESS_ROUNDS_H
#define HARNESS_ROUNDS_H

#include "run/plan.h"

/* After an interrupt, it returns the samples that were finished. */
row_list rounds_run(const plan *planned);

#endif
