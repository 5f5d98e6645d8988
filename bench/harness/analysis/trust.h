/* When a figure should not be trusted. The rows' `warnings` column holds these words. */
#ifndef HARNESS_TRUST_H
#define HARNESS_TRUST_H

#include "analysis/cells.h"

#define WARNING_NOISY "noisy"
#define WARNING_FEW_ROUNDS "few-rounds"
#define WARNING_OVERSUBSCRIBED "more-threads-than-cpus"
#define WARNING_LOST_CPU "lost-cpu"

enum { TRUST_FEWEST_ROUNDS = 8, TRUST_NOISE_PERCENT = 15, TRUST_LOST_PERCENT = 5 };

/* A thread of the sample was kept off its CPU for long enough to matter. */
bool trust_lost_cpu(const row *sample);
/* Fills in the warnings of a finished run. */
void trust_annotate(row_list rows);
bool trust_has_warning(const row *sample, const char *warning);

#endif
