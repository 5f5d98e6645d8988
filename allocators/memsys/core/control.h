/* Process-wide state: the control lock, and the switches that pick each thread's path.
 *
 * The control lock orders everything rare: attaching a thread, swapping, toggling, reading stats.
 * No backend is ever called under it, because a fork takes it after the backend's own locks.
 */
#pragma once

#include "base/host.h"
#include "base/pages.h"
#include "base/status.h"
#include "memsys/checks.h"
#include "memsys/inline.h"

#ifdef MEMSYS_NO_STATS
#define MEMSYS_HAS_STATS false
#else
#define MEMSYS_HAS_STATS true
#endif

typedef enum memsys_switch {
    MEMSYS_SWITCH_STATS = 1 << 0,    /* the user has stats on */
    MEMSYS_SWITCH_SAMPLING = 1 << 1, /* the sampler needs the byte budget to run */
    MEMSYS_SWITCH_FENCED = 1 << 2,   /* no membarrier: every allocation brings its own fence */
    MEMSYS_SWITCH_TRACKING = 1 << 3, /* the observer must see every allocation */
    MEMSYS_SWITCH_DEBUG = 1 << 4,    /* a layer must see the size of every free */
    MEMSYS_SWITCH_FAULTS = 1 << 5,   /* an allocation may have to fail */

    MEMSYS_SWITCHES_COUNTING = MEMSYS_SWITCH_STATS | MEMSYS_SWITCH_SAMPLING,
    MEMSYS_SWITCHES_SLOW =
        MEMSYS_SWITCH_FENCED | MEMSYS_SWITCH_TRACKING | MEMSYS_SWITCH_DEBUG | MEMSYS_SWITCH_FAULTS
} memsys_switch;

/* Takes the control lock, and starts the library if this is its first use. */
void memsys_lock(void);
/* For the fork handler, which must not wait for a start that another thread is making. */
void memsys_lock_without_start(void);
void memsys_unlock(void);
/* For a child that was forked without the handlers, while another thread may have held it. */
void memsys_lock_reset(void);

/* Starts the library if need be, and takes no lock. */
unsigned memsys_switches(void);
/* At the start, or under the lock. Once there are threads, use memsys_switch_set. */
void memsys_switch_store(memsys_switch which, bool on);

/* Calls the misuse handler, or prints the message and aborts. Not under any lock. */
__attribute__((cold, format(printf, 3, 4))) void
memsys_misuse_report(memsys_misuse misuse, const void *block, const char *format, ...);
