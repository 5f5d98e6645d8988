/* The table of live blocks that are tracked or sampled, by address. */
#pragma once

#include "memsys/inline.h"
#include "profile/capture/store.h"

/* For each KiB of address space, modulo 4 GiB: how many of the table's blocks start in it.
 * Neighbours share a byte, so a free's look at it stays in the cache; and at the default sampling
 * rate only one KiB in 512 holds a sample. */
extern MEMSYS_HIDDEN uint8_t *memsys_live_filter;
enum { MEMSYS_FILTER_SHIFT = 10 };

static inline uint8_t *memsys_live_filter_at(uint64_t address)
{
    return &memsys_live_filter[(uint32_t)address >> MEMSYS_FILTER_SHIFT];
}

static inline bool memsys_live_may_hold(const void *block)
{
    return MEMSYS_LOAD(*memsys_live_filter_at((uintptr_t)block));
}

/* Under the control lock, before any other call. False if there is no memory. */
bool memsys_live_start(void);

/* Under the control lock. Blocks with a mark below this are not tracked; UINT64_MAX tracks none. */
void memsys_live_track_from(uint64_t mark);
/* Returns false if the store is full. */
bool memsys_live_add(memsys_store *store, const memsys_allocation *allocation, uint64_t mark,
                     uint32_t sample);
/* Returns whether the block was there, and copies it to *removed unless that is NULL. */
bool memsys_live_remove(const void *block, memsys_stored_block *removed);
/* The record stays where it is while the block lives. NULL if there is none. */
memsys_stored_block *memsys_live_find(const void *block);
/* Under the samples spinlock. */
void memsys_live_forget_samples(void);
bool memsys_live_is_empty(void);

/* Keeps a shard's slabs still, for a reader in this process. */
void memsys_live_lock(size_t shard);
void memsys_live_unlock(size_t shard);

/* In a forked child: mends the table, or empties it if its store is gone. */
void memsys_live_resume_in_child(void);
