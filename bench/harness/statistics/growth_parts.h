/* Which parts of RSS grow, and by which stacks. For growth.h's own use. */
#pragma once

#include "statistics/pauses.h"

/* Once live bytes and the whole are judged: sets the rates of the parts, and adds their stacks. */
void growth_find_parts(growth_series past, point_selection kept, growth_rules rules, growth *found);
