/* Who has mapped which pages of this process. The table is in the store, so that another process
 * can read it at any time. Its room grows with the regions that are mapped at once, and not with
 * their size, their addresses or their turnover. */
#pragma once

#include "profile/capture/store.h"

/* A caller that is not patient gives up at once, as one must that may have stopped or interrupted
 * the holder. One that is patient gives up after seconds, and abandons the table. */
bool memsys_regions_lock(memsys_store *store, bool is_patient);
void memsys_regions_unlock(memsys_store *store);
/* Under the lock. The region replaces whatever it overlaps, and one of nobody's only clears.
 * Returns the owner of one that it replaced. */
memsys_region_owner memsys_regions_set(memsys_store *store, memsys_region region);
