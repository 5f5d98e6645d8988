/* Finds the rules that a stack matches, by the names that each kind of rule was written with. */
#pragma once

#include "profile/analyse/rule_tree.h"
#include "profile/analyse/snapshot.h"

typedef MEMSYS_LIST(memsys_matches) memsys_stack_matches;

/* Fills a zeroed list with an item for each stack of a resolved profile. False if memory ran out.
 */
bool memsys_match_stacks(const memsys_profile *profile, const memsys_rules *rules,
                         memsys_stack_matches *matches);
