/* Which parts of RSS grow, and by which stacks. For growth.h's own use. */
#pragma once

#include "statistics/growth_stacks.h"

/* In a window: growth by fewer can leave no sample at all. */
enum { SURE_SAMPLES = 3 };

/* Once live bytes and the whole are judged: sets `by_allocator` and the rates of the parts, and
 * adds their stacks. The result is steady only if every part is, and has the stacks that are not.
 */
stacks_finding growth_judge_parts(growth_series past, point_selection kept, growth_rules rules,
                                  bool has_array, growth *found);
