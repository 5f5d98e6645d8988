/* A profile is plain data, copied from a store. Every report is a function of it and of the files
 * that its modules name, so any process can make one. */
#pragma once

#include "base/list.h"
#include "profile/capture/store.h"

typedef struct memsys_module {
    uint64_t start, end, bias, file_offset;
    const char *path;
    const char *build_id; /* in hexadecimal; "" if it has none */
    bool is_closed;
} memsys_module;

#define MEMSYS_NO_MODULE UINT32_MAX
/* In a call: its address is an index of `guest_frames`. */
#define MEMSYS_GUEST_MODULE (UINT32_MAX - 1)

/* One call instruction. It has a frame for each function that was inlined there, and one more. */
typedef struct memsys_call {
    uint64_t address; /* within the instruction */
    uint64_t module;
} memsys_call;

typedef struct memsys_resolved_frame {
    memsys_frame shown;
    const char *symbol; /* as the linker knows it */
    memsys_call call;
    uint32_t place;   /* shared by frames that read the same */
    bool is_wrapper;  /* inlined, and marked __attribute__((artificial)) */
    bool is_plumbing; /* never a site: see names.h */
} memsys_resolved_frame;

typedef struct memsys_stack {
    size_t first_call, call_count; /* in `calls` */
    uint32_t source;               /* how many were added before its own */
    /* Once the profile is resolved: */
    size_t first_frame, frame_count; /* in `stack_frames` */
    const char *allocator; /* the function that the first frame called, such as malloc; or NULL */
    const char *allocator_symbol;
    uint32_t route; /* shared by stacks that read the same, as in an unrolled loop */
    uint32_t site;  /* 1 + the index in `frames` of its first that is no plumbing, or 0 */
    bool has_site, has_frames;
} memsys_stack;

typedef struct memsys_amount {
    double blocks, bytes;
} memsys_amount;

/* A rule of a file that was applied. */
typedef struct memsys_suppression {
    const char *pattern;
    memsys_amount suppressed;
} memsys_suppression;

struct memsys_profile {
    MEMSYS_LIST(memsys_record) records;
    MEMSYS_LIST(uint64_t) record_counts; /* if the records are sums: of how many */
    MEMSYS_LIST(memsys_stack) stacks;
    MEMSYS_LIST(memsys_call) calls;
    MEMSYS_LIST(memsys_module) modules;
    MEMSYS_LIST(memsys_frame) guest_frames;
    MEMSYS_LIST(memsys_link) links;
    MEMSYS_LIST(size_t) link_ends; /* of each source */
    MEMSYS_LIST(memsys_suppression) suppressions;
    memsys_dictionary texts; /* holds every string of the profile, each once */
    memsys_totals totals;
    memsys_sampling method; /* MEMSYS_SAMPLING_NONE for tracked blocks */
    uint64_t period;
    bool is_sampled;

    bool is_resolved, lacks_libdw;
    MEMSYS_LIST(memsys_resolved_frame) frames;
    MEMSYS_LIST(uint32_t) stack_frames; /* indices of `frames` */
};

typedef struct memsys_snapshot_source {
    /* It may be another process's, whole or damaged: nothing outside it is read. While its writer
     * runs, the copy is consistent only if `lock` and `unlock` keep each shard still. */
    const void *store;
    size_t store_size;
    bool samples;     /* or else the tracked blocks */
    bool is_scanned;  /* the blocks have their kinds */
    bool skips_young; /* those that have none yet are left out */
    uint64_t mark;    /* the earliest of the tracked blocks */
    /* These may be NULL. */
    void (*lock)(size_t shard), (*unlock)(size_t shard);
} memsys_snapshot_source;

/* Visits every live block, tracked or sampled, where it lies in the store. It allocates nothing. */
typedef void memsys_block_visitor(const memsys_stored_block *block, void *context);
void memsys_snapshot_each_block(const memsys_snapshot_source *source, memsys_block_visitor *visit,
                                void *context);

/* NULL unless that many bytes of the item are in the store. */
const void *memsys_snapshot_item(const memsys_snapshot_source *source, memsys_store_ref ref,
                                 size_t size);
/* A copy, with its texts in the profile. Its path is "" if it cannot be read. */
memsys_module memsys_snapshot_module(memsys_profile *profile, const memsys_snapshot_source *source,
                                     memsys_store_ref ref);
/* How many of the stack's returns can be read, from *returns on. */
size_t memsys_snapshot_returns(const memsys_snapshot_source *source, memsys_store_ref ref,
                               const uint64_t **returns);

/* An empty profile, or NULL. */
memsys_profile *memsys_snapshot_create(void);
/* Adds the source's records, so the stores of several processes can make one profile. Not once it
 * is resolved. False if memory ran out. */
bool memsys_snapshot_add(memsys_profile *profile, const memsys_snapshot_source *source);
/* The same for some of its stacks: each gets a record of no bytes, in this order. */
bool memsys_snapshot_add_stacks(memsys_profile *profile, const memsys_snapshot_source *source,
                                const memsys_store_ref *stacks, size_t count);
/* Recomputes the totals of the records. */
void memsys_snapshot_sum(memsys_profile *profile);

/* Gives every stack its frames and its route, once. Fails only for lack of memory. */
memsys_status memsys_snapshot_resolve(memsys_profile *profile);
memsys_status memsys_snapshot_no_memory(void);

static inline const memsys_resolved_frame *
memsys_stack_frame(const memsys_profile *profile, const memsys_stack *stack, size_t depth)
{
    return &profile->frames.items[profile->stack_frames.items[stack->first_frame + depth]];
}

/* The frame that a table names. NULL if the stack has none. */
static inline const memsys_frame *memsys_stack_site(const memsys_profile *profile,
                                                    const memsys_stack *stack)
{
    return stack->site          ? &profile->frames.items[stack->site - 1].shown
           : stack->frame_count ? &memsys_stack_frame(profile, stack, 0)->shown
                                : NULL;
}

/* A key that is equal for frames that read the same. */
static inline void memsys_frame_place(const memsys_frame *frame, uint64_t place[3])
{
    place[0] = (uintptr_t)frame->function;
    place[1] = (uintptr_t)(frame->line || frame->guest ? frame->file : frame->module);
    place[2] = frame->line ? frame->line : frame->offset;
}

static inline uint64_t memsys_unknown_blocks(const memsys_totals *totals)
{
    return totals->live_blocks - totals->lost_blocks - totals->indirect_blocks -
           totals->reachable_blocks;
}

static inline uint64_t memsys_unknown_bytes(const memsys_totals *totals)
{
    return totals->live_bytes - totals->lost_bytes - totals->indirect_bytes -
           totals->reachable_bytes;
}

/* The nearest whole number, from 0 to INT64_MAX. */
static inline uint64_t memsys_whole(double sum)
{
    return sum >= 0x1p63 ? INT64_MAX : sum > 0 ? (uint64_t)(sum + 0.5) : 0;
}
