/* How finely to slice a group's work, and how many of its samples may be alive together. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From a whole sample, one thread's working set, and the workload's own wish. A power of
 * two, so that it seldom differs between runs. Only the cost of a turn keeps it below `fewest`. */
int64_t turns_slices(int64_t wall_ns, int64_t working_set_bytes, int64_t shortest_ns,
                     int64_t fewest);
/* For samples that each need so many bytes and threads. Less than 2 means no turns. */
size_t turns_together(double needed_bytes, int64_t available_bytes, int64_t threads);
