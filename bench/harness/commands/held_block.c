#include "commands/held_block.h"

#include "base/pattern.h"

#include <unistd.h>

enum { END_BYTES = 16 << 10, LINE_BYTES = 64, LINE_STRIDE = 61 * 4096 };

typedef struct span {
    size_t start, length;
} span;

/* Returns the next span that holds the pattern, or the first if given {0}. After the last, the
 * length is 0. */
static span next_span(const held *own, span last)
{
    size_t end = last.start + last.length;
    if (own->is_dense) /* our own work on so many bytes is no hang of the allocator's */
        channel_beat();
    if (end == own->marked || own->is_dense || own->marked <= PROBE_LARGEST_SIZE)
        return (span){end, own->marked - end < PROBE_LARGEST_SIZE ? own->marked - end
                                                                  : PROBE_LARGEST_SIZE};
    if (end == 0)
        return (span){0, END_BYTES};
    size_t tail = own->marked - END_BYTES;
    return end + LINE_STRIDE + LINE_BYTES < tail ? (span){end + LINE_STRIDE, LINE_BYTES}
                                                 : (span){tail, END_BYTES};
}

/* Every marking has a key of its own, or what an earlier one left would pass for a copy. */
void held_mark(held *own, size_t bytes)
{
    static uint64_t latest_key;
    own->key = __atomic_add_fetch(&latest_key, UINT64_C(1) << 32, __ATOMIC_RELAXED);
    own->marked = bytes;
    for (span at = {0}; (at = next_span(own, at)).length;)
        pattern_fill(own->block + at.start, at.length, own->key + at.start);
}

static void verify(const held *own, size_t bytes, probe_call blamed, const char *what)
{
    for (span at = {0}; (at = next_span(own, at)).length && at.start < bytes;) {
        size_t length = at.length < bytes - at.start ? at.length : bytes - at.start;
        pattern_damage damage =
            pattern_compare(own->block + at.start, length,
                            own->key == PATTERN_ZEROS ? PATTERN_ZEROS : own->key + at.start);
        damage.first += at.start;
        damage.last += at.start;
        char text[PROBE_TEXT];
        if (damage.bytes)
            probe_broken(blamed, "%s: %s", what, pattern_describe(damage, text));
    }
}

void held_verify(const held *own, probe_call blamed, const char *what)
{
    verify(own, own->marked, blamed, what);
}

bool held_may_be_refused;

void *held_try(probe_call call)
{
    if (held_may_be_refused)
        return probe_try(call);
    size_t bytes = call_bytes(call), alignment = call_alignment(call);
    bool is_odd = entry_takes(call.entry, 'a') && alignment < sizeof(void *);
    if (bytes > 0 && bytes <= PROBE_LARGEST_SIZE && alignment <= (size_t)getpagesize() && !is_odd &&
        !(call.entry == ENTRY_ALIGNED_ALLOC && bytes % alignment))
        return probe_get(call);
    /* A plain `new` that fails does not return, so its nothrow form, which is the next entry, tries
     * first. */
    held trial = {{call.entry + 1, call.size, .other = call.other}, .block = NULL};
    bool has_twin = entry_is_operator(call.entry) && !entry_takes(call.entry, 't') &&
                    probe_has(trial.call.entry);
    bool is_refused = has_twin && !(trial.block = probe_try(trial.call));
    if (trial.block)
        held_free(&trial, held_some_free(trial.call.entry, 0));
    void *block = is_refused ? NULL : probe_try(call);
    static bool was_said;
    char text[PROBE_TEXT];
    if (!block && bytes > 0 && !__atomic_exchange_n(&was_said, true, __ATOMIC_RELAXED))
        probe_differs("it refuses %s", call_spell(call, text));
    return block;
}

held held_make(probe_call call)
{
    held made = {call, held_try(call), call_bytes(call), .key = PATTERN_ZEROS};
    if (!made.block)
        return (held){.call = call};
    if (call.entry == ENTRY_CALLOC)
        held_verify(&made, call, "reused memory is not zeroed");
    held_mark(&made, made.marked);
    return made;
}

bool held_resize(held *own, probe_call call)
{
    size_t bytes = call_bytes(call);
    /* The last bytes that are to be kept must be among those marked. */
    if (bytes < own->marked && own->marked > PROBE_LARGEST_SIZE && !own->is_dense)
        held_mark(own, bytes);
    call = call_on(call, own->block, own->call);
    uint8_t *block = held_try(call);
    if (!block) {
        held_verify(own, call, "it failed, and changed the old block");
        return false;
    }
    own->call = call;
    own->block = block;
    verify(own, bytes, call, "the contents were not kept");
    held_mark(own, bytes);
    return true;
}

void held_fail_to_resize(const held *own, probe_call call)
{
    call = call_on(call, own->block, own->call);
    if (probe_try(call))
        probe_broken(call, "it succeeded, with a size that no machine has");
    held others[PROBE_LARGEST_BATCH];
    size_t count = probe_batch(own->marked + 1);
    probe_call again = {own->call.entry, own->call.size, .other = own->call.other};
    for (size_t i = 0; i < count; i++) {
        others[i] = held_make(i % 2 ? call_for(ENTRY_MALLOC, own->marked, 0, 0) : again);
        if (others[i].block == own->block)
            probe_broken(call, "it failed, and yet freed the old block");
    }
    held_verify(own, call, "it failed, and changed the old block");
    held_free_all(others, count);
}

void held_expect_aligned(const held *own)
{
    /* C23 asks only for the alignment of an object that fits in the block. */
    size_t needed = _Alignof(max_align_t);
    while (needed > 1 && needed > call_bytes(own->call))
        needed /= 2;
    needed = call_alignment(own->call) > 1 || entry_takes(own->call.entry, 'a')
                 ? call_alignment(own->call)
                 : needed;
    size_t past = (uintptr_t)own->block % needed;
    if (past)
        probe_broken(own->call, "%p is not aligned to %zu: it is %zu bytes past",
                     (void *)own->block, needed, past);
}

size_t held_usable_size(const held *own)
{
    size_t asked = call_bytes(own->call);
    if (!probe_has(ENTRY_USABLE_SIZE) || entry_is_operator(own->call.entry))
        return asked;
    size_t usable = probe_usable_size(call_on((probe_call){0}, own->block, own->call));
    if (usable < asked)
        probe_broken(own->call, "the usable size is only %zu", usable);
    return usable;
}

probe_call held_freeing(const held *own, probe_entry taker)
{
    return call_on((probe_call){taker, call_bytes(own->call), .other = call_alignment(own->call)},
                   own->block, own->call);
}

void held_free(held *own, probe_entry taker)
{
    if (own->block)
        probe_try(held_freeing(own, taker));
    *own = (held){0};
}

void held_free_all(held *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (blocks[i].block)
            held_free(&blocks[i], held_some_free(blocks[i].call.entry, 0));
}

probe_entry held_some_free(probe_entry maker, size_t variety)
{
    probe_entry found[ENTRY_COUNT];
    size_t count = 0;
    for (probe_entry taker = ENTRY_FREE; taker < ENTRY_COUNT; taker++)
        if (probe_has(taker) && entry_pairs_with(maker, taker))
            found[count++] = taker;
    return count ? found[variety % count] : ENTRY_FREE;
}

probe_entry held_some_maker(size_t variety)
{
    probe_entry maker = (probe_entry)(ENTRY_MALLOC + variety % ENTRY_LAST_MAKER);
    return probe_has(maker) ? maker : ENTRY_MALLOC;
}
