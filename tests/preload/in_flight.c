/* A program that runs until it is ended, for `snapshot --lost`. It makes the file `ready`.
 *
 * busy:  threads allocate, resize and hand over blocks without a pause, and lose none.
 * cache: a cache grows.
 * fiber: the same on a fiber, whose stack lies above a live frame that holds a block.
 * leak:  a cache grows, and as much is lost.
 * alone: a second thread does that, after the first has ended.
 * fork:  a child does that, with the head of its cache in a block that it has inherited. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile sink, *mailbox, **cache;
static volatile sig_atomic_t is_ending;

APART static void lose(void)
{
    sink = memset(malloc(1000), 1, 1000);
    sink = NULL;
}

APART static void remember(void)
{
    void **entry = memset(malloc(1000), 1, 1000);
    *entry = *cache;
    *cache = entry;
}

/* The only pointer to the child is in a block that is always on the move. */
static void *resize(void *nothing)
{
    void **block = malloc(16);
    *block = malloc(10);
    for (size_t i = 0;; i++)
        block = realloc(block, 16 + i * 7919 % 300000); // NOLINT: a failure is a crash
    return nothing;
}

static void *hold_in_register(void *nothing)
{
    for (;;) {
        void *block = malloc(100);
        for (int i = 0; i < 1000; i++)
            __asm__ volatile("" : "+r"(block));
        free(__atomic_exchange_n(&mailbox, block, __ATOMIC_ACQ_REL));
    }
    return nothing;
}

static void *pass_back(void *block)
{
    return realloc(block, 200);
}

static void *start_threads(void *nothing)
{
    for (pthread_t thread;;) {
        void *result;
        if (pthread_create(&thread, NULL, pass_back, calloc(1, 50)) != 0)
            abort();
        pthread_join(thread, &result);
        free(result);
    }
    return nothing;
}

static void end(int number)
{
    is_ending = number;
}

static const char *way;

static void serve(void)
{
    for (int i = 0; !is_ending; i++, usleep(1000)) {
        remember();
        if (!strcmp(way, "leak") || !strcmp(way, "alone") || !strcmp(way, "fork"))
            lose();
        if (i == 20)
            close(creat("ready", 0600));
    }
}

static void *serve_alone(void *nothing)
{
    serve();
    return nothing;
}

APART static void serve_on_fiber(char *stack, size_t size)
{
    static ucontext_t fiber, thread;
    void *volatile held = malloc(10);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber.uc_link = &thread;
    makecontext(&fiber, serve, 0);
    swapcontext(&thread, &fiber);
    free(held);
}

int main(int count, char **arguments)
{
    char stack[64 << 10];
    way = count > 1 ? arguments[1] : "";
    void *(*const jobs[])(void *) = {resize, hold_in_register, hold_in_register, start_threads};
    cache = calloc(1, sizeof *cache);
    signal(SIGUSR1, end);
    for (size_t i = 0; !strcmp(way, "busy") && i < sizeof jobs / sizeof *jobs; i++)
        pthread_create(&(pthread_t){0}, NULL, jobs[i], NULL);
    if (!strcmp(way, "fork") && fork() != 0)
        return wait(NULL) < 0;
    if (!strcmp(way, "alone") && pthread_create(&(pthread_t){0}, NULL, serve_alone, NULL) == 0)
        pthread_exit(NULL);
    if (!strcmp(way, "fiber"))
        serve_on_fiber(stack, sizeof stack);
    serve();
    /* Only the follower can see this end, and what is lost just before it. */
    for (int i = 0; i < 10; i++)
        lose();
    syscall(SYS_exit_group, 0);
}
