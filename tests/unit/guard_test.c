/* The swap guard, against threads that are allocating at that moment. Each race runs in a fresh
 * child, because memsys chooses its barrier when it starts; so this process never starts memsys. */
#include "support/unit.h"

#include "memsys/core/guard.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef MEMSYS_SANITIZED
enum { ATTEMPTS = 20000 };
#else
enum { ATTEMPTS = 1000000 };
#endif
enum { HEADER = 16, EACH_OUTCOME = 20 };

static atomic_long wrong_owner;
static atomic_bool stop;
static atomic_int running;
static useconds_t rest = 1;
static const memsys_backend *owners[2];

/* Every block starts with the context of the backend that made it. */
static void *owned_alloc(void *owner, size_t size)
{
    char *block = malloc(HEADER + size);
    memcpy(block, &owner, sizeof owner);
    return block + HEADER;
}

static char *checked_header(void *owner, void *block)
{
    char *header = (char *)block - HEADER;
    if (memcmp(header, &owner, sizeof owner) != 0)
        wrong_owner++;
    return header;
}

static void *owned_realloc(void *owner, void *block, size_t size)
{
    char *header = realloc(checked_header(owner, block), HEADER + size);
    return header + HEADER;
}

static void owned_free(void *owner, void *block)
{
    free(checked_header(owner, block));
}

static void create_owners(void)
{
    memsys_functions functions = {
        .alloc = owned_alloc, .realloc = owned_realloc, .free = owned_free};
    for (size_t i = 0; i < 2; i++)
        memsys_backend_create(&functions, &owners[i], &owners[i]);
    memsys_set_backend(owners[0]);
}

static void *allocate_and_free(void *unused)
{
    memsys_free(memsys_alloc(1), 1);
    running++;
    for (unsigned turn = 0; !stop; turn++) {
        void *block = turn % 8 ? memsys_alloc(24) : memsys_alloc_zeroed(3, 8);
        if (turn % 64 == 0)
            sched_yield(); /* with a block in hand, so that one CPU sees refusals too */
        size_t size = turn % 5 ? 24 : 48;
        memsys_free(size == 24 ? block : memsys_realloc(block, 24, size), size);
        for (volatile unsigned pause = 0; pause < turn * 7919 % 500; pause++)
            continue;
        if (turn % 64 == 32)
            usleep(rest); /* long enough for a whole barrier, so that swaps succeed too */
    }
    return unused;
}

static void refuse_membarrier(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
}

static int race(long attempts, void (*once_running)(void))
{
    create_owners();
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, allocate_and_free, NULL);
    while (running < 2)
        sched_yield();
    if (once_running)
        once_running();

    long made = 0;
    long refused = 0;
    while (made + refused < attempts || made < EACH_OUTCOME || refused < EACH_OUTCOME) {
        memsys_status status = memsys_set_backend(owners[(made + 1) % 2]);
        if (status != MEMSYS_OK && status != MEMSYS_BLOCKS_LIVE)
            return 1;
        made += status == MEMSYS_OK;
        refused += status == MEMSYS_BLOCKS_LIVE;
        if ((made + refused) % 4096 == 0) {
            (memsys_stats_enabled() ? memsys_stats_disable : memsys_stats_enable)();
            sched_yield();
        }
    }
    stop = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    fprintf(stderr, "# %ld swaps made, %ld refused, %ld wrong\n", made, refused, (long)wrong_owner);
    return wrong_owner == 0 && memsys_live_blocks() == 0 ? 0 : 2;
}

static int race_with_membarrier(void)
{
    return race(ATTEMPTS, NULL);
}

static int race_without_membarrier(void)
{
    refuse_membarrier();
    return race(ATTEMPTS, NULL);
}

static int race_losing_membarrier(void)
{
    rest = 20000; /* this barrier waits its turn on every CPU */
    return race(1000, refuse_membarrier);
}

static int refuse_then_swap(void)
{
    create_owners();
    void *block = memsys_alloc(8);
    bool refused = memsys_set_backend(owners[1]) == MEMSYS_BLOCKS_LIVE &&
                   strstr(memsys_last_error(), "live blocks: 1") &&
                   memsys_get_backend() == owners[0];
    bool same_is_fine = memsys_set_backend(owners[0]) == MEMSYS_OK;
    memsys_free(block, 8);
    bool swapped = memsys_set_backend(owners[1]) == MEMSYS_OK && memsys_get_backend() == owners[1];
    return refused && same_is_fine && swapped && memsys_set_backend(NULL) == MEMSYS_INVALID_ARGUMENT
               ? 0
               : 1;
}

static int count_a_misdelivery(void)
{
    owned_free(&owners[1], owned_alloc(&owners[0], 8));
    return (int)wrong_owner;
}

TEST(a_refusal_changes_nothing)
{
    assert_int_equal(run_forked(refuse_then_swap), 0);
}

TEST(the_owners_notice_a_foreign_block)
{
    assert_int_equal(run_forked(count_a_misdelivery), 1);
}

TEST(no_block_reaches_the_wrong_backend)
{
    assert_int_equal(run_forked(race_with_membarrier), 0);
}

TEST(nor_where_membarrier_is_refused)
{
    assert_int_equal(run_forked(race_without_membarrier), 0);
}

TEST(nor_where_it_is_refused_after_start_up)
{
    assert_int_equal(run_forked(race_losing_membarrier), 0);
}

#ifndef MEMSYS_SANITIZED /* a sanitizer may have a thread of its own */
static int start_alone(void)
{
    bool worked_before = syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
    memsys_get_backend();
    return worked_before || syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0;
}

TEST(a_start_before_any_thread_spares_the_first_swap_the_registering)
{
    assert_int_equal(run_forked(start_alone), 0);
}
#endif

#ifndef NDEBUG
static int count_in_a_record_of_another(void)
{
    static memsys_thread another;
    signal(SIGABRT, _exit);
    close(STDERR_FILENO);
    memsys_guard_return(&another);
    return 0;
}

TEST(a_second_writer_of_a_record_stops_a_test_build)
{
    assert_int_equal(run_forked(count_in_a_record_of_another), SIGABRT);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_changes_nothing),
        cmocka_unit_test(the_owners_notice_a_foreign_block),
        cmocka_unit_test(no_block_reaches_the_wrong_backend),
        cmocka_unit_test(nor_where_membarrier_is_refused),
        cmocka_unit_test(nor_where_it_is_refused_after_start_up),
#ifndef MEMSYS_SANITIZED
        cmocka_unit_test(a_start_before_any_thread_spares_the_first_swap_the_registering),
#endif
#ifndef NDEBUG
        cmocka_unit_test(a_second_writer_of_a_record_stops_a_test_build),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
