/* One round of one group: in which order its samples go, and whether whole or by turns. */
#pragma once

#include "benchmark/measure/schedule.h"

/* Adds a row for each contender, or fewer if it is interrupted. `order` lacks only its contender.
 */
void round_take(const schedule *planned, schedule_group *group, sample_order order,
                uint64_t *random, row_list *rows);
/* Fills `order` with 0 to count - 1, shuffled. */
void round_shuffle(size_t *order, size_t count, uint64_t *random);
