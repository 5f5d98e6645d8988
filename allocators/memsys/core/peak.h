/* Peak live bytes. Threads publish their live bytes in steps, and each holds back at most
 * MEMSYS_PEAK_ERROR_BYTES either way, which bounds the error of the peak. */
#pragma once

#include <stdint.h>

/* The change wraps, so it may be negative. */
void memsys_peak_publish(uint64_t change);
/* Raises the peak to the published live bytes plus what the caller holds back. */
void memsys_peak_offer(int64_t held_back);
int64_t memsys_peak_read(void);
/* From now on, `uncounted` of the published bytes are not part of the stats. */
void memsys_peak_rebase(uint64_t uncounted);
void memsys_peak_clear(void);
