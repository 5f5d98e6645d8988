/* Fills a large heap, verifies it and drains it, in one way after another.
 *
 * After each drain the memory must come back: to the system, or to be used again. If the process
 * has grown, the same work is repeated. A cache levels off then, and a leak does not. The threads
 * stay the same throughout, since a sound allocator may keep memory for the thread that had it. */
#include "commands/stress/phase.h"
#include "workloads/work.h"

#include <stdlib.h>

enum {
    FULL_FLOOR = 2 << 20,
    LEAKING_RISES = 6,
    FEWEST_THREADS = 4, /* enough for several threads to free the blocks of another */
    SHORT_THREADS = 1024,
    CROWD = 300, /* more than a byte can count */
    BYTES_PER_THREAD = 3 << 20,
    HOLE_BLOCKS = 1024
};

typedef struct step {
    const char *name;
    size_t smallest;
    int doublings;  /* 0 for that size alone */
    int heap_parts; /* it fills one of so many */
    enum {
        BY_ONE,         /* which frees them too */
        BY_ALL,         /* and each frees its neighbour's */
        BY_ONE_FOR_ALL, /* who free them side by side */
        BY_SHORT_THREADS,
        BY_CROWD /* of threads that all live at once */
    } filled;
    /* It is repeated only if a fifth of the heap stays, and must then lose much more than the
     * floor. An allocator's tables for so many blocks can take a tenth. */
    bool is_slow;
} step;

/* One thread fills the steps of larger sizes, so that it passes the end of whatever span, region or
 * index the allocator has for them. */
static const step steps[] = {
    {"small blocks on one thread", 16, 6, 1, BY_ONE, true},
    {"blocks from threads that end", 64, 7, 4, BY_SHORT_THREADS, false},
    {"blocks of 1 to 8 KiB, freed by other threads", KIB, 3, 2, BY_ONE_FOR_ALL, false},
    {"small blocks on several threads", 16, 6, 1, BY_ALL, true},
    {"blocks of one size, freed by other threads", 64, 0, 3, BY_ONE_FOR_ALL, true},
    {"blocks of 8 to 64 KiB, freed by other threads", 8 * KIB, 3, 1, BY_ONE_FOR_ALL, false},
    {"blocks of 64 to 512 KiB, freed by other threads", 64 * KIB, 3, 1, BY_ONE_FOR_ALL, false},
    {"blocks of 512 KiB to 4 MiB, freed by other threads", 512 * KIB, 3, 1, BY_ONE_FOR_ALL, false},
    {"blocks of 4 to 128 MiB, freed by other threads", 4 * MIB, 5, 1, BY_ONE_FOR_ALL, false},
    {"blocks from hundreds of threads", 64, 7, 16, BY_CROWD, false},
};

/* Thread 0 writes these while the others wait. */
static const step *now; /* NULL at the end */
static phase_block *blocks;
static size_t count, threads, crowd;
static pthread_barrier_t barrier, crowd_barrier;
static size_t next_to_free;

typedef struct range {
    phase_block *first, *end;
} range;

static range share(size_t index, size_t shares)
{
    return (range){blocks + count * index / shares, blocks + count * (index + 1) / shares};
}

static bool is_sparse(void)
{
    return now->smallest >= PHASE_FILLED_BYTES;
}

/* Each doubling of the size gets about as many bytes as the next. */
static size_t draw_size(uint64_t *random)
{
    if (!now->doublings)
        return now->smallest;
    size_t low = now->smallest, odds = ((size_t)1 << now->doublings) - 1;
    /* The smallest blocks are the exception, or they would take most of the time. */
    if (low < KIB)
        return phase_draw_size(random, low, now->doublings);
    odds = 1 + work_below(work_random(random), odds);
    return phase_draw_size(random, low << (now->doublings - 64 + __builtin_clzll(odds)), 1);
}

static void choose_sizes(size_t room)
{
    uint64_t random = work_seed(phase_shared->plan.seed, phase_shared->step);
    int64_t left = phase_shared->plan.heap_bytes / now->heap_parts;
    for (count = 0; left > 0 && count < room; count++) {
        size_t size = draw_size(&random);
        size = size < (size_t)left ? size : (size_t)left;
        blocks[count] = (phase_block){NULL, (uint32_t)size, (uint32_t)work_random(&random)};
        left -= (int64_t)size;
        if (count % 65536 == 0)
            channel_beat();
    }
}

/* The key changes, or what an earlier block left there would pass for this one's contents. */
static void fill(range own)
{
    for (phase_block *each = own.first; each < own.end; each++)
        if (!each->data && !(*each = phase_make(each->size, (each->key + 32) | 1U << 31)).data)
            probe_end(PROBE_REFUSED, "", "a request for %u bytes was refused", each->size);
}

static void verify(range own)
{
    for (const phase_block *each = own.first; each < own.end; each++)
        phase_verify(each);
}

static void drain(range own)
{
    verify(own);
    for (phase_block *each = own.first; each < own.end; each++)
        phase_free(each);
}

/* An allocator gives pages back when long runs are free, and must spare the live blocks beside
 * them. Single holes are filled from its free lists. */
static void fill_with_holes(range own)
{
    fill(own);
    for (phase_block *each = own.first; each < own.end; each++)
        if ((each - blocks) / HOLE_BLOCKS % 16 == 1 || (each - blocks) % 61 == 0)
            drain((range){each, each + 1});
    fill(own);
}

static int by_address(const void *a, const void *b)
{
    return ORDER((uintptr_t)((const phase_block *)a)->data,
                 (uintptr_t)((const phase_block *)b)->data);
}

/* Blocks that are marked only at their ends can overlap without damage. The second half of the
 * bookkeeping is free for so few. */
static void expect_apart(void)
{
    phase_block *sorted = memcpy(blocks + count, blocks, count * sizeof *blocks);
    qsort(sorted, count, sizeof *sorted, by_address);
    for (const phase_block *each = sorted; each + 1 < sorted + count; each++)
        if (each->data + each->size > each[1].data)
            probe_end(PROBE_BROKEN, "", "the block %p lies inside the live block %p of %u bytes",
                      (void *)each[1].data, (void *)each->data, each->size);
}

/* Neighbours go to different threads at the same moment, which is when remote frees collide. */
static void drain_together(size_t index)
{
    verify(share(index, threads));
    probe_meet(&barrier);
    for (size_t at; index && (at = __atomic_fetch_add(&next_to_free, 1, __ATOMIC_RELAXED)) < count;)
        phase_free(&blocks[at]);
}

/* It frees half of its blocks, and leaves the rest to the next thread of its line. */
static void *live_briefly(void *number)
{
    range own = share((size_t)number, SHORT_THREADS);
    fill(own);
    drain((range){own.first, own.first + (own.end - own.first) / 2});
    if ((size_t)number >= FEWEST_THREADS)
        drain(share((size_t)number - FEWEST_THREADS, SHORT_THREADS));
    return NULL;
}

static void *live_in_crowd(void *number)
{
    fill(share((size_t)number, crowd));
    probe_meet(&crowd_barrier);
    drain(share(((size_t)number + 1) % crowd, crowd));
    probe_meet(&crowd_barrier);
    return NULL;
}

static void run_crowd(void)
{
    pthread_t members[CROWD];
    for (size_t i = 0; i < crowd; i++)
        members[i] = probe_start_thread(live_in_crowd, (void *)i);
    for (size_t i = 0; i < crowd; i++)
        pthread_join(members[i], NULL);
}

/* Every thread's part in one filling and draining. */
static void take_part(size_t index)
{
    if (now->filled == BY_ALL)
        fill_with_holes(share(index, threads));
    else if (now->filled == BY_SHORT_THREADS)
        for (size_t number = index; index < FEWEST_THREADS && number < SHORT_THREADS;
             number += FEWEST_THREADS)
            pthread_join(probe_start_thread(live_briefly, (void *)number), NULL);
    else if (index == 0)
        now->filled == BY_CROWD ? run_crowd() : fill_with_holes(share(0, 1));
    if (index == 0 && is_sparse())
        expect_apart();
    probe_meet(&barrier);

    if (now->filled == BY_ONE_FOR_ALL)
        drain_together(index);
    else if (now->filled != BY_ONE)
        drain(share((index + 1) % threads, threads));
    else if (index == 0)
        drain(share(0, 1));
    probe_meet(&barrier);
    if (probe_backend->functions.release)
        memsys_backend_release(probe_backend);
    probe_meet(&barrier);
}

static void *follow(void *index)
{
    for (probe_meet(&barrier); now; probe_meet(&barrier))
        take_part((size_t)index);
    return NULL;
}

/* Where blocks are hardly touched, RSS says only where they happened to lie. */
static int64_t footprint(void)
{
    return phase_own_bytes(is_sparse() ? "VmSize:" : "VmRSS:");
}

int64_t phase_heap_floor(int64_t heap_bytes)
{
    int64_t share = heap_bytes / 512;
    return share < 128 * KIB ? 128 * KIB : share < FULL_FLOOR ? share : FULL_FLOOR;
}

static void run_step(void)
{
    /* A race may miss a whole round. */
    int calm_repeats = now->filled == BY_ONE_FOR_ALL && !now->is_slow && !is_sparse() ? 2 : 1;
    int64_t least = phase_heap_floor(phase_shared->plan.heap_bytes);
    /* Cached small blocks pin whole pages, and a cache does not shrink with the heap. */
    int64_t floor = now->is_slow ? FULL_FLOOR + phase_shared->plan.heap_bytes / 64 : least;
    int64_t kept = now->is_slow ? phase_shared->plan.heap_bytes / now->heap_parts / 5 : least;
    int64_t highest = footprint(), after_first = 0;
    for (int round = 0, rises = 0, calm = 0; calm < calm_repeats; round++) {
        next_to_free = 0;
        probe_meet(&barrier);
        take_part(0);
        int64_t left = footprint();
        bool has_risen = left > highest + floor;
        /* The crowd's threads get each other's caches by chance, which takes long to level off. */
        if (now->filled == BY_CROWD || (round == 0 && llabs(left - highest) <= kept))
            return;
        if (round == 0) {
            highest = after_first = left;
            continue;
        }
        highest = has_risen ? left : highest;
        calm = has_risen ? 0 : calm + 1;
#ifdef MEMSYS_SANITIZED
        if (rises + has_risen == LEAKING_RISES)
            probe_end(PROBE_UNFINISHED, "",
                      "the process grows, and this build's sanitizer may be why");
#endif
        if ((rises += has_risen) == LEAKING_RISES)
            probe_end(PROBE_LEAK, "",
                      "memory does not come back: with everything freed, %s grew by %.1f MiB over "
                      "%d repeats of the same work",
                      is_sparse() ? "the address space" : "RSS", (double)(left - after_first) / MIB,
                      round);
    }
}

void phase_run_large_heap(void)
{
    pthread_t followers[STRESS_MOST_THREADS] = {0};
    size_t heap_bytes = (size_t)phase_shared->plan.heap_bytes;
    size_t room = heap_bytes / 128; /* no step has more blocks */
    blocks = probe_records(room * sizeof *blocks);
    crowd = 1 + heap_bytes / BYTES_PER_THREAD < CROWD ? 1 + heap_bytes / BYTES_PER_THREAD : CROWD;
    threads =
        phase_shared->plan.threads > FEWEST_THREADS ? phase_shared->plan.threads : FEWEST_THREADS;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    pthread_barrier_init(&crowd_barrier, NULL, (unsigned)crowd);
    for (size_t i = 1; i < threads; i++)
        followers[i] = probe_start_thread(follow, (void *)i);
    int64_t at_start = phase_own_bytes("VmRSS:");
    for (size_t first = phase_shared->step; phase_shared->step < LENGTH(steps);
         phase_shared->step++) {
        /* Free memory that the allocator has kept would hide a leak, and could add up to too much.
         */
        if (phase_shared->step > first &&
            phase_own_bytes("VmRSS:") - at_start > (int64_t)heap_bytes / 16)
            probe_end(PROBE_NEEDS_NEW_PROCESS, "", "%s", "");
        now = &steps[phase_shared->step];
        probe_set_stage("the heap was filled with %s", now->name);
        choose_sizes(room);
        run_step();
    }
    now = NULL;
    probe_meet(&barrier);
    for (size_t i = 1; i < threads; i++)
        pthread_join(followers[i], NULL);
}
