/* Parallel loops that make and drop small reference-counted arrays, as compiled array code does.
 * Each array is lent to a callee once. Some are also put in a mailbox that all threads share, so
 * their counts change on two threads and either may drop the last reference.
 *
 * The plain equivalent has a header of the same size and the same atomic steps, inlined.
 */
#include "workloads/sizes.h"
#include "workloads/work.h"

enum { SIZES, LIVE, SHARED };
enum { STEPS = 250000, MAILBOXES = 64, HEADER = MEMSYS_REF_HEADER_BYTES };

typedef struct board {
    struct __attribute__((aligned(WORK_CACHE_LINE))) {
        void *array;
    } mailbox[MAILBOXES];
    size_table sizes;
} board;

typedef struct plain_header {
    int64_t count;
    char *data;
    size_t size;
} plain_header;

/* Only the destructor learns that a release was the last, and it runs on the releasing thread. */
static __thread struct {
    workload_thread *thread;
    size_t dropped_bytes;
} releasing;

static void inspect_dropped(void *data, size_t size, void *context)
{
    (void)context;
    inspected_check(releasing.thread, (char *)data - HEADER, HEADER + size, HEADER);
    releasing.dropped_bytes = HEADER + size;
}

WORK_INLINE void *array_create(work on, size_t size)
{
    work_request whole = {.size = HEADER + size, .own_bytes = HEADER};
    if (!work_uses_memsys(on)) {
        plain_header *header = work_alloc_as(on, whole);
        if (header)
            *header = (plain_header){1, (char *)header + HEADER, size};
        return header;
    }
    static const memsys_ref_options inspecting = {.destructor = inspect_dropped};
    bool inspected = on.access == ACCESS_INSPECTED;
    uint64_t clock = inspected ? inspected_clock() : 0;
    memsys_ref *ref = memsys_ref_create(size, inspected ? &inspecting : NULL);
    if (MEMSYS_UNLIKELY(!ref)) {
        on.thread->failed++;
        return NULL;
    }
    if (inspected)
        inspected_born(on.thread, clock, ref, whole);
    work_touch(on, memsys_ref_data(ref), 0, size);
    return ref;
}

WORK_INLINE void array_acquire(work on, void *array)
{
    if (work_uses_memsys(on))
        memsys_ref_acquire(array);
    else if (array)
        __atomic_fetch_add(&((plain_header *)array)->count, 1, __ATOMIC_RELAXED);
}

WORK_INLINE void array_release(work on, void *array)
{
    if (!work_uses_memsys(on)) {
        plain_header *header = array;
        if (header && (__atomic_load_n(&header->count, __ATOMIC_ACQUIRE) == 1 ||
                       __atomic_sub_fetch(&header->count, 1, __ATOMIC_ACQ_REL) == 0))
            work_free_as(on, header, HEADER + header->size, HEADER);
    } else if (on.access == ACCESS_INSPECTED) {
        releasing.thread = on.thread;
        releasing.dropped_bytes = 0;
        uint64_t clock = inspected_clock();
        memsys_ref_release(array);
        if (releasing.dropped_bytes)
            inspected_died(on.thread, clock, releasing.dropped_bytes);
    } else {
        memsys_ref_release(array);
    }
}

WORK_INLINE void post(work on, board *shared, size_t mailbox, void *array)
{
    array_release(on,
                  __atomic_exchange_n(&shared->mailbox[mailbox].array, array, __ATOMIC_ACQ_REL));
}

WORK_INLINE void refcount(work on)
{
    board *shared = on.thread->run->shared;
    void **held = on.thread->own;
    size_t live = (size_t)work_number(on, LIVE);
    size_t shared_percent = (size_t)work_number(on, SHARED);
    uint64_t steps = work_steps(on, STEPS);
    uint64_t state = on.thread->random;
    size_t slot = 0;
    for (size_t i = 0; i < live; i++)
        held[i] = array_create(on, size_draw(&shared->sizes, work_random(&state)));

    WORK_SLICES(on, slice, steps) {
        for (uint64_t step = slice.from; step < slice.to; step++) {
            uint64_t random = work_random(&state);
            array_release(on, held[slot]);
            void *array = held[slot] = array_create(on, size_draw(&shared->sizes, random));
            array_acquire(on, array);
            if (work_below(random, 100) < shared_percent)
                post(on, shared, (random >> 16) % MAILBOXES, array);
            else
                array_release(on, array);
            slot = slot + 1 == live ? 0 : slot + 1;
        }
    }

    on.thread->ops += 2 * steps;
    for (size_t i = 0; i < live; i++)
        array_release(on, held[i]);
    for (size_t i = on.thread->index; i < MAILBOXES; i += on.thread->run->config.threads)
        post(on, shared, i, NULL);
}

WORK_INSTANTIATE(refcount)

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t live = (size_t)config->values[LIVE].number;
    needs->shared_bytes = sizeof(board);
    needs->thread_bytes = live * sizeof(void *);
    needs->live_bytes = (double)(live * config->threads + MAILBOXES) *
                        (HEADER + size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM));
    needs->peak_is_known = config->values[SHARED].number == 0;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(&((board *)run->shared)->sizes, &run->config.values[SIZES].sizes,
                    SHAPE_LOG_UNIFORM);
}

const workload refcount_workload = {
    .name = "refcount",
    .version = 2,
    .summary = "Parallel loops make and drop small reference-counted arrays, some shared",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "8-256", 1, MIB, "Bytes of data in an array",
                       NULL},
            [LIVE] = {"live", PARAMETER_COUNT, "16", 1, 1000000, "Arrays that each thread holds",
                      NULL},
            [SHARED] = {"shared", PARAMETER_PERCENT, "10", 0, 100,
                        "Percent of arrays that other threads may drop", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(refcount),
};
