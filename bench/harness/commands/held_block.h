/* A live block with contents of its own, and the promises that every call makes about one. */
#pragma once

#include "commands/probe.h"

typedef struct held {
    probe_call call; /* the call that allocated it */
    uint8_t *block;  /* NULL if it was refused, or has been freed */
    size_t marked;   /* so many bytes from its start hold the pattern */
    uint64_t key;
    /* Touching a page is the main cost. So a block beyond PROBE_LARGEST_SIZE holds the pattern only
     * at its two ends and in one cache line of every 61 pages, unless this is set. */
    bool is_dense;
} held;

/* Makes the call. Refusing an ordinary request breaks the contract. Any other refusal is a
 * permitted difference, as an allocator may run out, or lack an alignment that no type has. */
void *held_try(probe_call call);
/* While this is set, any request may be refused, and that is no difference. */
extern bool held_may_be_refused;
/* As held_try, but it also checks calloc's zeros and fills the block. */
held held_make(probe_call call);
/* Resizes the block, verifies the bytes that it must keep, and fills it anew. Returns false if the
 * call was refused. */
bool held_resize(held *own, probe_call call);
/* The call must fail, and leave the block as it was. */
void held_fail_to_resize(const held *own, probe_call call);
/* Fills so many bytes of the block with a new pattern. */
void held_mark(held *own, size_t bytes);
/* Ends the check as broken, and blames that call, if the block has lost its pattern. */
void held_verify(const held *own, probe_call blamed, const char *what);
/* Requires the alignment that its call promised, and that of any object which fits. */
void held_expect_aligned(const held *own);
/* Requires a large enough usable size, and returns it. If the allocator has no such call, returns
 * the size that was asked for. */
size_t held_usable_size(const held *own);

/* Returns the call that frees this block through `taker`. */
probe_call held_freeing(const held *own, probe_entry taker);
void held_free(held *own, probe_entry taker);
/* Each through the plainest call that can free it. */
void held_free_all(held *blocks, size_t count);
/* One of the calls that can free a block of this maker. Without any `operator delete` of the
 * allocator's own, the C++ library's calls free. */
probe_entry held_some_free(probe_entry maker, size_t variety);
/* One of the calls that give a block. */
probe_entry held_some_maker(size_t variety);
