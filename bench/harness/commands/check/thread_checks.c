/* Checks with threads: blocks that change hands or outlive their thread, a thread's last moments,
 * and fork. */
#include "commands/check/check_runner.h"
#include "commands/check/interrupts.h"
#include "commands/held_block.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARCEL_BLOCKS = 256, ROUNDS = 24, HELPERS = 3, FORKS = 100 };

/* Blocks of many sizes, from every call that gives one. */
typedef struct parcel {
    held blocks[PARCEL_BLOCKS];
} parcel;

/* Mostly small, and up to 160 KiB. */
static size_t size_at(size_t index)
{
    return index % 32 == 31 ? (size_t)1280 << (index / 32) : 1 + index * index % 1021;
}

static void pack(parcel *load)
{
    for (size_t i = 0; i < PARCEL_BLOCKS; i++)
        load->blocks[i] = held_make(call_for(held_some_maker(i), size_at(i), 64, i));
}

/* It leaves the parcel as it is, since a fork's child and its parent each unpack the same one. */
static void unpack(const parcel *load, const char *what)
{
    for (size_t i = 0; i < PARCEL_BLOCKS; i++) {
        held own = load->blocks[i];
        held_verify(&own, own.call, what);
        if (i % 5 == 0 && !entry_is_operator(own.call.entry))
            held_resize(&own, call_for(ENTRY_REALLOC, 2 * size_at(i), 0, 0));
        held_free(&own, held_some_free(own.call.entry, i / ENTRY_LAST_MAKER));
    }
}

static void set_stage(const char *stage)
{
    probe_set_stage("%s", stage);
    probe_shared->call.entry = ENTRY_NONE;
    channel_beat();
}

static struct {
    pthread_barrier_t turn;
    parcel parcels[HELPERS][2];
} ring;

/* Each thread frees what its neighbour made in the last round, while the neighbour makes more. */
static void *pass_round(void *argument)
{
    size_t self = (size_t)argument;
    for (size_t round = 0; round <= ROUNDS; round++) {
        if (round < ROUNDS)
            pack(&ring.parcels[self][round % 2]);
        if (round > 0)
            unpack(&ring.parcels[(self + 1) % HELPERS][(round - 1) % 2],
                   "a live block changed while threads freed each other's blocks");
        probe_meet(&ring.turn);
    }
    return NULL;
}

void check_remote_free(void)
{
    set_stage("while threads freed each other's blocks");
    pthread_barrier_init(&ring.turn, NULL, HELPERS);
    pthread_t threads[HELPERS];
    for (size_t i = 0; i < HELPERS; i++)
        threads[i] = probe_start_thread(pass_round, (void *)i);
    for (size_t i = 0; i < HELPERS; i++)
        pthread_join(threads[i], NULL);
}

static void *pack_and_exit(void *load)
{
    pack(load);
    return NULL;
}

/* A later thread may take over what the dead one left, so the blocks wait for one. */
void check_free_after_exit(void)
{
    static parcel parcels[2];
    for (size_t round = 0; round <= ROUNDS; round++) {
        set_stage("with blocks whose thread had exited");
        if (round < ROUNDS)
            pthread_join(probe_start_thread(pack_and_exit, &parcels[round % 2]), NULL);
        if (round > 0)
            unpack(&parcels[(round - 1) % 2], "a block changed after its thread had exited");
    }
}

typedef struct key_value {
    pthread_key_t key;
    parcel load;
    bool packed;
    int rounds;
} key_value;

static const char destructor_damage[] = "a block from a key destructor changed";

/* The destructor sets its key again, so that it also runs after the allocator's own destructor.
 * glibc allows four rounds, and sanitizers use the last to end the thread. */
static void allocate_in_destructor(void *argument)
{
    key_value *value = argument;
    parcel fresh;
    pack(&fresh);
    if (value->packed)
        unpack(&value->load, destructor_damage);
    value->load = fresh;
    value->packed = true;
    if (++value->rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1)
        pthread_setspecific(value->key, value);
}

static void *set_key(void *argument)
{
    key_value *value = argument;
    if (value->packed)
        pack(&value->load);
    pthread_setspecific(value->key, value);
    return NULL;
}

/* Little but calls for one size, so that two threads that share a heap meet in one free list. */
static void *churn(void *unused)
{
    enum { BATCHES = 400, BLOCKS = 64 };
    const probe_call call = call_for(ENTRY_MALLOC, 48, 0, 0);
    void **blocks[BLOCKS];
    interrupts_start();
    for (int batch = 0; batch < BATCHES; batch++) {
        for (size_t i = 0; i < BLOCKS; i++) {
            blocks[i] = probe_get(call);
            blocks[i][0] = blocks[i][1] = &blocks[i];
        }
        for (size_t i = 0; i < BLOCKS; i++) {
            if (blocks[i][0] != &blocks[i] || blocks[i][1] != &blocks[i])
                probe_broken(call, "a live block changed while one thread ended and another began");
            probe_free(blocks[i]);
        }
        channel_beat();
    }
    interrupts_stop();
    return unused;
}

/* By the second round the allocator has let go of this thread's heap, which a new thread may get.
 */
static void churn_beside_successor(void *argument)
{
    key_value *value = argument;
    if (value->rounds++ == 0) {
        pthread_setspecific(value->key, value);
        return;
    }
    pthread_t successor = probe_start_thread(churn, NULL);
    churn(NULL);
    pthread_join(successor, NULL);
}

static void *allocate_and_set_key(void *value)
{
    probe_free(probe_malloc(1));
    return set_key(value);
}

void check_key_destructor(void)
{
    static key_value value;
    pthread_key_t keys[2];
    /* One key is older than any that the allocator makes at its first call, and one is newer. */
    pthread_key_create(&keys[0], allocate_in_destructor);
    probe_free(probe_malloc(1));
    pthread_key_create(&keys[1], allocate_in_destructor);
    for (size_t round = 0; round < ROUNDS; round++) {
        set_stage("with allocation in a key destructor");
        /* Half of the threads make their very first call in the destructor. */
        value = (key_value){.key = keys[round % 2], .packed = round / 2 % 2};
        pthread_join(probe_start_thread(set_key, &value), NULL);
        unpack(&value.load, destructor_damage);
    }
    pthread_key_t late_key;
    pthread_key_create(&late_key, churn_beside_successor);
    for (size_t round = 0; round < ROUNDS; round++) {
        set_stage("with allocation in a key destructor while a new thread allocated");
        value = (key_value){.key = late_key};
        pthread_join(probe_start_thread(allocate_and_set_key, &value), NULL);
    }
}

/* A small block may come from what the last thread left, and a large one takes the slow path. */
static void *allocate_once(void *unused)
{
    held small = held_make(call_for(ENTRY_MALLOC, 24, 0, 0));
    probe_free(probe_malloc(PROBE_LARGEST_SIZE));
    held_verify(&small, small.call, "a live block changed in one of very many threads");
    held_free(&small, ENTRY_FREE);
    return unused;
}

/* A server that starts a thread for each request soon has had more than 16 bits can count. */
void check_many_threads(void)
{
    pthread_t threads[4];
    for (size_t started = 0; started < 66000; started += LENGTH(threads)) {
        char stage[64];
        snprintf(stage, sizeof stage, "after %zu threads had come and gone", started);
        set_stage(stage);
        for (size_t i = 0; i < LENGTH(threads); i++)
            threads[i] = probe_start_thread(allocate_once, NULL);
        for (size_t i = 0; i < LENGTH(threads); i++)
            pthread_join(threads[i], NULL);
    }
}

static pthread_barrier_t helpers_ready;
static bool forks_done;

/* Nothing but allocator calls, in numbers that overflow a thread's cache, so that a fork is likely
 * to find a lock held. */
static void *keep_allocating(void *argument)
{
    void *blocks[4 * PARCEL_BLOCKS];
    pthread_barrier_wait(&helpers_ready);
    while (!__atomic_load_n(&forks_done, __ATOMIC_RELAXED)) {
        for (size_t i = 0; i < LENGTH(blocks); i++)
            blocks[i] = probe_malloc(size_at(i % PARCEL_BLOCKS));
        for (size_t i = 0; i < LENGTH(blocks); i++)
            probe_free(blocks[i]);
    }
    return argument;
}

static void fork_and_allocate(const parcel *inherited)
{
    set_stage("in a fork while other threads allocated");
    pid_t child = probe_fork();
    if (child == 0) {
        parcel fresh;
        set_stage("in the child of a fork that was made while other threads allocated");
        pack(&fresh);
        unpack(inherited, "a block changed in the child of a fork");
        unpack(&fresh, "a block changed in the child of a fork");
        _exit(EXIT_WELL);
    }
    int status = probe_wait(child);
    if (status != 0)
        probe_broken(probe_shared->call, "the child of a fork %s %d",
                     WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

void check_fork(void)
{
    static parcel inherited;
    pack(&inherited);
    pthread_t threads[HELPERS - 1];
    pthread_barrier_init(&helpers_ready, NULL, HELPERS);
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = probe_start_thread(keep_allocating, NULL);
    pthread_barrier_wait(&helpers_ready);
    /* The threads spin all the while, so where forks are slow there are fewer. */
    int64_t deadline = process_now_ns() + SECOND / 2;
    for (int i = 0; i < FORKS && (i < FORKS / 5 || process_now_ns() < deadline); i++)
        fork_and_allocate(&inherited);
    set_stage("in the parent after a fork");
    __atomic_store_n(&forks_done, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    unpack(&inherited, "a block changed in the parent of a fork");
}
