/* This process's resident memory, in bytes, or -1. Nothing here allocates. */
#pragma once

#include <stdint.h>

int64_t resident_now(void);
/* Since the exec or the last reset. ru_maxrss would include the parent's memory at the fork. */
int64_t resident_peak(void);
int64_t resident_in_huge_pages(void);
void resident_reset_peak(void);
