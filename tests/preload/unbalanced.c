/* Programs whose counters and records could part ways. */
#include "scenario.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENARIOS(X) X(frees_twice) X(child_frees_twice) X(jumps) X(handler_keeps) X(namespaces)

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

static void *volatile held;

/* The block that stays live evens the count. Wiping the freed one gets past glibc's own check. */
static void free_twice(void *block)
{
    held = malloc(300);
    void *volatile twice = block;
    free(twice);
    memset(twice, 0, 16);
    free(twice);
}

SCENARIO(frees_twice)
{
    free_twice(malloc(56));
}

/* own|inherited */
SCENARIO(child_frees_twice)
{
    void *inherited = malloc(56);
    if (fork() == 0) {
        free_twice(strcmp(arguments[0], "own") == 0 ? malloc(56) : inherited);
        _exit(0);
    }
    wait(NULL);
    free(inherited);
}

static sigjmp_buf time_limit;

static void jump_out(int number)
{
    siglongjmp(time_limit, number);
}

/* TIMES SIZE: a timer ends a loop of calls so many times, and then 1,000 blocks of 50 bytes are
 * lost. It needs an allocator that a jump cannot damage. */
SCENARIO(jumps)
{
    size_t size = strtoul(arguments[1], NULL, 10);
    free(kept(malloc(size)));
    signal(SIGALRM, jump_out);
    for (volatile long left = strtol(arguments[0], NULL, 10); left > 0; left--) {
        if (sigsetjmp(time_limit, 1))
            continue;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        for (;;)
            free(kept(malloc(size)));
    }
    for (int i = 0; i < 1000; i++)
        held = malloc(50);
    held = NULL;
}

static volatile sig_atomic_t handled;
static void *volatile from_handler[200];

/* Its blocks are of a size that the interrupted loop does not touch. */
static void keep_block(int number)
{
    (void)number;
    if (handled < 200)
        from_handler[handled++] = malloc(200); /* NOLINT(*-signal-handler,cert-*) */
}

SCENARIO(handler_keeps)
{
    free(kept(malloc(24)));
    signal(SIGALRM, keep_block);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (handled < 200)
        free(kept(malloc(24)));
}

SCENARIO(namespaces)
{
    REQUIRE(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW) != NULL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
