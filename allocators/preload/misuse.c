#include "preload/misuse.h"

#include "memsys/core/hooks.h"
#include "profile/analyse/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* With --lost or --debug, a ring outlasts the quarantine. Under a watch it is small, or its filling
 * would pass for growth. */
enum {
    QUARANTINED_ENTRIES = 1 << 18,
    PLAIN_ENTRIES = 1 << 14,
    WATCHED_ENTRIES = 1 << 10,
    SHARE_OF_STORE = 256
};

struct shim_freed_ring shim_freed_rings[SHIM_FREED_RINGS];
static __thread bool is_checking_all __attribute__((tls_model("initial-exec")));

shim_freed *shim_freed_open(struct shim_freed_ring *ring)
{
    memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (!store)
        return NULL;
    uint32_t count = shim.settings.debugs         ? QUARANTINED_ENTRIES
                     : shim.settings.sums_samples ? WATCHED_ENTRIES
                     : shim.settings.clears       ? QUARANTINED_ENTRIES
                                                  : PLAIN_ENTRIES;
    while (count * sizeof(shim_freed) >
           __atomic_load_n(&store->size, __ATOMIC_RELAXED) / SHARE_OF_STORE)
        count /= 2;
    memsys_store_ref ref = memsys_store_take(store, count * sizeof(shim_freed));
    if (!ref)
        return NULL;
    ring->mask = count - 1;
    __atomic_store_n(&ring->entries, memsys_store_at(store, ref), __ATOMIC_RELEASE);
    return memsys_store_at(store, ref);
}

void shim_misuse_restart(void)
{
    memset(shim_freed_rings, 0, sizeof shim_freed_rings);
}

/* The rings have no common clock, so the entry that is nearest to the end of its own is taken. */
static shim_freed find_freed(const void *block)
{
    shim_freed latest = {0};
    uint32_t least_age = UINT32_MAX;
    for (size_t i = 0; i < SHIM_FREED_RINGS; i++) {
        const struct shim_freed_ring *ring = &shim_freed_rings[i];
        const shim_freed *entries = __atomic_load_n(&ring->entries, __ATOMIC_ACQUIRE);
        uint32_t count = __atomic_load_n(&ring->count, __ATOMIC_RELAXED);
        for (uint32_t age = 0; entries && age <= ring->mask && age < least_age; age++) {
            shim_freed entry = entries[(count - 1 - age) & ring->mask];
            if (!entry.address && age >= count)
                break;
            if (entry.address == (uintptr_t)block) {
                latest = entry;
                least_age = age;
            }
        }
    }
    return latest;
}

typedef struct search {
    uint64_t address;
    memsys_allocation found;
} search;

static void look_in(const memsys_stored_block *block, void *context)
{
    search *wanted = context;
    const memsys_allocation *each = &block->allocation;
    if (wanted->address - each->address < each->size + !each->size)
        wanted->found = *each;
}

/* The live block that holds the address, or zeros. */
static memsys_allocation find_live(const void *address)
{
    search wanted = {.address = (uintptr_t)address};
    const memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (store)
        memsys_snapshot_each_block(
            &(memsys_snapshot_source){.store = store, .store_size = store->size}, look_in, &wanted);
    return wanted.found;
}

static bool is_bad_free(const segment_misuse *found)
{
    return found->is_refused || found->kind == SEGMENT_DOUBLE_FREE ||
           found->kind == SEGMENT_INVALID_FREE;
}

/* Counts it with one that was noted before, or as unlisted once the list is full. A bad free goes
 * by its stack alone, so that one in a loop is searched for once. */
static bool count_again(const segment_misuse *found)
{
    segment_process *own = shim.process;
    uint32_t listed = __atomic_load_n(&own->misuse_count, __ATOMIC_RELAXED);
    for (uint32_t i = 0; i < listed && i < SEGMENT_MAX_MISUSE; i++) {
        segment_misuse *known = &own->misuse[i];
        if (__atomic_load_n(&known->count, __ATOMIC_ACQUIRE) && known->stack == found->stack &&
            (is_bad_free(found)
                 ? is_bad_free(known)
                 : known->kind == found->kind && known->allocated == found->allocated)) {
            __atomic_fetch_add(&known->count, 1, __ATOMIC_RELAXED);
            return true;
        }
    }
    if (listed >= SEGMENT_MAX_MISUSE)
        __atomic_fetch_add(&own->unlisted_misuse, 1, __ATOMIC_RELAXED);
    return listed >= SEGMENT_MAX_MISUSE;
}

static void note(const segment_misuse *found)
{
    segment_process *own = shim.process;
    uint32_t index = __atomic_fetch_add(&own->misuse_count, 1, __ATOMIC_RELAXED);
    if (index >= SEGMENT_MAX_MISUSE) {
        __atomic_fetch_add(&own->unlisted_misuse, 1, __ATOMIC_RELAXED);
        return;
    }
    own->misuse[index] = *found;
    __atomic_store_n(&own->misuse[index].count, 1, __ATOMIC_RELEASE);
}

static void describe_mismatch(segment_misuse *found, shim_family made_by, shim_family freed_by)
{
    static const char *const makers[] = {"malloc", "new", "new[]"};
    static const char *const freers[] = {"free or realloc", "delete", "delete[]"};
    char *end = stpcpy(stpcpy(found->detail, "a block from "), makers[made_by]);
    stpcpy(stpcpy(end, " was given to "), freers[freed_by]);
}

/* If the elements have destructors, new[] puts their count before them, padded to their alignment,
 * and gives the program the address of the first. */
static bool is_first_element(const void *address, const memsys_allocation *block)
{
    size_t offset = (uintptr_t)address - block->address, count;
    if (block->family != SHIM_BY_NEW_ARRAY || offset < sizeof count || (offset & (offset - 1)))
        return false;
    memcpy(&count, (const char *)address - sizeof count, sizeof count);
    return count && (block->size - offset) % count == 0;
}

typedef struct bad_free {
    const void *block;
    shim_family family;
    memsys_store_ref stack;
} bad_free;

static void explain_bad_free(void *argument)
{
    const bad_free *call = argument;
    segment_misuse found = {.kind = SEGMENT_INVALID_FREE, .stack = call->stack, .is_refused = true};
    if (count_again(&found))
        return;
    shim_freed earlier = find_freed(call->block);
    memsys_allocation around = earlier.address ? (memsys_allocation){0} : find_live(call->block);
    if (earlier.address) {
        found = (segment_misuse){SEGMENT_DOUBLE_FREE, call->stack, earlier.allocated, earlier.freed,
                                 .detail = "the block was freed already"};
    } else if ((call->family == SHIM_BY_MALLOC || call->family == SHIM_BY_NEW) &&
               shim_checks_families() && is_first_element(call->block, &around)) {
        found.kind = SEGMENT_MISMATCH;
        found.allocated = around.stack;
        describe_mismatch(&found, SHIM_BY_NEW_ARRAY, call->family);
    } else if (around.address) {
        found.allocated = around.stack;
        snprintf(found.detail, sizeof found.detail,
                 "the address is at offset %" PRIu64 " in a block of %" PRIu64 " bytes",
                 (uintptr_t)call->block - around.address, around.size);
    } else if (shim.is_forked && shim_heap_is_quarantined(call->block)) {
        /* The rings stay with the parent's store, but a child has a copy of the quarantine. */
        found.kind = SEGMENT_DOUBLE_FREE;
        strcpy(found.detail, "the block was freed already, before the fork or long ago");
    } else {
        stpcpy(stpcpy(found.detail,
                      "the address is in no block; malloc did not give it, or it was freed "),
               shim.is_forked ? "before the fork or long ago" : "long ago");
    }
    note(&found);
}

bool shim_misuse_refuse(const void *block, shim_family family, memsys_store_ref stack)
{
    const memsys_store *store = __atomic_load_n(&memsys_own_store, __ATOMIC_ACQUIRE);
    if (shim.process->lacked_room ||
        (store && __atomic_load_n(&store->dropped_blocks, __ATOMIC_RELAXED)))
        return false;
    int saved_errno = errno;
    shim_call_on_own_stack(explain_bad_free, &(bad_free){block, family, stack});
    errno = saved_errno;
    return true;
}

void shim_misuse_mismatch(memsys_store_ref allocated, shim_family made_by, shim_family freed_by,
                          memsys_store_ref stack)
{
    segment_misuse found = {SEGMENT_MISMATCH, stack, .allocated = allocated};
    if (!shim_checks_families() || made_by == SHIM_BY_ANY || freed_by == SHIM_BY_ANY ||
        count_again(&found))
        return;
    describe_mismatch(&found, made_by, freed_by);
    note(&found);
}

/* A write is found only afterwards, so its stack is that of the last call which had the block. */
static void note_from_library(memsys_misuse misuse, const void *block, const char *message,
                              void *context)
{
    (void)context;
    bool is_write = misuse == MEMSYS_OVERRUN || misuse == MEMSYS_WRITE_AFTER_FREE;
    bool is_live = misuse == MEMSYS_OVERRUN && is_checking_all;
    shim_freed last = {.allocated = is_live ? find_live(block).stack : 0};
    if (!last.allocated)
        last = find_freed(block);
    segment_misuse found = {misuse == MEMSYS_OVERRUN            ? SEGMENT_OVERRUN
                            : misuse == MEMSYS_WRITE_AFTER_FREE ? SEGMENT_WRITE_AFTER_FREE
                            : misuse == MEMSYS_DOUBLE_FREE      ? SEGMENT_DOUBLE_FREE
                                                                : SEGMENT_INVALID_FREE,
                            is_write && !last.freed ? last.allocated : last.freed, last.allocated,
                            .freed = is_write ? last.freed : 0};
    snprintf(found.detail, sizeof found.detail, "%s", strchr(message, ':') + strlen(": "));
    if (!count_again(&found))
        note(&found);
}

/* A child of vfork shares our memory, and the slot is not its own. */
static bool debugs_own_heap(void)
{
    return shim.backend && shim.settings.debugs && shim_getpid() == shim.pid;
}

void shim_misuse_check_last(void)
{
    if (!debugs_own_heap())
        return;
    is_checking_all = true;
    memsys_debug_check_all();
    is_checking_all = false;
    shim.process->had_last_check = true;
}

void shim_misuse_go_on(void)
{
    if (debugs_own_heap())
        shim.process->had_last_check = false;
}

bool shim_misuse_start_debugging(void)
{
    memsys_set_misuse_handler(note_from_library, NULL);
    return memsys_debug_enable() == MEMSYS_OK;
}
