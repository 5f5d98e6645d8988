#include "benchmark/measure/worker/team_state.h"

#include "backends/backend.h"
#include "base/pages.h"
#include "benchmark/measure/worker/counting.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>

/* Room to unwind a stack, yet all of them take only 512 MiB of address space. */
enum { STACK_BYTES = 512 * 1024 };

struct work_backend work_backend;
struct work_atomic_counters work_atomic_counters;

static size_t whole_pages(size_t bytes)
{
    return (bytes + WORK_PAGE - 1) / WORK_PAGE * WORK_PAGE;
}

/* A load waits for an earlier store whose address has the same offset in its page, and such offsets
 * also choose the sets of the first cache. The kernel randomises only whole pages, so each layout
 * moves these three within theirs. The strides are the fractions of the golden ratio and the roots
 * of 2 and 3, in 65,536ths: any number of layouts in a row is then spread evenly. */
enum { STACK_STRIDE = 40503, SHARED_STRIDE = 27146, OWN_STRIDE = 47975 };
enum { STACK_ALIGNMENT = 16, BOOKKEEPING_ALIGNMENT = 128 };

static size_t offset_in_page(const workload_config *config, uint64_t stride, size_t alignment)
{
    size_t offset = (size_t)(config->layout * stride % 65536 * WORK_PAGE / 65536);
    return offset - offset % alignment;
}

static __attribute__((noinline)) void call_on_moved_stack(void (*function)(workload_thread *thread),
                                                          workload_thread *thread)
{
    void *gap = alloca(STACK_ALIGNMENT +
                       offset_in_page(&thread->run->config, STACK_STRIDE, STACK_ALIGNMENT));
    function(thread);
    __asm__ volatile("" : : "r"(gap) : "memory"); /* or the compiler would drop the gap */
}

static void *refuse_alignment(void *context, size_t alignment, size_t size)
{
    (void)context;
    (void)alignment;
    (void)size;
    return NULL;
}

void team_use_backend(const memsys_backend *backend)
{
    work_backend.plain.malloc = backend->plain.malloc;
    work_backend.plain.calloc = backend->plain.calloc;
    work_backend.plain.realloc = backend->plain.realloc;
    work_backend.plain.free = backend->plain.free;
    work_backend.alloc_aligned =
        memsys_backend_can_align(backend) ? backend->functions.alloc_aligned : refuse_alignment;
    work_backend.context = backend->context;
}

void work_report_damage(work on, const char *format, ...)
{
    team *pool = on.thread->run->team;
    if (atomic_exchange(&pool->damaged, true))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pool->damage, sizeof pool->damage, format, arguments);
    va_end(arguments);
}

static int start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int cause = pthread_create(thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    return cause;
}

typedef struct successor {
    void (*function)(workload_thread *thread);
    workload_thread *thread;
} successor;

static void *run_successor(void *argument)
{
    const successor *next = argument;
    counting_set(next->thread->timed);
    call_on_moved_stack(next->function, next->thread);
    return NULL;
}

void work_in_new_thread(work on, void (*function)(workload_thread *thread))
{
    pthread_t thread;
    successor next = {function, on.thread};
    if (start_thread(&thread, run_successor, &next) != 0) {
        on.thread->failed++;
        return;
    }
    counting_set(false);
    pthread_join(thread, NULL);
    counting_set(on.thread->timed);
}

static void pin(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

/* Allocators deal out their arenas at each thread's first call. So the threads make it in order, or
 * which of them share one would differ by mode; and unpinned, or some versions of glibc would
 * allow only the arenas of a machine with one CPU. */
static void settle(team *pool, size_t index)
{
    while (sem_wait(&pool->members[index].turn_to_settle) != 0)
        continue;
    if (!pool->plan.only_frees[index])
        work_backend.plain.free(work_backend.plain.malloc(1));
    if (pool->members[index].cpu >= 0 && !counting_is_on())
        pin(pool->members[index].cpu);
    if (index + 1 < pool->run.config.threads)
        sem_post(&pool->members[index + 1].turn_to_settle);
}

static void run_passes(workload_thread *thread)
{
    team *pool = thread->run->team;
    usage_of_thread(); /* makes the stack that measuring needs resident before the idle reading */
    for (bool first = true;; first = false) {
        pthread_barrier_wait(&pool->pass_barrier);
        pthread_barrier_wait(&pool->pass_barrier);
        if (!pool->body)
            return;
        counting_take_baton(thread->index);
        if (first)
            settle(pool, thread->index);
        pool->body(thread);
        counting_drop_baton(thread->index);
    }
}

static void *run_member(void *thread)
{
    call_on_moved_stack(run_passes, thread);
    return NULL;
}

static void clear_bookkeeping(team *pool)
{
    char *start = pool->run.shared;
    memset(start, 0, (size_t)((char *)pool + pool->mapped_bytes - start));
}

static team *map_team(const workload_config *config, const workload_plan *plan)
{
    size_t threads_at = whole_pages(sizeof(team));
    size_t members_at = threads_at + config->threads * sizeof(workload_thread);
    size_t shared_at = whole_pages(members_at + config->threads * sizeof(team_member)) +
                       offset_in_page(config, SHARED_STRIDE, BOOKKEEPING_ALIGNMENT);
    size_t own_at = whole_pages(shared_at + plan->shared_bytes) +
                    offset_in_page(config, OWN_STRIDE, BOOKKEEPING_ALIGNMENT);
    size_t own_stride = whole_pages(plan->thread_bytes);
    size_t mapped_bytes = own_at + config->threads * own_stride;
    char *memory = memsys_pages_map(mapped_bytes);
    if (!memory)
        return NULL;
    team *pool = (team *)memory;
    pool->run =
        (workload_run){*config, memory + shared_at, (workload_thread *)(memory + threads_at), pool};
    pool->members = (team_member *)(memory + members_at);
    pool->plan = *plan;
    pool->mapped_bytes = mapped_bytes;
    for (size_t i = 0; i < config->threads; i++)
        pool->run.threads[i] = (workload_thread){
            .run = &pool->run, .index = i, .own = memory + own_at + i * own_stride};
    clear_bookkeeping(pool);
    return pool;
}

void team_place(team *pool, placement how)
{
    cpu_order order;
    cores_order(how, &order);
    size_t cpus = (size_t)order.count;
    pool->crowded = cpus && pool->run.config.threads > cpus;
    for (size_t i = 0; i < pool->run.config.threads; i++)
        pool->members[i].cpu = cpus && how != PLACEMENT_NONE ? order.cpus[i % cpus] : -1;
}

team *team_create(const workload *which, const workload_config *config, problem *error)
{
    workload_plan plan = {0};
    const char *objection = which->plan(config, &plan);
    team *pool = objection ? NULL : map_team(config, &plan);
    if (!pool) {
        problem_set(error, "%s",
                    objection
                        ? objection
                        : "no memory for the workload's bookkeeping; raise the limit (ulimit -v)");
        return NULL;
    }
    team_place(pool, PLACEMENT_PACK);
    pool->workload = which;
    pthread_barrier_init(&pool->pass_barrier, NULL, (unsigned)config->threads + 1);
    pthread_barrier_init(&pool->member_barrier, NULL, (unsigned)config->threads);
    for (size_t i = 0; i < config->threads; i++) {
        sem_init(&pool->members[i].turn_to_settle, 0, i == 0);
        int cause = start_thread(&pool->members[i].thread, run_member, &pool->run.threads[i]);
        if (cause) {
            problem_set(error, "cannot start thread %zu: %s; raise the limits (ulimit -u, -v)",
                        i + 1, strerror(cause));
            return NULL;
        }
    }
    pthread_barrier_wait(&pool->pass_barrier);
    return pool;
}

void team_take_turns(team *pool, uint64_t slices, void (*await_turn)(void))
{
    pool->run.config.slices = slices;
    pool->await_turn = await_turn;
}

static int64_t cpu_of_other_threads(const team *pool)
{
    int64_t ours = 0;
    for (size_t i = 0; i < pool->run.config.threads; i++)
        ours += usage_thread_cpu(pool->members[i].thread);
    ours += usage_thread_cpu(pthread_self());
    return usage_process_cpu() - ours;
}

team_result team_run(team *pool, work_access access, double scale, void (*at_stop)(void *context),
                     void *context)
{
    workload_thread *first = pool->run.threads;
    workload_thread *end = first + pool->run.config.threads;
    if (pool->body)
        clear_bookkeeping(pool);
    pool->run.config.scale = scale;
    pool->body = pool->workload->body[access];
    pool->at_stop = at_stop;
    pool->context = context;
    pool->result = (team_result){.slices = 1, .shared_lines = -1};
    for (workload_thread *thread = first; thread < end; thread++) {
        thread->random = work_seed(pool->run.config.seed, thread->index);
        thread->ops = thread->failed = 0;
        thread->shared_lines = -1;
    }
    if (pool->workload->prepare)
        pool->workload->prepare(&pool->run);

    int64_t others_before = cpu_of_other_threads(pool);
    pthread_barrier_wait(&pool->pass_barrier);
    pthread_barrier_wait(&pool->pass_barrier);

    team_result result = pool->result;
    result.other_cpu_ns = cpu_of_other_threads(pool) - others_before;
    for (const workload_thread *thread = first; thread < end; thread++) {
        result.ops += thread->ops;
        result.failed += thread->failed;
        if (thread->shared_lines >= 0)
            result.shared_lines =
                (result.shared_lines < 0 ? 0 : result.shared_lines) + thread->shared_lines;
    }
    return result;
}

workload_thread *team_threads(team *pool)
{
    return pool->run.threads;
}

const char *team_damage(const team *pool)
{
    return pool->damaged ? pool->damage : NULL;
}

void team_destroy(team *pool)
{
    pool->body = NULL;
    pthread_barrier_wait(&pool->pass_barrier);
    for (size_t i = 0; i < pool->run.config.threads; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_barrier_destroy(&pool->pass_barrier);
    pthread_barrier_destroy(&pool->member_barrier);
    memsys_pages_unmap(pool, pool->mapped_bytes);
}
