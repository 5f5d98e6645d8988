/* A block's life under stress: made by one of memsys's calls, filled with a pattern of its own,
 * and verified whenever it is touched again. */
#include "base/pattern.h"
#include "commands/stress/worker_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static const char *describe(const stress_actor *actor, const stress_block *block,
                            char text[static PROBE_TEXT])
{
    snprintf(text, PROBE_TEXT,
             "%p, %zu bytes, from %s on thread %" PRIu32 " at its operation %" PRIu64
             "; found by thread %" PRIu32 " at its operation %" PRIu64,
             block->data, block->size, block->call, block->born_on, block->born_at, actor->index,
             actor->counts->operations);
    return text;
}

#define BLAME(actor, block, state, ...)                                                            \
    probe_end(state, describe(actor, block, (char[PROBE_TEXT]){0}), __VA_ARGS__)

/* Mostly small, as in programs, with a tail to 64 MiB. Half are at or beside a power of two, where
 * size classes and the ways of serving them change. */
static size_t draw_size(stress_actor *actor)
{
    size_t odds = stress_below(actor, 100000);
    size_t bits = odds < 75000   ? 3 + stress_below(actor, 6)
                  : odds < 96000 ? 9 + stress_below(actor, 4)
                  : odds < 99800 ? 13 + stress_below(actor, 4)
                  : odds < 99995 ? 17 + stress_below(actor, 4)
                                 : 21 + stress_below(actor, 6);
    size_t top = (size_t)1 << bits;
    return stress_below(actor, 2) ? top - 1 + stress_below(actor, 3) : stress_below(actor, top);
}

static size_t draw_alignment(stress_actor *actor)
{
    return (size_t)1 << stress_below(actor, stress_below(actor, 64) ? 13 : 22);
}

/* Padding for alignment is memory too. */
static int64_t charge_for(size_t size, size_t alignment)
{
    return size + alignment > STRESS_SMALL ? (int64_t)(size + alignment) : 0;
}

static void refund(stress_state *state, int64_t charge)
{
    if (charge)
        __atomic_add_fetch(&state->large_bytes_left, charge, __ATOMIC_RELAXED);
}

static bool afford(stress_state *state, int64_t charge)
{
    if (!charge || __atomic_sub_fetch(&state->large_bytes_left, charge, __ATOMIC_RELAXED) >= 0)
        return true;
    refund(state, charge);
    return false;
}

static void expect_contents(stress_actor *actor, const stress_block *block, size_t size,
                            uint64_t key, const char *what)
{
    char text[160];
    pattern_damage damage = pattern_compare(block->data, size, key);
    if (damage.bytes)
        BLAME(actor, block, PROBE_BROKEN, "%s: %s", what, pattern_describe(damage, text));
    STRESS_COUNT(actor, bytes_verified, size);
}

static void expect_aligned(const stress_actor *actor, const stress_block *block)
{
    size_t needed = _Alignof(max_align_t);
    while (needed > 1 && needed > block->size)
        needed /= 2;
    if (block->alignment > needed)
        needed = block->alignment;
    if ((uintptr_t)block->data % needed)
        BLAME(actor, block, PROBE_BROKEN, "it is not aligned to %zu", needed);
}

/* If a swap began after this block was allocated and has succeeded, the guard let it through while
 * the block was live. */
void stress_block_verify(stress_actor *actor, const stress_block *block)
{
    if (__atomic_load_n(&actor->state->latest_swap_made, __ATOMIC_ACQUIRE) > block->swaps_before)
        BLAME(actor, block, PROBE_GUARD_BROKEN, "the backend was swapped while it was live");
    expect_contents(actor, block, block->size, block->key,
                    "its contents changed while it was live");
}

static uint64_t injection_now(const stress_actor *actor)
{
    return __atomic_load_n(&actor->state->injection, __ATOMIC_ACQUIRE);
}

/* If a fault may have been injected during the call, that explains the failure. */
static void note_failure(stress_actor *actor, const stress_block *block, uint64_t injection_before)
{
    if (errno == ENOTSUP && block->alignment)
        return; /* the allocator has no aligned call */
    if (errno != ENOMEM)
        BLAME(actor, block, PROBE_BROKEN, "it failed with errno %d, not ENOMEM", errno);
    if (injection_before % 2 || injection_now(actor) != injection_before)
        STRESS_COUNT(actor, injected_failures, 1);
    else
        STRESS_COUNT(actor, refused_requests, 1);
}

static void fill(stress_actor *actor, stress_block *block)
{
    expect_aligned(actor, block);
    block->born_on = actor->index;
    block->born_at = actor->counts->operations;
    block->key = work_random(&actor->random) | 1;
    pattern_fill(block->data, block->size, block->key);
}

static void count_destructor(void *data, size_t size, void *context)
{
    (void)data;
    (void)size;
    __atomic_sub_fetch(&((stress_state *)context)->destructors_due, 1, __ATOMIC_RELAXED);
}

static void *create_counted(stress_actor *actor, stress_block *block, bool zeroed)
{
    memsys_ref_options options = {.alignment = block->alignment,
                                  .destructor = count_destructor,
                                  .context = actor->state,
                                  .flags = (zeroed ? MEMSYS_REF_ZEROED : 0) |
                                           (stress_below(actor, 2) ? MEMSYS_REF_RESIZABLE : 0)};
    if (!(block->ref = memsys_ref_create(block->size, &options)))
        return NULL;
    __atomic_add_fetch(&actor->state->destructors_due, 1, __ATOMIC_RELAXED);
    return memsys_ref_data(block->ref);
}

#define CALL(function, ...) (block->call = #function, function(__VA_ARGS__))

static void *allocate(stress_actor *actor, stress_block *block, bool zeroed)
{
    size_t size = block->size;
    size_t alignment = block->alignment;
    memsys_tag tag = actor->state->tag;
    switch (block->family) {
    case FAMILY_PLAIN:
        return alignment ? CALL(memsys_alloc_aligned, alignment, size)
               : zeroed  ? CALL(memsys_alloc_zeroed, 1, size)
                         : CALL(memsys_alloc, size);
    case FAMILY_TAGGED:
        return alignment ? CALL(memsys_tagged_alloc_aligned, tag, alignment, size)
               : zeroed  ? CALL(memsys_tagged_alloc_zeroed, tag, size, 1)
                         : CALL(memsys_tagged_alloc, tag, size);
    case FAMILY_UNSIZED:
        return alignment ? CALL(memsys_unsized_aligned_alloc, alignment, size)
               : zeroed  ? CALL(memsys_unsized_calloc, 1, size)
                         : CALL(memsys_unsized_malloc, size);
    case FAMILY_COUNTED:
        break;
    }
    block->call = "memsys_ref_create";
    return create_counted(actor, block, zeroed);
}

void stress_block_create(stress_actor *actor, stress_block *slot)
{
    size_t family = stress_below(actor, 12);
    size_t manner = stress_below(actor, 8);
    stress_block block = {.family = family <= FAMILY_COUNTED ? (stress_family)family : FAMILY_PLAIN,
                          .size = draw_size(actor),
                          .alignment = manner == 0 ? draw_alignment(actor) : 0,
                          .born_on = actor->index,
                          .born_at = actor->counts->operations};
    bool zeroed = manner == 1;
    /* A reference-counted block has no single owner who could return its bytes to the budget, so it
     * stays small. */
    if (block.family == FAMILY_COUNTED ||
        !afford(actor->state, charge_for(block.size, block.alignment))) {
        block.size %= STRESS_SMALL / 2;
        block.alignment %= STRESS_SMALL / 2;
    }

    uint64_t injection = injection_now(actor);
    if (!(block.data = allocate(actor, &block, zeroed))) {
        note_failure(actor, &block, injection);
        refund(actor->state, charge_for(block.size, block.alignment));
        return;
    }
    block.swaps_before = __atomic_load_n(&actor->state->swaps_begun, __ATOMIC_ACQUIRE);
    STRESS_COUNT(actor, allocations, 1);
    size_t in_use = __atomic_load_n(&actor->state->shared->in_use, __ATOMIC_RELAXED);
    STRESS_COUNT(actor, served[in_use], 1);
    if (zeroed)
        expect_contents(actor, &block, block.size, PATTERN_ZEROS, "it was not zeroed");
    if (block.family == FAMILY_UNSIZED && memsys_unsized_usable_size(block.data) < block.size)
        BLAME(actor, &block, PROBE_BROKEN, "its usable size is only %zu",
              memsys_unsized_usable_size(block.data));
    fill(actor, &block);
    *slot = block;
}

static void *reallocate(const stress_actor *actor, stress_block *block, size_t size)
{
    return block->family == FAMILY_PLAIN ? CALL(memsys_realloc, block->data, block->size, size)
           : block->family == FAMILY_TAGGED
               ? CALL(memsys_tagged_realloc, actor->state->tag, block->data, block->size, size)
               : CALL(memsys_unsized_realloc, block->data, size);
}

void stress_block_resize(stress_actor *actor, stress_block *slot)
{
    stress_block_verify(actor, slot);
    size_t size =
        1 + (stress_below(actor, 2) ? draw_size(actor) : stress_below(actor, 2 * slot->size));
    if (slot->family == FAMILY_COUNTED || !afford(actor->state, charge_for(size, 0)))
        return; /* other threads may be reading a counted block */

    stress_block resized = *slot;
    uint64_t injection = injection_now(actor);
    if (!(resized.data = reallocate(actor, &resized, size))) {
        note_failure(actor, slot, injection);
        refund(actor->state, charge_for(size, 0));
        expect_contents(actor, slot, slot->size, slot->key, "a failed realloc changed it");
        return;
    }
    STRESS_COUNT(actor, reallocations, 1);
    refund(actor->state, charge_for(slot->size, slot->alignment));
    resized.size = size;
    resized.alignment = 0;
    expect_contents(actor, &resized, size < slot->size ? size : slot->size, slot->key,
                    "realloc did not keep its contents");
    fill(actor, &resized);
    *slot = resized;
}

void stress_block_destroy(stress_actor *actor, stress_block *slot)
{
    if (!slot->data)
        return;
    stress_block_verify(actor, slot);
    switch (slot->family) {
    case FAMILY_PLAIN:
        memsys_free(slot->data, slot->size);
        break;
    case FAMILY_TAGGED:
        memsys_tagged_free(actor->state->tag, slot->data, slot->size);
        break;
    case FAMILY_UNSIZED:
        memsys_unsized_free(slot->data);
        break;
    case FAMILY_COUNTED:
        memsys_ref_release(slot->ref);
        break;
    }
    STRESS_COUNT(actor, frees_and_releases, 1);
    refund(actor->state, charge_for(slot->size, slot->alignment));
    slot->data = NULL;
}
