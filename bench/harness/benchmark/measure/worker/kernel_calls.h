/* Counts or refuses the calls with which an allocator takes memory from the kernel and gives it
 * back. The kernel holds each call until a thread of ours has answered. That sees those inside libc
 * and those made without it, but is slow, so it is for work whose time is not used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KERNEL_MMAP, KERNEL_MUNMAP, KERNEL_MADVISE, KERNEL_CALLS };

/* From now on, in this thread and in all that it starts. False if the kernel will not have it. */
bool kernel_calls_watch(void);
/* Adds the counts so far, times `sign`. */
void kernel_calls_add(int64_t counts[KERNEL_CALLS], int sign);

/* In place of kernel_calls_watch. Each mmap, mremap and mprotect, and each brk that asks for more,
 * fails for lack of memory if `refuses` says so. That runs on our thread while the caller may hold
 * a lock, so it must not allocate. */
bool kernel_calls_refuse(bool (*refuses)(const char *call));
