/* Programs that notice a careless shim by the stack that it takes. */
#include "touchy.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

/* clang-format off */
#define SCENARIOS(X) \
    X(small_stacks) X(stack_taken) X(end_on_fiber) X(thread_room) \
    X(stack_needed)
/* clang-format on */

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

static void on_fiber(void)
{
    use_heap();
    lose(11);
    kept(NULL);
}

static void on_signal(int number)
{
    (void)number;
    use_heap();
    lose(12);
    kept(NULL);
}

static void *on_thread(void *nothing)
{
    use_heap();
    lose(13);
    return kept(nothing);
}

static void run_smallest_thread(void *(*function)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN);
    REQUIRE(pthread_create(&thread, &small, function, argument) == 0);
    pthread_join(thread, NULL);
}

SCENARIO(small_stacks)
{
    use_heap();
    run_on(make_stack(4096), on_fiber);
    stack_t for_signals = make_stack(MINSIGSTKSZ > 8192 ? (size_t)MINSIGSTKSZ : 8192);
    REQUIRE(sigaltstack(&for_signals, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    run_smallest_thread(on_thread, NULL);
}

/* glibc itself takes next to no stack for these, once its cache has a block. */
static void use_cache(void)
{
    free(kept(realloc(kept(malloc(40)), 39)));
}

static void print_stack_taken(void (*function)(void))
{
    stack_t stack = make_stack(GUARD);
    run_on(stack, function);
    size_t untouched = 0;
    while (((unsigned char *)stack.ss_sp)[untouched] == PAINT)
        untouched++;
    dprintf(STDOUT_FILENO, "%zu\n", stack.ss_size - untouched);
}

static void *print_in_thread(void *nothing)
{
    print_stack_taken(use_heap);
    return nothing;
}

/* In the first calls, in later ones, and in the first of a thread and of a child. */
SCENARIO(stack_taken)
{
    print_stack_taken(use_heap);
    print_stack_taken(use_cache);
    /* The thread's heap then lies far from all other memory, and the shim's tables must grow. */
    REQUIRE(mmap(NULL, (size_t)32 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
            MAP_FAILED);
    pthread_join(start_thread(print_in_thread, NULL), NULL);
    pid_t child = _Fork();
    if (child == 0) {
        print_stack_taken(use_heap);
        _exit(0);
    }
    await(child);
}

static void end_well(void)
{
    _exit(0);
}

/* Finding what libc keeps for these takes more stack than is left. */
SCENARIO(end_on_fiber)
{
    tzset();
    REQUIRE(setlocale(LC_ALL, "C.UTF-8") && dlopen("libm.so.6", RTLD_LAZY));
    stack_t stack = make_stack(4096);
    stack.ss_size = 1024;
    run_on(stack, end_well);
}

static void *print_room(void *nothing)
{
    pthread_attr_t own;
    void *low;
    size_t size;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstack(&own, &low, &size);
    printf("%td\n", (char *)&own - (char *)low);
    return nothing;
}

SCENARIO(thread_room)
{
    run_smallest_thread(print_room, NULL);
}

static void fail_to_allocate(void)
{
    free(kept(malloc((size_t)1 << 62)));
}

static void use_large_block(void)
{
    void *block = kept(realloc(kept(malloc(1 << 20)), 2 << 20));
    REQUIRE(malloc_usable_size(block) >= 2 << 20);
    free(block);
}

static void fork_and_wait(void)
{
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_exit_group, 0);
    await(child);
}

static void fail_to_exec(void)
{
    execv("/", (char *[]){program_invocation_name, NULL});
}

static void enter_sandbox(void)
{
    FILTER(KILL_PROCESS, ALLOW, SYS_getppid);
}

static bool fits(void (*before)(void), void (*function)(void), size_t size)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        stack_t stack = make_stack(GUARD);
        stack.ss_size = size;
        kept(malloc(1));
        if (before)
            before();
        run_on(stack, function);
        syscall(SYS_exit_group, 0);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* The smallest stack, for calls that paint cannot measure or that are rare. */
SCENARIO(stack_needed)
{
    void (*const cases[][2])(void) = {{NULL, end_well},          {NULL, fail_to_allocate},
                                      {NULL, use_large_block},   {NULL, fork_and_wait},
                                      {NULL, fail_to_exec},      {NULL, enter_sandbox},
                                      {enter_sandbox, use_heap}, {enter_sandbox, end_well}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        size_t size = 4096;
        for (size_t step = size / 2; step >= 16; step /= 2)
            size -= fits(cases[i][0], cases[i][1], size - step) ? step : 0;
        dprintf(STDOUT_FILENO, "%zu\n", size);
    }
}

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

SCENARIO_MAIN
