/* A recognised stack is the one that libgcc unwinds, through every kind of frame. */
#include "support/profiles.h"

#include "profile/capture/recorder.h"

#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { KINDS = 5, FIBER_SIZE = 1 << 18 };

static memsys_stack_cache *own;
static size_t learnt, compared;

/* Compares what the stack cache says of its caller's stack with backtrace. */
SITE memsys_store_ref look(void)
{
    memsys_store *store = memsys_own_store;
    memsys_store_ref ref = memsys_stack_cache_find(own, store, __builtin_frame_address(0));
    if (!ref) {
        ref = memsys_stack_cache_learn(own, store, MEMSYS_ORIGIN(false));
        learnt++;
    }
    const memsys_stored_stack *stack = memsys_store_at(store, ref);
    void *expected[MEMSYS_STACK_DEPTH + 4];
    size_t count = (size_t)backtrace(expected, MEMSYS_STACK_DEPTH + 4);
    size_t first = 0;
    while (first < count && expected[first] != __builtin_return_address(0))
        first++;
    size_t depth = count - first < MEMSYS_STACK_DEPTH ? count - first : MEMSYS_STACK_DEPTH;
    assert_int_equal(stack->depth, depth);
    for (size_t i = 0; i < stack->depth; i++) /* 1 more where a signal struck */
        assert_in_range(memsys_return_address(stack->returns[i]) - (uintptr_t)expected[first + i],
                        0, 1);
    compared++;
    return ref;
}

/* Each digit of the plan, in base KINDS, chooses the next frame. */
static void descend(uint64_t plan, size_t room);

SITE void plain(uint64_t plan, size_t room)
{
    descend(plan, room);
    returned(NULL);
}

SITE void twin(uint64_t plan, size_t room)
{
    descend(plan, room);
    returned(&learnt);
}

SITE void growing(uint64_t plan, size_t room)
{
    void *space = returned(alloca(room));
    descend(plan, room);
    returned(space);
}

SITE void realigned(uint64_t plan, size_t room)
{
    _Alignas(128) char line[128];
    returned(alloca(room));
    descend(plan, room);
    returned(line);
}

/* It never writes its array, which so keeps the return addresses of dead frames. */
SITE void hollow(uint64_t plan, size_t room)
{
    char untouched[200];
    descend(plan, room);
    __asm__ volatile("" : : "r"(untouched));
}

static inline __attribute__((always_inline)) void descend(uint64_t plan, size_t room)
{
    static void (*const kinds[KINDS])(uint64_t, size_t) = {plain, twin, growing, realigned, hollow};
    if (plan)
        kinds[plan % KINDS](plan / KINDS, room);
    else
        look();
}

static void wander(void)
{
    uint64_t random = 9;
    for (int i = 0; i < 4000; i++)
        plain(next_random(&random) % 125, 16 + 48 * (next_random(&random) % 3));
}

static int start(void **state)
{
    (void)state;
    learnt = compared = 0;
    return memsys_track_start() || !(own = memsys_stack_cache_create(memsys_own_store));
}

TEST(frames_of_fixed_growing_and_realigned_size)
{
    wander();
    assert_int_equal(compared, 4000);
    assert_in_range(learnt, 125, 3 * 125);
}

TEST(with_no_more_room_stacks_are_learnt_again)
{
    plain(1, 16);
    uint64_t asked = memsys_own_store->trail_bytes;
    memsys_own_store->trail_bytes = memsys_own_store->size;
    wander();
    memsys_own_store->trail_bytes = asked;
    assert_int_equal(own->chunk_count, 1);
    assert_in_range(learnt, 3 * 125 + 1, 4000);
}

SITE void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        look();
    returned(NULL);
}

TEST(recursion_of_every_depth)
{
    for (volatile int i = 0; i < 200; i++)
        recurse(i % 100);
    assert_int_equal(learnt, 100);
}

/* The sanitizers deliver signals and switch stacks in their own ways. */
#ifndef MEMSYS_SANITIZED
static void on_signal(int number)
{
    growing((uint64_t)number, 32);
}

SITE void interrupt(int which)
{
    void *space = returned(alloca(16 + 64 * (size_t)which));
    raise(SIGUSR1);
    returned(space);
}

TEST(signal_frames_on_the_same_stack_and_on_another)
{
    static char for_signals[FIBER_SIZE];
    sigaltstack(&(stack_t){.ss_sp = for_signals, .ss_size = sizeof for_signals}, NULL);
    for (volatile int i = 0; i < 40; i++) {
        sigaction(SIGUSR1,
                  &(struct sigaction){.sa_handler = on_signal, .sa_flags = i & 1 ? SA_ONSTACK : 0},
                  NULL);
        interrupt(i & 2);
    }
    assert_int_equal(compared, 40);
    assert_in_range(learnt, 2, 4);
}

TEST(fibers_that_end_at_a_guard_page)
{
    char *stack = mmap(NULL, 2 * FIBER_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(stack, FIBER_SIZE, PROT_READ | PROT_WRITE), 0);
    ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_SIZE};
    fiber.uc_link = &caller;
    makecontext(&fiber, wander, 0);
    swapcontext(&caller, &fiber);
    assert_int_equal(compared, 4000);
    munmap(stack, 2 * FIBER_SIZE);
}
#endif

static int check_a_forged_stack(void)
{
    close(STDERR_FILENO);
    signal(SIGABRT, _exit);
    memsys_stack_cache_checks = true;
    for (volatile int i = 0; i < 2; i++) {
        memsys_free(memsys_alloc(1), 1);
        memsys_store *store = memsys_own_store;
        for (size_t bucket = 0; bucket < MEMSYS_STACK_BUCKETS; bucket++)
            for (memsys_store_ref ref = store->stacks[bucket]; ref;) {
                memsys_stored_stack *stack = memsys_store_at(store, ref);
                stack->returns[0] += 2;
                ref = stack->next;
            }
    }
    return 0;
}

TEST(the_test_mode_finds_a_wrong_stack)
{
    assert_int_equal(run_forked(check_a_forged_stack), SIGABRT);
}

#define FRESH(test) cmocka_unit_test_setup(test, start)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(frames_of_fixed_growing_and_realigned_size),
        FRESH(with_no_more_room_stacks_are_learnt_again),
        FRESH(recursion_of_every_depth),
#ifndef MEMSYS_SANITIZED
        FRESH(signal_frames_on_the_same_stack_and_on_another),
        FRESH(fibers_that_end_at_a_guard_page),
#endif
        FRESH(the_test_mode_finds_a_wrong_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
