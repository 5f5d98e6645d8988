/* Starts workers, one at a time. */
#ifndef HARNESS_LAUNCH_H
#define HARNESS_LAUNCH_H

#include "measure/worker/exchange.h"
#include "process/process.h"
#include "subjects/allocators.h"

/* Clears the one exchange, names the allocator in it, and sets *process to start a worker on it. */
exchange *launch_prepare(const allocator *which, process_request *process);
/* How a worker that did not finish ended, with the first line of what it said. */
const char *launch_describe_failure(const process_outcome *outcome);

#endif
