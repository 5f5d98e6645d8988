/* The kernel refuses the allocator, in bursts or under a limit on address space. The work comes in
 * waves of new threads, so that a thread's first call is refused too. Each wave takes over the
 * blocks of the last, and has more threads. When the kernel relents, every request that was refused
 * is made again by the same thread, and must succeed. Which calls those are is left to chance, so
 * the main thread also makes every call while the kernel grants nothing. */
#include "commands/refused_calls.h"
#include "commands/stress/phase.h"
#include "workloads/work.h"

#include <sys/resource.h>

enum { WAVES = 12, SLOTS = 96, STEPS = 160, MOST_THREADS = 48, BYTES_PER_THREAD = 32 << 20 };
enum { HOARDED_SIZES = 3, HOARDED_OF_A_SIZE = 64 };

typedef struct slot {
    phase_block block;
    size_t refused_size; /* of its latest request, if that failed */
} slot;

static slot slots[MOST_THREADS][SLOTS];
static void *hoard[HOARDED_SIZES * HOARDED_OF_A_SIZE];
static pthread_barrier_t barrier;
static size_t wave, most_threads;
static struct rlimit usual_limit;
static bool is_limit_felt;
static _Atomic enum { GRANT_ALL, REFUSE_ALL, REFUSE_BURSTS } kernel_policy;

/* Mostly a call or two, which a second attempt outlasts, and now and then many. */
static bool refuses(const char *call)
{
    static uint64_t random, left;
    static bool is_in_burst;
    (void)call;
    if (kernel_policy == REFUSE_BURSTS && left-- == 0) {
        random += phase_shared->plan.seed;
        is_in_burst = !is_in_burst;
        left = work_below(work_random(&random), work_below(work_random(&random), 4) ? 3 : 24);
    }
    bool is_refused =
        kernel_policy == REFUSE_ALL || (kernel_policy == REFUSE_BURSTS && is_in_burst);
    __atomic_add_fetch(&phase_shared->refusals, is_refused, __ATOMIC_RELAXED);
    return is_refused;
}

/* With no room, the kernel grants nothing more. */
static void restrict_kernel(int64_t room)
{
    if (phase_shared->phase == PHASE_REFUSALS) {
        kernel_policy = room ? REFUSE_BURSTS : REFUSE_ALL;
        return;
    }
    rlim_t limit = (rlim_t)(phase_own_bytes("VmSize:") + room);
    if (limit < usual_limit.rlim_cur)
        setrlimit(RLIMIT_AS, &(struct rlimit){limit, usual_limit.rlim_max});
}

static size_t hoarded_size(size_t kind)
{
    return (size_t)256 * MIB >> 4 * kind;
}

static void free_hoard(void)
{
    for (size_t i = 0; i < LENGTH(hoard); i++) {
        phase_free(&(phase_block){.data = hoard[i]});
        hoard[i] = NULL;
    }
}

/* Nobody sees the calls that a limit refuses, and an allocator may never recover from one. So this
 * finds out beforehand whether it asks for address space at all, or only has an arena of its own.
 */
static bool takes_address_space(void)
{
    int64_t grown = phase_own_bytes("VmSize:") + MIB / 2;
    for (size_t i = 0; i < LENGTH(hoard) && phase_own_bytes("VmSize:") < grown; i++) {
        channel_beat();
        hoard[i] = memsys_backend_alloc(probe_backend,
                                        hoarded_size(HOARDED_SIZES - 1 - i / HOARDED_OF_A_SIZE));
    }
    bool has_grown = phase_own_bytes("VmSize:") >= grown;
    free_hoard();
    return has_grown;
}

/* An allocator that has reserved gigabytes would never need the kernel, so blocks that nobody
 * touches use that up. Returns the last size that was refused, or 0. */
static size_t take_reserve(void)
{
    size_t refused_size = 0;
    for (size_t kind = 0; kind < HOARDED_SIZES; kind++) {
        size_t size = hoarded_size(kind);
        for (size_t i = kind * HOARDED_OF_A_SIZE; i < (kind + 1) * HOARDED_OF_A_SIZE; i++) {
            channel_beat();
            if (!(hoard[i] = memsys_backend_alloc(probe_backend, size))) {
                refused_size = size;
                break;
            }
        }
    }
    return refused_size;
}

static void expect_served(size_t refused_size)
{
    if (refused_size && !__atomic_load_n(&phase_shared->refusals, __ATOMIC_RELAXED))
        probe_end(PROBE_UNFINISHED, "", REFUSAL_NONE_MET); /* its own arena has run out */
    if (refused_size)
        probe_end(PROBE_REFUSED, "", "a request for %zu bytes is still refused", refused_size);
}

/* Leaves the kernel granting nothing. The calls' size is 0 if none could be refused. */
static void refuse_every_call(refused_calls *calls)
{
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_C_MAKER; entry++)
        if (entries[entry].role == ROLE_RESIZES && probe_has(ENTRY_MALLOC))
            calls->blocks[entry] = held_make(call_for(ENTRY_MALLOC, 24, 0, 0));
    restrict_kernel(0);
    calls->size = take_reserve();
    if (calls->size && is_limit_felt)
        phase_shared->refusals++;
    if (calls->size)
        refused_calls_make(calls, true);
}

static void relent(refused_calls *calls)
{
    kernel_policy = GRANT_ALL;
    setrlimit(RLIMIT_AS, &usual_limit);
    free_hoard();
    if (calls->size)
        expect_served(refused_calls_make(calls, false).size);
    refused_calls_free(calls);
}

static void request(slot *own, size_t size, uint64_t *random)
{
    bool is_granted =
        own->block.data
            ? phase_resize(&own->block, size)
            : (own->block = phase_make(size, (uint32_t)work_random(random) | 1U << 31)).data !=
                  NULL;
    own->refused_size = is_granted ? 0 : size;
}

/* Up to 64 MiB, as far as the thread's share of the heap allows. */
static size_t affordable_size(const slot *own, uint64_t *random)
{
    size_t left = (size_t)phase_shared->plan.heap_bytes / most_threads;
    for (size_t i = 0; i < SLOTS; i++) {
        size_t taken = (own[i].block.data ? own[i].block.size : 0) + own[i].refused_size;
        left -= taken < left ? taken : left;
    }
    size_t size = phase_draw_size(random, 8, 23);
    return size <= left ? size : 1 + size % 1024;
}

static void *work_through_wave(void *index)
{
    slot *own = slots[(size_t)index];
    uint64_t random = work_seed(phase_shared->plan.seed, wave * MOST_THREADS + (size_t)index);
    refusal_prepare_thread();
    probe_meet(&barrier);
    probe_meet(&barrier);
    for (size_t step = 0; step < STEPS; step++) {
        slot *chosen = &own[work_below(work_random(&random), SLOTS)];
        phase_verify(&chosen->block);
        if (chosen->block.data && work_below(work_random(&random), 2))
            phase_free(&chosen->block);
        else
            request(chosen, affordable_size(own, &random), &random);
        channel_beat();
    }
    probe_meet(&barrier);
    probe_meet(&barrier);
    for (slot *each = own; each < own + SLOTS; each++) {
        phase_verify(&each->block);
        if (each->refused_size)
            request(each, each->refused_size, &random);
        expect_served(each->refused_size);
    }
    return NULL;
}

static void run_wave(size_t count)
{
    pthread_t threads[MOST_THREADS];
    probe_set_stage("threads started");
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++)
        threads[i] = probe_start_thread(work_through_wave, (void *)i);
    probe_meet(&barrier);
    probe_set_stage(phase_shared->phase == PHASE_REFUSALS ? "the kernel refused calls for memory"
                                                          : "the address space was at its limit");
    refused_calls calls = {0};
    refuse_every_call(&calls);
    restrict_kernel((int64_t)4 * KIB << (wave * 7 % WAVES * 18 / (WAVES - 1))); /* to 1 GiB */
    probe_meet(&barrier);
    probe_meet(&barrier);
    probe_set_stage("the kernel had memory again");
    relent(&calls);
    probe_meet(&barrier);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}

void phase_run_refusals(void)
{
    refusal_start(phase_shared->phase == PHASE_REFUSALS ? refuses : NULL);
    getrlimit(RLIMIT_AS, &usual_limit);
    refusal_prepare_thread();
    held_may_be_refused = true;
    is_limit_felt = phase_shared->phase == PHASE_ADDRESS_LIMIT && takes_address_space();
    most_threads = 2 + (size_t)phase_shared->plan.heap_bytes / BYTES_PER_THREAD;
    most_threads = most_threads < MOST_THREADS ? most_threads : MOST_THREADS;
    for (wave = 0; wave < WAVES; wave++)
        run_wave(1 + (most_threads - 1) * wave * wave / (WAVES - 1) / (WAVES - 1));
    for (size_t thread = 0; thread < most_threads; thread++)
        for (slot *each = slots[thread]; each < slots[thread] + SLOTS; each++) {
            phase_verify(&each->block);
            phase_free(&each->block);
        }
    if (!__atomic_load_n(&phase_shared->refusals, __ATOMIC_RELAXED))
        probe_end(PROBE_UNFINISHED, "", REFUSAL_NONE_MET);
}
