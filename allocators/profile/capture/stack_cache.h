/* Knows a stack again without unwinding it.
 *
 * An unwinding is a function of the words that it reads: the first lies in the asking frame, and
 * each further place follows from the values so far and the modules' tables. So if those places
 * hold those values again, checked in that order, it is the same stack. That covers alloca,
 * realigned stacks, signal frames and fibers, since the saved pointers that lead through them are
 * among the words; and no word of a dead frame is ever looked at. Only the tables can change, by a
 * dlclose, so each module that could be unloaded is checked too.
 *
 * A thread keeps its stacks as a tree of trails. Where a word differs from a trail's, that place
 * and the value found name the branch to go on with. */
#pragma once

#include "memsys/inline.h"
#include "profile/capture/modules.h"
#include "profile/capture/unwinder.h"

typedef struct memsys_trail {
    struct memsys_trail *next; /* in its bucket */
    const struct memsys_trail *parent;
    memsys_store_ref stack;
    uint16_t read_count, unloadable_count;
    /* From the one at which it left its parent. The walk's `unloadable` follow them. */
    memsys_read reads[];
} memsys_trail;

/* It lies in the store, and passes from thread to thread with their record. */
typedef struct memsys_stack_cache {
    memsys_trail **buckets;
    unsigned shift; /* from a hash to a bucket */
    size_t trail_count;
    struct memsys_chunk *first_chunk, *chunk;
    size_t chunk_count, chunk_used;
    memsys_walk walk;
} memsys_stack_cache;

/* Whether MEMSYS_CHECK_STACKS asks that every stack goes through memsys_stack_cache_learn. */
extern MEMSYS_HIDDEN bool memsys_stack_cache_checks;

/* Once, before any other call. It can allocate, so not under the control lock. */
void memsys_stack_cache_prepare(void);
/* NULL if the store is full. */
memsys_stack_cache *memsys_stack_cache_create(memsys_store *store);
/* Unwinds the stack, and knows it from then on. Returns 0 if the store is full. */
memsys_store_ref memsys_stack_cache_learn(memsys_stack_cache *own, memsys_store *store,
                                          memsys_origin origin);

MEMSYS_ALWAYS_INLINE memsys_trail **
memsys_trail_bucket(const memsys_stack_cache *own, const memsys_trail *parent, memsys_read read)
{
    uint64_t key = (uintptr_t)parent + ((uintptr_t)read.place << 20) + read.value;
    return &own->buckets[key * 0x9E3779B97F4A7C15U >> own->shift];
}

MEMSYS_ALWAYS_INLINE const memsys_trail *
memsys_trail_branch(const memsys_stack_cache *own, const memsys_trail *parent, memsys_read read)
{
    const memsys_trail *trail = *memsys_trail_bucket(own, parent, read);
    while (MEMSYS_LIKELY(trail) &&
           MEMSYS_UNLIKELY(trail->reads[0].value != read.value ||
                           trail->reads[0].place != read.place || trail->parent != parent))
        trail = trail->next;
    return trail;
}

/* The calling stack, or 0 if it is new. `record` is that of a memsys_origin. */
MEMSYS_ALWAYS_INLINE memsys_store_ref memsys_stack_cache_find(const memsys_stack_cache *own,
                                                              memsys_store *store,
                                                              const uint64_t *record)
{
    const memsys_trail *trail = NULL;
    memsys_read found = {&record[1], memsys_peek(&record[1])};
    while ((trail = memsys_trail_branch(own, trail, found))) {
        const memsys_read *read = trail->reads;
        const memsys_read *end = read + trail->read_count;
        /* Two at a turn, for fewer jumps. */
        while (++read < end &&
               MEMSYS_LIKELY((found.value = memsys_peek(read->place)) == read->value) &&
               ++read < end &&
               MEMSYS_LIKELY((found.value = memsys_peek(read->place)) == read->value))
            continue;
        if (read < end) {
            found.place = read->place;
            continue;
        }
        for (size_t i = 0; MEMSYS_UNLIKELY(i < trail->unloadable_count); i++)
            if (!memsys_modules_hold(store, ((const uint64_t *)end)[i]))
                return 0;
        return trail->stack;
    }
    return 0;
}
