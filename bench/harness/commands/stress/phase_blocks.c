/* What the phases have in common: blocks that show damage, and are small to keep track of. */
#include "base/pattern.h"
#include "base/system_file.h"
#include "commands/stress/phase.h"
#include "workloads/work.h"

enum { END_BYTES = 256, ALIGNMENT = 64 };

stress_exchange *phase_shared;

/* A beat for each block would make the threads wait for each other, and so hide races. */
static void beat_now_and_then(const phase_block *block)
{
    static __thread unsigned calls;
    if (++calls % 256 == 0 || block->size > MIB)
        channel_beat();
}

static void expect_span(const phase_block *block, size_t start, size_t length, uint64_t key,
                        const char *what)
{
    char text[160];
    pattern_damage damage = pattern_compare(block->data + start, length, key);
    damage.first += start;
    damage.last += start;
    if (damage.bytes)
        probe_end(PROBE_BROKEN, "", "the block %p of %u bytes %s: %s", (void *)block->data,
                  block->size, what, pattern_describe(damage, text));
}

/* Looks at those bytes below `kept` that a block of this size has the pattern in. */
static void expect(const phase_block *block, size_t kept, uint64_t key, const char *what)
{
    size_t head = block->size <= PHASE_FILLED_BYTES ? block->size : END_BYTES;
    expect_span(block, 0, head < kept ? head : kept, key, what);
    if (head < block->size && kept >= block->size)
        expect_span(block, block->size - END_BYTES, END_BYTES, key, what);
}

static void mark(const phase_block *block, size_t alignment)
{
    if ((uintptr_t)block->data % alignment)
        probe_end(PROBE_BROKEN, "", "the block %p of %u bytes is not aligned to %zu",
                  (void *)block->data, block->size, alignment);
    pattern_fill(block->data, block->size <= PHASE_FILLED_BYTES ? block->size : END_BYTES,
                 block->key);
    if (block->size > PHASE_FILLED_BYTES)
        pattern_fill(block->data + block->size - END_BYTES, END_BYTES, block->key);
}

static size_t usual_alignment(size_t size)
{
    return size < _Alignof(max_align_t) ? 1 : _Alignof(max_align_t);
}

phase_block phase_make(size_t size, uint32_t key)
{
    /* Some allocators touch every page for calloc, so it is rare for large blocks. */
    bool is_zeroed = key % (size <= PHASE_FILLED_BYTES ? 8 : 32) == 1;
    bool is_aligned = key % 32 == 2 && memsys_backend_can_align(probe_backend);
    phase_block block = {is_zeroed    ? memsys_backend_alloc_zeroed(probe_backend, size)
                         : is_aligned ? memsys_backend_alloc_aligned(probe_backend, ALIGNMENT, size)
                                      : memsys_backend_alloc(probe_backend, size),
                         (uint32_t)size, key};
    beat_now_and_then(&block);
    if (block.data && is_zeroed)
        expect(&block, size, PATTERN_ZEROS, "was not zeroed");
    if (block.data)
        mark(&block, is_aligned ? ALIGNMENT : usual_alignment(size));
    return block;
}

bool phase_resize(phase_block *block, size_t size)
{
    uint8_t *data = memsys_backend_realloc(probe_backend, block->data, size);
    beat_now_and_then(block);
    if (!data) {
        expect(block, block->size, block->key, "was changed by a realloc that failed");
        return false;
    }
    block->data = data;
    expect(block, size, block->key, "lost its contents in realloc");
    block->size = (uint32_t)size;
    mark(block, usual_alignment(size));
    return true;
}

void phase_verify(const phase_block *block)
{
    beat_now_and_then(block);
    if (block->data)
        expect(block, block->size, block->key, "changed while it was live");
}

void phase_free(phase_block *block)
{
    beat_now_and_then(block);
    if (block->data)
        memsys_backend_free(probe_backend, block->data);
    block->data = NULL;
}

size_t phase_draw_size(uint64_t *random, size_t smallest, int doublings)
{
    size_t low = smallest << work_below(work_random(random), (size_t)doublings);
    return low + work_below(work_random(random), low + 1);
}

int64_t phase_own_bytes(const char *key)
{
    int64_t kibibytes = system_file_number("/proc/self/status", key);
    if (kibibytes < 0)
        channel_give_up("cannot read /proc/self/status; is /proc mounted?");
    return kibibytes * KIB;
}
