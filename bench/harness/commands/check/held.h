/* A live block with contents of its own, and the promises that every call makes about one. */
#ifndef HARNESS_HELD_H
#define HARNESS_HELD_H

#include "commands/check/probe.h"

typedef struct held {
    probe_call call; /* that gave it */
    uint8_t *block;  /* NULL if it was refused, or has been freed */
    size_t marked;   /* so many bytes from its start hold the pattern */
    uint64_t key;
    /* Beyond PROBE_LARGEST_SIZE, only the two ends and a line in every 61 pages do, unless it is
     * dense. Touching a page costs more than all else. */
    bool is_dense;
} held;

/* A refusal is broken if the request is an ordinary one. Otherwise it is a difference: any
 * allocator may run out, or lack an alignment that no type has. */
void *held_try(probe_call call);
/* The same. It checks calloc's zeros, and fills the block. */
held held_make(probe_call call);
/* Checks what it keeps, and fills it anew. Returns false if it was refused. */
bool held_resize(held *own, probe_call call);
/* The call must fail, and leave the block as it was. */
void held_fail_to_resize(const held *own, probe_call call);
/* Gives it new contents, of this many bytes. */
void held_mark(held *own, size_t bytes);
/* Broken, and the call is blamed, unless it has its contents. */
void held_verify(const held *own, probe_call blamed, const char *what);
/* That it is aligned as its call promised, and for any object that fits. */
void held_expect_aligned(const held *own);
/* That the usable size is enough, if the allocator can say. Returns it, or else what was asked for.
 */
size_t held_usable_size(const held *own);

/* The call that gives the block to a taker which frees. */
probe_call held_freeing(const held *own, probe_entry taker);
void held_free(held *own, probe_entry taker);
/* One of the calls that can free a block of this maker. Without any `operator delete` of the
 * allocator's own, the C++ library's calls free. */
probe_entry held_some_free(probe_entry maker, size_t variety);
/* One of the calls that give a block. */
probe_entry held_some_maker(size_t variety);

#endif
