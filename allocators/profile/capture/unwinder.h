/* Walks the calling thread's stack, with libunwind or else with glibc's far slower backtrace. */
#ifndef MEMSYS_PROFILE_UNWINDER_H
#define MEMSYS_PROFILE_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

/* Fills in return addresses, innermost first, and returns how many. */
extern int (*memsys_unwind)(void **returns, int most);
extern bool memsys_unwinder_lacks_libunwind;

/* Once, before any other call. It can allocate, so not under the control lock. */
void memsys_unwinder_load(void);

/* The unwinder and the dynamic loader have locks that a forked child would never see released, so
 * they are used only between these two. Entering fails if a fork takes too long. */
bool memsys_unwinder_enter(uint32_t thread);
void memsys_unwinder_leave(uint32_t thread);

/* True on the forking thread, from the call before the fork until it has resumed. */
bool memsys_unwinder_is_forking(void);
void memsys_unwinder_before_fork(void);
void memsys_unwinder_resume_in_parent(void);
void memsys_unwinder_resume_in_child(void);

#endif
