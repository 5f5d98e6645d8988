#include "benchmark/measure/worker/counting.h"

#include "workloads/workload.h"

#include <semaphore.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

/* Only the thread with the baton touches the two counts. */
static struct {
    size_t threads; /* 0 in a sample that is timed */
    bool is_warm;
    size_t arrived, meetings;
    sem_t batons[WORKLOAD_MAX_THREADS];
} relay;

/* callgrind can only toggle, and keeps a state for each system thread. */
static _Thread_local bool is_counted;

void counting_prepare(size_t threads)
{
    for (size_t i = 0; i < threads; i++)
        sem_init(&relay.batons[i], 0, i == 0);
    relay.threads = threads;
}

bool counting_is_on(void)
{
    return relay.threads > 0;
}

void counting_instrument(void)
{
    relay.is_warm = true;
    CALLGRIND_START_INSTRUMENTATION;
}

void counting_set(bool counts)
{
    if (!relay.is_warm || counts == is_counted)
        return;
    is_counted = counts;
    if (counts)
        getsid(COUNTING_MARK_ON);
    CALLGRIND_TOGGLE_COLLECT;
    if (!counts)
        getsid(COUNTING_MARK_OFF);
}

void counting_take_baton(size_t index)
{
    while (counting_is_on() && sem_wait(&relay.batons[index]) != 0)
        continue;
}

static void hand_on(size_t index)
{
    sem_post(&relay.batons[(index + 1) % relay.threads]);
}

/* After a meeting, each thread needs the baton just once more, so none hands it to one that has
 * left. The first to leave finds it waiting at the start of the next pass. */
void counting_drop_baton(size_t index)
{
    if (!counting_is_on())
        return;
    counting_meet(index);
    hand_on(index);
}

void counting_wait(size_t index)
{
    bool was_counted = is_counted;
    counting_set(false);
    hand_on(index);
    counting_take_baton(index);
    counting_set(was_counted);
}

void counting_meet(size_t index)
{
    bool was_counted = is_counted;
    counting_set(false);
    size_t meeting = relay.meetings;
    if (++relay.arrived == relay.threads) {
        relay.arrived = 0;
        relay.meetings++;
    }
    while (relay.meetings == meeting)
        counting_wait(index);
    counting_set(was_counted);
}
