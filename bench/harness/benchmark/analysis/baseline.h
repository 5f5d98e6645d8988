/* Like with like: the cell that stands for an allocator, and the one that it is set against. */
#pragma once

#include "benchmark/analysis/cells.h"

/* "system", or the label of the allocator that the group's program links. */
const char *baseline_label(const cell_group *group);

/* The cell that stands for an allocator in a group: `off` if it was run, else its first mode. It is
 * the same mode for all allocators of one run. */
const cell *baseline_main_cell(const cell_group *group, const char *allocator);
/* Steps through those of all the group's allocators. It starts from NULL, and ends with NULL. */
const cell *baseline_next_main_cell(const cell_group *group, const cell *previous);
/* Such a cell's label, with its mode unless that is the usual one. */
const char *baseline_main_name(const cell *samples);
/* What a cell's speed is a ratio to: the allocator `against`, or system if that is NULL. It is in
 * the cell's own mode, so that both sides pay for memsys or neither does. Where the results have no
 * such cell, it is that allocator's main one. */
const cell *baseline_of(const cell_group *group, const cell *samples, const char *against);
/* For a heading. It is "system/direct" if system ran in no other mode. */
const char *baseline_name(const cell_set *cells, const char *against);
