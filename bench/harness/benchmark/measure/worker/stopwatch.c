/* Starts and stops the clock for all threads together. Whatever else must be done, such as waiting
 * for a turn, is done by one thread while the clock stands and the others sleep. */
#include "benchmark/measure/worker/team_state.h"

#include "benchmark/measure/worker/counting.h"
#include "process/process.h"

enum { SPINS_BEFORE_YIELD = 2000 };

void work_wait(work on, unsigned *turns)
{
    if (counting_is_on())
        counting_wait(on.thread->index);
    else if (on.thread->run->team->crowded || ++*turns > SPINS_BEFORE_YIELD)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

void work_meet(work on)
{
    if (counting_is_on())
        counting_meet(on.thread->index);
    else
        pthread_barrier_wait(&on.thread->run->team->member_barrier);
}

/* A barrier wakes its threads one after another, so they spin for the last stretch. */
static void start_clock(work on)
{
    team *pool = on.thread->run->team;
    team_member *own = &pool->members[on.thread->index];
    if (pool->await_turn && pool->workload->warm_caches)
        pool->workload->warm_caches(on.thread);
    own->at_start = usage_of_thread();
    unsigned turns = 0;
    if (++pool->arrived == pool->run.config.threads) {
        usage_add_process(&pool->result, -1);
        pool->released = true;
    }
    while (!pool->released)
        work_wait(on, &turns);
    /* The process's CPU time is up to date for a running thread only as far as it has read it. */
    own->at_start.cpu_ns = usage_thread_cpu(pthread_self());
    on.thread->timed = true;
    counting_set(true);
    own->started_ns = process_now_ns();
}

static void add_up(team *pool)
{
    team_result *result = &pool->result;
    usage_add_process(result, 1);
    const team_member *end = pool->members + pool->run.config.threads;
    int64_t first = INT64_MAX;
    int64_t last = 0;
    int64_t most_lost = 0;
    for (const team_member *each = pool->members; each < end; each++) {
        first = each->started_ns < first ? each->started_ns : first;
        last = each->stopped_ns > last ? each->stopped_ns : last;
    }
    /* From the common start: a thread that was late to see the release lost that time too. */
    for (const team_member *each = pool->members; each < end; each++) {
        int64_t lost = usage_lost_cpu(each->at_start, each->at_stop, each->stopped_ns - first);
        most_lost = lost > most_lost ? lost : most_lost;
    }
    result->wall_ns += last - first;
    result->slice_ns[result->slices - 1] += last - first;
    result->lost_cpu_ns += most_lost;
    pool->arrived = pool->stopped = 0;
    pool->released = false;
}

static void stop_clock(work on, bool only_pauses)
{
    int64_t now = process_now_ns();
    counting_set(false);
    team *pool = on.thread->run->team;
    team_member *own = &pool->members[on.thread->index];
    own->stopped_ns = now;
    on.thread->timed = false;
    own->at_stop = usage_of_thread();
    if (++pool->stopped == pool->run.config.threads) {
        add_up(pool);
        if (only_pauses)
            pool->result.slices += pool->result.slices < WORKLOAD_MAX_SLICES;
        else if (pool->at_stop)
            pool->at_stop(pool->context);
        if (pool->await_turn)
            pool->await_turn();
    }
    work_meet(on);
}

void work_start(work on)
{
    team *pool = on.thread->run->team;
    work_meet(on);
    if (pool->await_turn) {
        if (on.thread->index == 0)
            pool->await_turn();
        work_meet(on);
    }
    start_clock(on);
}

void work_pause(work on)
{
    stop_clock(on, true);
    start_clock(on);
}

void work_stop(work on)
{
    stop_clock(on, false);
}
