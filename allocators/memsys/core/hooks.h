/* What the core calls in the folders that are built on it. */
#pragma once

#include "backends/backend.h"
#include "memsys/core/request.h"

#include <stdio.h>

struct memsys_thread;

/* start.c: runs once, at the first use of the library, which any call may be. */
void memsys_start(void);

/* stats/. All but the last two run under the control lock. */
void memsys_stats_set(bool on);
/* 0 with stats off, and a new number each time they go on. */
uint64_t memsys_stats_period(void);
/* With stats off, gives what was counted while they were on. */
void memsys_stats_snapshot(memsys_stats *stats);
/* Starts the stats of a record's new owner from zero. */
void memsys_stats_begin_thread(struct memsys_thread *thread);
/* At start-up: reads the environment, and returns whether it asks for a dump at exit. */
bool memsys_dump_configure(void);
/* A tag's live blocks, with stats on or off. */
memsys_status memsys_tag_balance(memsys_tag tag, int64_t *blocks);

/* profile/: memsys_track_report, of the blocks with this tag unless that is NULL. */
memsys_status memsys_track_report_tag(uint64_t mark, const char *tag, FILE *out);

/* debug/: the layer between the slow path and the allocators. */
void *memsys_debug_alloc(const memsys_backend *backend, const memsys_request *wanted);
/* These two report what is wrong with the claim, and correct it. They fail for a pointer that is
 * not a live block. */
bool memsys_debug_free(const memsys_backend *backend, void *block, memsys_request *claimed);
void *memsys_debug_realloc(const memsys_backend *backend, void *block, memsys_request *claimed,
                           size_t new_size);
size_t memsys_debug_size(void *block);
/* Reports a pointer that is not a live block, and names the call that was given it. */
bool memsys_debug_is_live(void *block, const char *call);

/* Flushes the quarantine, and checks the fences of the blocks that are live. */
void memsys_debug_check_all(void);
/* Whether any block is in the quarantine, or on its way from there to its backend. */
bool memsys_debug_holds_blocks(void);
/* Before a swap: gives them back. */
void memsys_debug_before_swap(void);

/* Under the control lock. */
void memsys_debug_before_fork(void);
void memsys_debug_after_fork(bool in_child);
