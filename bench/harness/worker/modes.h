/* Puts memsys in a sample's mode, and reads what that mode counted. */
#ifndef HARNESS_MODES_H
#define HARNESS_MODES_H

#include "worker/exchange.h"

/* Before the warm-up. */
bool mode_enter(const sample_request *request, const memsys_backend *backend, problem *error);
/* After the warm-up, which is no part of the counts. */
void mode_restart_counts(const sample_request *request);
void mode_read_counts(const sample_request *request, sample_reply *reply);

#endif
