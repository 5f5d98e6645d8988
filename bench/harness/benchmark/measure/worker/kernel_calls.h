/* Counts the calls with which an allocator takes memory from the kernel and gives it back. The
 * kernel holds each call until a thread of ours has counted it. That sees those inside libc and
 * those made without it, but is slow, so it is for a sample whose time is not used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KERNEL_MMAP, KERNEL_MUNMAP, KERNEL_MADVISE, KERNEL_CALLS };

/* From now on, in this thread and in all that it starts. False if the kernel will not have it. */
bool kernel_calls_watch(void);
/* Adds the counts so far, times `sign`. */
void kernel_calls_add(int64_t counts[KERNEL_CALLS], int sign);
