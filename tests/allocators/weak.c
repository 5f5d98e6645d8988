/* A real allocator with one weakness, in one mechanism, at a chosen strength. Without a weakness it
 * runs the same code, so the two differ by that alone. scripts/controls.txt pairs each weakness
 * with the workload that must expose it, and scripts/calibrate.sh plants each for the gate.
 *
 * WEAK_LIBRARY  the real allocator's file (default: glibc)
 * WEAKNESS      NAME or NAME:STRENGTH, from the list below, which gives the default strength and
 *               its unit. Anything else aborts, so that no slip passes for a sound allocator. */
#include "inner.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

// clang-format off
#define WEAKNESSES(X) \
    X(NONE,           "none",           0)     \
    X(FAST_PATH,      "fast-path",      100)   /* ns for each malloc */ \
    X(REFILL,         "refill",         4000)  /* ns for each refill or flush of a thread's cache */ \
    X(REMOTE_FREE,    "remote-free",    300)   /* ns to free a block of another thread that lives */ \
    X(ORPHAN_FREE,    "orphan-free",    1000)  /* ns to free a block of a thread that has ended */ \
    X(THREAD_START,   "thread-start",   50000) /* ns at a thread's first allocation */ \
    X(THREAD_END,     "thread-end",     50000) /* ns when a thread that has allocated ends */ \
    X(REALLOC,        "realloc",        100)   /* ns for each realloc */ \
    X(ZEROING,        "zeroing",        200)   /* ns for each KiB that calloc clears */ \
    X(ALIGNMENT,      "alignment",      200)   /* ns for each aligned block */ \
    X(MEDIUM_BLOCKS,  "medium-blocks",  20000) /* ns for each malloc of 64 KiB to 4 MiB */ \
    X(UPKEEP,         "upkeep",         100)   /* ms after every 4 million mallocs of a thread */ \
    X(LARGE_BLOCKS,   "large-blocks",   100)   /* percent of a freed large block that is purged */ \
    X(STRANDED_HEAPS, "stranded-heaps", 32768) /* bytes that each thread never gives back */ \
    X(FRAGMENTATION,  "fragmentation",  65536) /* bytes of a region that one live block pins */ \
    X(SPARSE_BLOCKS,  "sparse-blocks",  2000)  /* bytes left empty after each block */ \
    X(SHARED_LINES,   "shared-lines",   100)   /* percent of tiny blocks dealt out from one row */ \
    X(LEAK,           "leak",           5)     /* frees of a thousand that are skipped */ \
    X(SOME_PROCESSES, "some-processes", 400)   /* ns for each malloc, in one process of seven */
// clang-format on

typedef enum weakness {
#define X(constant, name, strength) constant,
    WEAKNESSES(X)
#undef X
} weakness;

enum { PAGE = 4096, LARGE_BYTES = 1 << 20, TINY_BYTES = 16, CACHED_BLOCKS = 64 };
enum { LEAST_MEDIUM = 64 << 10, MOST_MEDIUM = 4 << 20, UPKEEP_CALLS = 4000000 };
/* Reading the clock takes longer than the shortest delays, so they are saved up. */
enum { LEAST_SPIN_NS = 1000 };
/* Threads' numbers come round again after so many, and the row of tiny blocks then runs out. */
enum { MOST_THREADS = 1 << 16, ROW_BLOCKS = 1 << 16 };

typedef enum origin { FROM_LIBRARY, FROM_REGION, FROM_ROW } origin;

/* It stands before each block. */
typedef struct header {
    size_t size;
    uint32_t offset; /* of the block, from the start of what the real allocator gave */
    uint16_t thread;
    uint16_t origin;
} header;

/* Blocks are cut from it in order. Its thread counts as a user until it has moved to the next. */
typedef struct region {
    size_t users, used;
} region;

typedef struct tiny {
    header header;
    struct tiny *next_free;
} __attribute__((aligned(32))) tiny;

static weakness chosen;
static double strength;
static pthread_key_t ending;
static bool has_ended[MOST_THREADS];
static tiny row[ROW_BLOCKS];

static __thread __attribute__((tls_model("initial-exec"))) struct {
    bool has_started;
    uint16_t number;
    int cached; /* frees less allocations, since the last refill or flush */
    int calls;  /* of malloc, since the last upkeep */
    double debt_ns, credit;
    region *region;
    tiny *free_tiny;
} own;

static void delay(weakness when, int64_t times)
{
    if (chosen != when || (own.debt_ns += (double)times * strength) < LEAST_SPIN_NS)
        return;
    for (int64_t end = now_ns() + (int64_t)own.debt_ns; now_ns() < end;)
        continue;
    own.debt_ns = 0;
}

static void leave(region *shared)
{
    if (shared && __atomic_sub_fetch(&shared->users, 1, __ATOMIC_ACQ_REL) == 0)
        inner.free(shared);
}

static void end_thread(void *unused)
{
    (void)unused;
    __atomic_store_n(&has_ended[own.number], true, __ATOMIC_RELAXED);
    leave(own.region);
    own.region = NULL;
    delay(THREAD_END, 1);
}

static __attribute__((noinline)) void start_thread(void)
{
    static unsigned started;
    own.has_started = true;
    own.number = (uint16_t)__atomic_add_fetch(&started, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&has_ended[own.number], false, __ATOMIC_RELAXED);
    pthread_setspecific(ending, &own);
    delay(THREAD_START, 1);
    void *heap = chosen == STRANDED_HEAPS ? inner.malloc((size_t)strength) : NULL;
    if (heap)
        memset(heap, 1, (size_t)strength);
}

static void choose(const char *wanted)
{
    static const struct {
        const char *name;
        double strength;
    } known[] = {
#define X(constant, name, usual) {name, usual},
        WEAKNESSES(X)
#undef X
    };
    size_t length = strcspn(wanted, ":");
    for (chosen = NONE; chosen < sizeof known / sizeof *known; chosen++) {
        if (strncmp(wanted, known[chosen].name, length) != 0 || known[chosen].name[length])
            continue;
        char *end = NULL;
        strength = wanted[length] ? strtod(wanted + length + 1, &end) : known[chosen].strength;
        if (!end || (!*end && end > wanted + length + 1 && strength >= 0))
            return;
    }
    fprintf(stderr, "weak.so: %s is no NAME or NAME:STRENGTH of tests/allocators/weak.c\n", wanted);
    abort();
}

static __attribute__((constructor)) void load(void)
{
    load_inner("WEAK_LIBRARY");
    choose(setting("WEAKNESS", "none"));
    unsigned draw = 0;
    if (chosen == SOME_PROCESSES && getrandom(&draw, sizeof draw, 0) > 0 && draw % 7 == 0)
        chosen = FAST_PATH;
    pthread_key_create(&ending, end_thread);
}

static header *header_of(void *block)
{
    return (header *)block - 1;
}

/* What to ask the real allocator for. It refuses SIZE_MAX. */
static size_t room_for(size_t size, size_t offset)
{
    size_t gap = chosen == SPARSE_BLOCKS ? (size_t)strength : 0;
    return size > PTRDIFF_MAX ? SIZE_MAX : offset + size + gap;
}

static void move_cache(int blocks)
{
    if (abs(own.cached += blocks) == CACHED_BLOCKS) {
        own.cached = 0;
        delay(REFILL, 1);
    }
}

static void *hand_out(void *base, size_t offset, size_t size, origin from)
{
    if (!base)
        return NULL;
    if (!own.has_started)
        start_thread();
    move_cache(-1);
    void *block = (char *)base + offset;
    *header_of(block) = (header){size, (uint32_t)offset, own.number, (uint16_t)from};
    return block;
}

static void *cut_from_region(size_t size)
{
    size_t whole = sizeof(header) + (size + 15) / 16 * 16;
    if (!own.region || own.region->used + whole > (size_t)strength) {
        leave(own.region);
        own.region = inner.malloc((size_t)strength);
        if (!own.region)
            return NULL;
        *own.region = (region){.users = 1, .used = sizeof(region)};
    }
    __atomic_add_fetch(&own.region->users, 1, __ATOMIC_RELAXED);
    own.region->used += whole;
    return hand_out(own.region, own.region->used - whole + sizeof(header), size, FROM_REGION);
}

/* Two fit on a cache line, and go to whichever threads ask next. A thread keeps those it frees. */
static tiny *take_from_row(void)
{
    static size_t dealt;
    tiny *kept = own.free_tiny;
    if (kept) {
        own.free_tiny = kept->next_free;
        return kept;
    }
    if ((own.credit += strength) < 100)
        return NULL;
    own.credit -= 100;
    size_t index = __atomic_fetch_add(&dealt, 1, __ATOMIC_RELAXED);
    return index < ROW_BLOCKS ? &row[index] : NULL;
}

void *malloc(size_t size)
{
    delay(FAST_PATH, 1);
    if (chosen == MEDIUM_BLOCKS && size >= LEAST_MEDIUM && size <= MOST_MEDIUM)
        delay(MEDIUM_BLOCKS, 1);
    if (chosen == UPKEEP && ++own.calls == UPKEEP_CALLS) {
        own.calls = 0;
        delay(UPKEEP, 1000000);
    }
    if (chosen == FRAGMENTATION && size + sizeof(region) < (size_t)strength / 4 && size < INT32_MAX)
        return cut_from_region(size);
    tiny *dealt = chosen == SHARED_LINES && size <= TINY_BYTES ? take_from_row() : NULL;
    return hand_out(dealt ? dealt : inner.malloc(room_for(size, sizeof(header))), sizeof(header),
                    size, dealt ? FROM_ROW : FROM_LIBRARY);
}

void *calloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    void *base = inner.calloc(1, room_for(total, sizeof(header)));
    delay(ZEROING, base ? (int64_t)(total / 1024) : 0);
    return hand_out(base, sizeof(header), total, FROM_LIBRARY);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    delay(ALIGNMENT, 1);
    size_t offset = alignment > sizeof(header) ? alignment : sizeof(header);
    void *base;
    int cause = offset > UINT32_MAX
                    ? ENOMEM
                    : inner.posix_memalign(&base, alignment, room_for(size, offset));
    if (!cause)
        *block = hand_out(base, offset, size, FROM_LIBRARY);
    return cause;
}

static void purge(char *block, size_t size)
{
    size_t to_page = -(uintptr_t)block % PAGE;
    size_t pages = (size - to_page) / PAGE;
    size_t purged = strength < 100 ? (size_t)((double)pages * strength / 100) : pages;
    madvise(block + to_page, purged * PAGE, MADV_DONTNEED);
}

void free(void *block)
{
    if (!block)
        return;
    header facts = *header_of(block);
    void *base = (char *)block - facts.offset;
    move_cache(1);
    if (facts.thread != own.number) {
        bool is_orphan = __atomic_load_n(&has_ended[facts.thread], __ATOMIC_RELAXED);
        delay(is_orphan ? ORPHAN_FREE : REMOTE_FREE, 1);
    }
    if (chosen == LEAK && (own.credit += strength) >= 1000) {
        own.credit -= 1000;
        return;
    }
    if (chosen == LARGE_BLOCKS && facts.size >= LARGE_BYTES)
        purge(block, facts.size);
    if (facts.origin == FROM_LIBRARY) {
        inner.free(base);
    } else if (facts.origin == FROM_REGION) {
        leave(base);
    } else {
        ((tiny *)base)->next_free = own.free_tiny;
        own.free_tiny = base;
    }
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    delay(REALLOC, 1);
    header facts = *header_of(block);
    if (facts.origin == FROM_LIBRARY && facts.offset == sizeof(header)) {
        header *resized = inner.realloc(header_of(block), room_for(size, sizeof(header)));
        if (!resized)
            return NULL;
        resized->size = size;
        return resized + 1;
    }
    void *moved = malloc(size);
    if (moved) {
        memcpy(moved, block, size < facts.size ? size : facts.size);
        free(block);
    }
    return moved;
}
