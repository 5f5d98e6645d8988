/* Two sets of results, judged cell by cell. docs/method.md gives the rules. This is arithmetic on
 * rows: it reads no file and prints nothing. */
#pragma once

#include "benchmark/analysis/judgement.h"

comparison comparison_make(const cell_set *before, const cell_set *after, comparison_rules rules);
/* Two labels of one run. A label also stands for all that are LABEL/ALLOCATOR, which are then
 * matched by what follows the slash. */
comparison comparison_between(row_list rows, const char *old_label, const char *new_label,
                              comparison_rules rules);
/* What follows the slash; "" for the label itself, and NULL for another. */
const char *comparison_label_rest(const char *allocator, const char *label);
