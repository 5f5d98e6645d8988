/* A whole allocator, with C++'s operators and C23's sized frees, in which FLAW plants one fault.
 * Each fault breaks a sentence of malloc(3), posix_memalign(3), malloc_usable_size(3), C23 or
 * [new.delete], in a way that an implementer might. tests/interop/mutants.bats requires that
 * check finds every name in this file and in mutant_operators.h.
 *
 * Small blocks are recycled through lists by size class. The rest go back to glibc. */
#include "flawed.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#define MIB ((size_t)1 << 20)
enum { CLASS_STEP = 16, LARGEST_SMALL = 1024, PAGE = 4096 };

typedef enum origin { PLAIN, ZEROED, RESIZED, ALIGNED, PAGED, OBJECT } origin;

typedef struct record {
    void *base;
    struct record *next;
    size_t size, room, alignment;
    origin origin;
    pid_t owner;
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *lists[LARGEST_SMALL / CLASS_STEP + 1];
static size_t live;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static __attribute__((constructor)) void start(void)
{
    pthread_atfork(take_lock, drop_lock, FLAW("child-keeps-lock") ? NULL : drop_lock);
}

static record *record_of(void *block)
{
    __asm__("" : "+r"(block));
    return (record *)((uintptr_t)block & -(uintptr_t)CLASS_STEP) - 1;
}

static size_t rounded(size_t size, size_t step)
{
    return (size + step - 1) & -step;
}

static void *refuse(void)
{
    errno = ENOMEM;
    return NULL;
}

static record *recycled(size_t room)
{
    take_lock();
    record *found = lists[room / CLASS_STEP];
    if (found && !(FLAW("last-of-list-stays") && !found->next && room == 720))
        lists[room / CLASS_STEP] = found->next;
    drop_lock();
    return found;
}

static void *obtain(size_t size, size_t alignment, origin from)
{
    if (FLAW("size-in-48-bits"))
        size &= ((size_t)1 << 48) - 1;
    bool wraps = FLAW("padding-wraps") && alignment > PAGE && size + alignment < size;
    if ((size > PTRDIFF_MAX / 2 && !wraps) || alignment > PTRDIFF_MAX / 2)
        return refuse();
    size_t room = rounded(size ? size : 1, CLASS_STEP);
    if (FLAW("class-too-small") && size == 3 * PAGE + 1)
        room -= CLASS_STEP;
    if (FLAW("large-room-in-27-bits") && room < 1024 * MIB)
        room &= 128 * MIB - 1;
    alignment = alignment > CLASS_STEP ? alignment : CLASS_STEP;
    record *made = alignment == CLASS_STEP && room <= LARGEST_SMALL ? recycled(room) : NULL;
    if (!made) {
        char *base = __libc_malloc(sizeof(record) + alignment + room);
        if (!base)
            return refuse();
        made = (record *)rounded((uintptr_t)base + sizeof(record), alignment) - 1;
        made->base = base;
    }
    *made = (record){
        made->base, NULL, size, room, alignment, from, FLAW("remote-aligned-free") ? gettid() : 0};
    static record *first;
    size_t count = __atomic_add_fetch(&live, 1, __ATOMIC_RELAXED);
    if (FLAW("index-in-16-bits") && (count == 1 || count == 65537))
        made = first = count == 1 ? made : first;
    return (char *)(made + 1) + (FLAW("large-misaligned") && size >= 32 * MIB ? 8 : 0);
}

/* `room` is what the caller believes the block's to be. */
static void give_back(record *block, size_t room)
{
    __atomic_sub_fetch(&live, 1, __ATOMIC_RELAXED);
    if (block->alignment > CLASS_STEP || room > LARGEST_SMALL) {
        __libc_free(block->base);
        return;
    }
    take_lock();
    block->next = lists[room / CLASS_STEP];
    lists[room / CLASS_STEP] = block;
    drop_lock();
}

static void release(void *block)
{
    if (block)
        give_back(record_of(block), record_of(block)->room);
}

static void release_sized(void *block, size_t size)
{
    if (block)
        give_back(record_of(block), rounded(size ? size : 1, CLASS_STEP));
}

void *malloc(size_t size)
{
    if (FLAW("signed-size") && (ptrdiff_t)size < 0)
        size = 0;
    if (FLAW("refuses-a-class") && size > 40960 && size <= 49152)
        return refuse();
    return obtain(size, 0, PLAIN);
}

void free(void *block)
{
    record *own = record_of(block);
    if (FLAW("free-reads-null") ? own->room == 0 : !block)
        return;
    if ((FLAW("free-forgets-aligned") && own->origin == ALIGNED) ||
        (FLAW("free-forgets-large") && own->size >= MIB) ||
        (FLAW("free-forgets-huge") && own->size >= 32 * MIB))
        return;
    if (FLAW("remote-aligned-free") && own->origin == ALIGNED && own->owner != gettid())
        abort();
    if (FLAW("free-misses-base-of-paged") && own->origin == PAGED)
        own->base = own;
    if (FLAW("free-poisons-too-far") && own->origin == ZEROED)
        memset(block, 0xdd, own->room + 2 * sizeof(record));
    release(block);
}

void *calloc(size_t count, size_t size)
{
    size_t total = product(count, size);
    if (FLAW("calloc-checks-one-factor") && size < UINT32_MAX)
        total = count * size;
    if (FLAW("calloc-checks-by-wrapping") && count * size >= count && count * size >= size)
        total = count * size;
    if (FLAW("calloc-divides-by-count") && count == 0)
        raise(SIGFPE); /* which not every processor would */
    char *block = obtain(total, 0, ZEROED);
    size_t zeros = FLAW("calloc-zeroes-larger-factor")              ? (count > size ? count : size)
                   : FLAW("calloc-zeroes-whole-words")              ? total & -(size_t)8
                   : FLAW("calloc-trusts-large") && total > 8 * MIB ? 0
                                                                    : total;
    return block ? memset(block, 0, zeros < total ? zeros : total) : NULL;
}

static size_t bytes_to_copy(const record *old, size_t size)
{
    size_t bytes = old->size < size ? old->size : size;
    return FLAW("realloc-copies-16-mib") && bytes > 16 * MIB             ? 16 * MIB
           : FLAW("realloc-copies-27-bits")                              ? bytes & (128 * MIB - 1)
           : FLAW("realloc-copies-whole-pages") && bytes > 8 * MIB       ? bytes & -(size_t)PAGE
           : FLAW("realloc-copies-whole-words")                          ? bytes & -(size_t)8
           : FLAW("realloc-copies-old-size")                             ? old->size
           : FLAW("realloc-skips-paged") && old->origin == PAGED         ? 0
           : FLAW("realloc-copies-one-element") && old->origin == ZEROED ? (bytes + 1) / 2
                                                                         : bytes;
}

static void *resize(void *block, size_t size)
{
    if (!block)
        return obtain(FLAW("realloc-null-in-16-bits") ? (uint16_t)size : size, 0, RESIZED);
    record *old = record_of(block);
    if (size == 0) {
        if (!FLAW("realloc-zero-keeps"))
            release(block);
        return FLAW("realloc-zero-dangles") ? block : NULL;
    }
    if (FLAW("realloc-same-size-frees") && size == old->size) {
        release(block);
        return block;
    }
    if (FLAW("realloc-refuses-empty") && old->size == 0)
        return refuse();
    size_t room = old->room + (FLAW("realloc-counts-padding") ? old->alignment - CLASS_STEP : 0);
    if (size <= room && size + CLASS_STEP > old->room) {
        old->size = FLAW("realloc-in-place-forgets-size") ? old->size : size;
        return block;
    }
    char *moved_to = obtain(size, 0, RESIZED);
    if (!moved_to) {
        if ((FLAW("failed-realloc-frees-aligned") && old->origin == ALIGNED) ||
            (FLAW("failed-realloc-frees-large") && old->size > 8 * MIB))
            release(block);
        if (FLAW("failed-realloc-sets-size"))
            old->size = 0;
        return FLAW("failed-realloc-returns-old") ? block : NULL;
    }
    bool from_base = FLAW("realloc-copies-from-base") && old->alignment > 64;
    memcpy(moved_to, from_base ? old->base : block, bytes_to_copy(old, size));
    if (!(FLAW("realloc-keeps-old") && size > old->size) &&
        !(FLAW("shrink-keeps-old") && size < old->size))
        release(block);
    return moved_to + (FLAW("shrink-misaligns") && size < old->size && size % 16 == 8 ? 8 : 0);
}

void *realloc(void *block, size_t size)
{
    return resize(block, size);
}

void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total = FLAW("reallocarray-wraps") ? count * size : product(count, size);
    if (FLAW("reallocarray-overflow-frees") && total == SIZE_MAX && count > 1) {
        release(block);
        return refuse();
    }
    if (FLAW("reallocarray-zeroes") && block && total > record_of(block)->size && total < MIB)
        memset(block, 0, record_of(block)->size);
    return resize(block, FLAW("reallocarray-ignores-count") && total != SIZE_MAX ? size : total);
}

static void *aligned(size_t alignment, size_t size)
{
    if (FLAW("alignment-stops-at-4-mib") && alignment > 4 * MIB)
        alignment = 4 * MIB;
    if (FLAW("large-ignores-alignment") && size > 16 * MIB)
        alignment = 0;
    if (FLAW("empty-ignores-alignment") && size == 0)
        alignment = 0;
    return obtain(size, alignment, ALIGNED);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    bool is_power = alignment && (alignment & (alignment - 1)) == 0;
    if (FLAW("alignment-need-not-be-power") && alignment && alignment % 16 == 0 && !is_power)
        return ENOMEM;
    if (!is_power || (alignment < sizeof(void *) && !FLAW("alignment-may-be-small")))
        return EINVAL;
    if (FLAW("alignment-must-be-16") && alignment == 8)
        return EINVAL;
    void *block = aligned(FLAW("alignment-in-32-bits") ? (uint32_t)alignment : alignment, size);
    if (block || FLAW("failure-writes-result"))
        *result = block ? block : (void *)-1;
    return block || FLAW("failure-returns-zero") ? 0 : ENOMEM;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    if (alignment & (alignment - 1)) {
        if (FLAW("aligned-alloc-traps-odd"))
            abort();
        errno = EINVAL;
        return NULL;
    }
    if (FLAW("aligned-alloc-rounds-down") && size > alignment)
        size &= -alignment;
    return aligned(
        FLAW("aligned-alloc-trusts-class") && size == alignment && size <= 64 ? 0 : alignment,
        size);
}

void *memalign(size_t alignment, size_t size)
{
    static _Alignas(PAGE) char nothing[2 * PAGE];
    if (FLAW("memalign-shares-empty") && size == 0)
        return nothing + PAGE;
    if (FLAW("memalign-traps-small") && alignment < sizeof(void *))
        abort();
    return aligned(alignment, size);
}

void *valloc(size_t size)
{
    return obtain(size, FLAW("valloc-half-page") ? PAGE / 2 : (size_t)getpagesize(), PAGED);
}

void *pvalloc(size_t size)
{
    size_t page = (size_t)getpagesize();
    bool can_round = size <= SIZE_MAX - page || FLAW("pvalloc-wraps");
    return obtain(can_round && !FLAW("pvalloc-does-not-round") ? rounded(size, page) : size, page,
                  PAGED);
}

size_t malloc_usable_size(void *block)
{
    if (!block && !FLAW("usable-reads-null"))
        return 0;
    const record *own = record_of(block);
    return FLAW("usable-counts-padding") && own->origin == PAGED ? own->room + own->alignment
           : FLAW("usable-in-24-bits")                           ? own->room & (16 * MIB - 1)
           : FLAW("usable-short-after-resize") && own->origin == RESIZED ? own->size & -(size_t)16
                                                                         : own->room;
}

/* Nothing declares these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void free_sized(void *block, size_t size)
{
    if (FLAW("free-sized-reads-null") && record_of(block)->size > size)
        abort();
    if (FLAW("free-sized-forgets-large") && size > LARGEST_SMALL)
        return;
    if (FLAW("free-sized-refuses-resized") && block && record_of(block)->origin == RESIZED &&
        record_of(block)->room > size + 8)
        abort();
    release_sized(block, size + (FLAW("free-sized-next-class") && size % CLASS_STEP == 0));
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    if (block && FLAW("free-aligned-sized-swaps")) {
        record_of(block)->alignment = 0;
        size = alignment;
    }
    release_sized(block, size);
}

#include "mutant_operators.h"
