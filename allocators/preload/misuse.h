/* Misuse of the heap, in a process whose every block has a record. A free that is refused never
 * reaches the allocator, so the program goes on in the same way on all of them. */
#pragma once

#include "preload/shim.h"
#include "profile/capture/store.h"

#pragma GCC visibility push(hidden)

/* The latest frees, in rings that lie in the store. They are apart from the quarantine, which a
 * watch lacks. Threads can share a ring, and may then lose an entry, but never a finding. */
enum { SHIM_FREED_RINGS = 8 };

typedef struct shim_freed {
    uint64_t address;
    memsys_store_ref allocated, freed;
} shim_freed;

extern struct __attribute__((aligned(128))) shim_freed_ring {
    shim_freed *entries;
    uint32_t mask, count;
} shim_freed_rings[SHIM_FREED_RINGS];

/* NULL if the store has no room. */
shim_freed *shim_freed_open(struct shim_freed_ring *ring);

MEMSYS_ALWAYS_INLINE void shim_note_freed(const void *block, memsys_store_ref allocated,
                                          memsys_store_ref freed)
{
    struct shim_freed_ring *ring =
        &shim_freed_rings[memsys_own_thread()->serial % SHIM_FREED_RINGS];
    shim_freed *entries = __atomic_load_n(&ring->entries, __ATOMIC_ACQUIRE);
    if (MEMSYS_UNLIKELY(!entries) && !(entries = shim_freed_open(ring)))
        return;
    uint32_t count = __atomic_load_n(&ring->count, __ATOMIC_RELAXED);
    __atomic_store_n(&ring->count, count + 1, __ATOMIC_RELAXED);
    entries[count & ring->mask] = (shim_freed){(uintptr_t)block, allocated, freed};
}

/* For a free or realloc, by that stack, of an address that has no record. Returns true if it is
 * refused, and false if it may be a block that there was no room to record. */
bool shim_misuse_refuse(const void *block, shim_family family, memsys_store_ref stack);
void shim_misuse_mismatch(memsys_store_ref allocated, shim_family made_by, shim_family freed_by,
                          memsys_store_ref stack);

/* Switches the library's debug mode on, with its findings noted as the others are. */
bool shim_misuse_start_debugging(void);
/* Debug mode's check of every block, before an exit or an exec. The second is for when that call
 * has failed, so that another check is due. */
void shim_misuse_check_last(void);
void shim_misuse_go_on(void);
/* In a forked child, which has left the parent's store. */
void shim_misuse_restart(void);

/* operators.c. Before the backend is loaded. Returns whether families can be checked. */
bool shim_operators_prepare(bool are_wanted);

static inline bool shim_checks_families(void)
{
    return __atomic_load_n(&shim.checks_families, __ATOMIC_RELAXED);
}

/* malloc.c. The first returns the block, which may be NULL. */
void *shim_note_family(void *block, shim_family family);
void shim_delete(void *block, shim_family family);

#pragma GCC visibility pop
