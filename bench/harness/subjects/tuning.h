/* Whether an allocator would obey its tuning. Most ignore what they do not understand, and would
 * then be measured untuned under a label that says otherwise. */
#ifndef HARNESS_TUNING_H
#define HARNESS_TUNING_H

#include "subjects/allocators.h"

/* For an allocator that has been loaded. Sets `tuned_by` and `tuning_is_in_doubt`. It refuses a
 * setting of the user's that would do nothing. Of an inherited one, and of one that cannot be
 * checked, it says so on standard error. */
bool tuning_check(allocator *which, problem *error);

#endif
