/* The store: one mapping that holds everything the profiler records.
 *
 * What a reader needs holds references and no pointers or locks, and each item is complete before
 * the one store that publishes it. So another process can read it, even after the writer was
 * killed, and a forked child can mend what another thread was in the middle of. Pages cost memory
 * only once they are used. When the store is full, records are dropped and counted.
 */
#pragma once

#include "memsys/profile.h"

/* An offset into the store, in units of MEMSYS_STORE_UNIT bytes. 0 is none. */
typedef uint32_t memsys_store_ref;

enum {
    MEMSYS_STORE_UNIT = 64, /* a cache line, so that no two items share one */
    MEMSYS_SMALLEST_STORE = 1 << 20,
    MEMSYS_SHARD_BITS = 10,
    MEMSYS_SHARDS = 1 << MEMSYS_SHARD_BITS,
    MEMSYS_STACK_BUCKETS = 1 << 16,
    MEMSYS_RULE_BITS = 13,
    MEMSYS_ADDRESS_BITS = 48,
    MEMSYS_SLAB_BLOCKS = 15,
    MEMSYS_PAGE_SAMPLES = 4096,
    MEMSYS_MAX_MODULES = 4096,
    MEMSYS_MAX_BUILD_ID = 32
};

typedef enum memsys_sampling {
    MEMSYS_SAMPLING_NONE,
    MEMSYS_SAMPLING_BY_RATE,
    MEMSYS_SAMPLING_BY_BYTES,
    MEMSYS_SAMPLING_EVERY
} memsys_sampling;

/* In the address of a runtime's own object, which can start where a block does. */
#define MEMSYS_OBJECT_BIT (UINT64_C(1) << 63)

typedef struct memsys_allocation {
    uint64_t address;
    uint64_t size;
    uint64_t time_ns;
    uint64_t task;
    memsys_store_ref stack;
    uint32_t thread;
    memsys_store_ref tag; /* a label */
    uint16_t slack;       /* beyond its size, which the program has been told that it may use */
    uint8_t kind;         /* by the latest scan; 0 if it is younger */
    uint8_t family;       /* of the function that made it, for the shim; 0 is malloc's */
} memsys_allocation;

/* Of a sampled block that is in the table of totals alone. */
#define MEMSYS_UNLISTED_SAMPLE UINT32_MAX

/* A live block that is tracked, sampled or both. The slot is vacant while the address is 0. */
typedef struct __attribute__((aligned(MEMSYS_STORE_UNIT))) memsys_stored_block {
    memsys_allocation allocation;
    uint64_t mark;         /* the latest when it was allocated; 0 if it is not tracked */
    uint32_t sample;       /* its sample's index + 1, MEMSYS_UNLISTED_SAMPLE, or 0 */
    memsys_store_ref next; /* in its bucket, or among the vacant */
} memsys_stored_block;

typedef struct memsys_slab {
    memsys_store_ref next;
    memsys_stored_block blocks[MEMSYS_SLAB_BLOCKS];
} memsys_slab;

typedef struct memsys_stored_sample {
    memsys_allocation allocation;
    double weight;
} memsys_stored_sample;

typedef struct memsys_stored_stack {
    uint64_t hash;
    memsys_store_ref next;
    uint16_t depth;
    uint64_t returns[]; /* innermost first: see memsys_return_in */
} memsys_stored_stack;

/* A stored return is an address, with the number of its module above it. 0 is no module. */
static inline uint64_t memsys_return_in(uint64_t address, unsigned module)
{
    return address | (uint64_t)module << MEMSYS_ADDRESS_BITS;
}

static inline uint64_t memsys_return_address(uint64_t stored)
{
    return stored & (UINT64_MAX >> (64 - MEMSYS_ADDRESS_BITS));
}

static inline unsigned memsys_return_module(uint64_t stored)
{
    return (unsigned)(stored >> MEMSYS_ADDRESS_BITS);
}

typedef struct memsys_stored_module {
    uint64_t start, end; /* of its code */
    uint64_t bias;       /* address in memory - address in the file's own tables */
    uint64_t file_offset;
    uint64_t unwind_table, build_id_address;
    uint32_t lasts; /* no dlclose can take it away */
    uint32_t is_closed;
    uint8_t build_id[MEMSYS_MAX_BUILD_ID];
    uint32_t build_id_size;
    uint32_t path_size; /* with its terminator */
    char path[];        /* and after it, the name that the loader has for it */
} memsys_stored_module;

/* A pointer from one lost block to another, by their addresses. */
typedef struct memsys_link {
    uint64_t from, to;
} memsys_link;

typedef enum memsys_region_owner {
    MEMSYS_REGION_NOBODY,
    MEMSYS_REGION_PROGRAM,
    MEMSYS_REGION_THREAD, /* libc unmaps a stack unseen, so this can be out of date */
    MEMSYS_REGION_ALLOCATOR,
    MEMSYS_REGION_MEMSYS
} memsys_region_owner;

/* Whole pages that were mapped by one call. */
typedef struct memsys_region {
    uint64_t start, end;
    uint32_t owner;
    memsys_store_ref stack;
    uint32_t time; /* by the host's clock, which says whether a forked child has it too */
} memsys_region;

/* It is vacant while it is nobody's. A reader needs only `older`, which leads through them all. */
typedef struct memsys_stored_region {
    memsys_region region;
    memsys_store_ref older, lower, higher;
} memsys_stored_region;

/* See regions.h. */
typedef struct memsys_region_table {
    memsys_store_ref newest, root, vacant;
    bool is_locked;
    bool is_abandoned; /* it missed a change, and says nothing any more */
} memsys_region_table;

typedef struct memsys_store {
    uint64_t size, used; /* in bytes */
    uint64_t dropped_blocks, dropped_samples;
    uint64_t trail_bytes; /* that the stack caches have asked for */
    uint64_t period;      /* of the latest sampling method, in its own unit */
    uint32_t method;
    uint32_t scan_is_due; /* a thread then waits at the end of a realloc, to be stopped there */
    uint32_t sample_count, module_count;
    memsys_store_ref links; /* by the latest scan, in the order of `from` */
    uint32_t link_count, link_room;
    memsys_store_ref slabs[MEMSYS_SHARDS + 1]; /* the last list is the tracker's */
    memsys_store_ref sample_pages[MEMSYS_MAX_SAMPLE_LIMIT / MEMSYS_PAGE_SAMPLES];
    memsys_store_ref modules[MEMSYS_MAX_MODULES];
    memsys_store_ref stacks[MEMSYS_STACK_BUCKETS];
    memsys_store_ref labels[MEMSYS_STACK_BUCKETS];
    memsys_store_ref rules[1 << MEMSYS_RULE_BITS];
    /* See thread_totals.h. Every call reads the epoch, so what changes often has a line of its own.
     */
    __attribute__((aligned(128))) uint32_t totals_epoch;
    uint32_t totals_threads;
    __attribute__((aligned(128))) int64_t totals_live;
    int64_t totals_peak;
    uint64_t totals_dropped;
    memsys_store_ref totals_pages;
    __attribute__((aligned(128))) memsys_region_table regions;
} memsys_store;

extern __attribute__((visibility("hidden"))) memsys_store *memsys_own_store;

/* The store of a shim is shared memory, which the parent goes on changing after a fork. So where a
 * child must know the blocks that it inherits, each record has an extent in private memory too. */
typedef struct memsys_extent {
    uint64_t inverse; /* of the address, so that no scan takes it for a pointer; 0 if vacant */
    uint64_t size;
} memsys_extent;

/* One for each unit of the store, or NULL. */
extern __attribute__((visibility("hidden"))) memsys_extent *memsys_own_extents;

/* Once the record has been filled, changed or vacated. The second reads it. */
static inline void memsys_store_set_extent(memsys_store_ref record, uint64_t address, uint64_t size)
{
    if (memsys_own_extents)
        memsys_own_extents[record] = (memsys_extent){address ? ~address : 0, size};
}

static inline void memsys_store_note_extent(const memsys_store *store,
                                            const memsys_stored_block *stored)
{
    const memsys_allocation *block = &stored->allocation;
    memsys_store_set_extent(
        (memsys_store_ref)(stored - (const memsys_stored_block *)(const void *)store),
        block->address, block->size + block->slack);
}

/* This process's store, mapped on first use, or NULL if that fails. */
memsys_store *memsys_store_open(void);
/* The largest store that suits such a limit of setrlimit's. */
size_t memsys_store_room(int resource, uint64_t limit);
/* To about so many bytes, or to what is in use. It returns the new size, and the caller, of whom
 * there is one at a time, unmaps the rest. */
size_t memsys_store_shrink(memsys_store *store, size_t room);
memsys_status memsys_store_no_memory(void);
/* Zeroed room that is never given back, or 0 if the store is full. Takes no lock. */
memsys_store_ref memsys_store_take(memsys_store *store, size_t size);
/* In a forked child: lets go of a store that is shared with the parent. */
void memsys_store_leave_if_shared(void);

static inline void *memsys_store_at(memsys_store *store, memsys_store_ref ref)
{
    return (char *)store + (size_t)ref * MEMSYS_STORE_UNIT;
}
