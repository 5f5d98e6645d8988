/* The worker's side of --timer=instructions. callgrind counts only what a thread does between
 * counting_set(true) and counting_set(false).
 *
 * A count repeats only if the threads interleave alike in every run. So one of the team's threads
 * runs at a time, the one with the baton, and hands it to the next only where it would wait. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* callgrind's own count of system calls takes in those of waiting and of the set-up. So the harness
 * reads Valgrind's trace of them, in which a thread marks its counted parts by calls of getsid, for
 * processes that cannot exist. */
enum { COUNTING_MARK_ON = 1000000001, COUNTING_MARK_OFF = 1000000002 };

/* Before the allocator is loaded. From here on, libc tells of the machine in fixed_machine.c. */
void counting_prepare(size_t threads);
bool counting_is_on(void);
/* After the warm-up, of which nothing is counted. */
void counting_instrument(void);

/* These three do nothing in a sample that is timed. */
void counting_set(bool counts);
/* Around each pass of the team's thread of that index. */
void counting_take_baton(size_t index);
void counting_drop_baton(size_t index);

/* Lets each of the other threads run until it waits. Neither of the two is counted. */
void counting_wait(size_t index);
/* Returns when all threads have called it. */
void counting_meet(size_t index);
