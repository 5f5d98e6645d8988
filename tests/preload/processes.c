/* Ways to fork, to exec and to end. */
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENARIOS(X)                                                                               \
    X(nothing)                                                                                     \
    X(end)                                                                                         \
    X(inherit) X(fork_busy) X(closed) X(launch) X(await_signal) X(cookie) X(detach) X(late_heir)

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

static void lose(int count)
{
    for (int i = 0; i < count; i++)
        kept(malloc(50));
}

static void await(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

SCENARIO(nothing)
{
}

/* Loses 7 blocks. */
SCENARIO(end)
{
    lose(7);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (is(arguments[0], "_exit")) {
        printf("never flushed");
        _exit(3);
    }
    if (is(arguments[0], "quick_exit")) {
        printf("never flushed");
        quick_exit(4);
    }
    raise(is(arguments[0], "crash") ? SIGSEGV : SIGKILL);
}

/* The child frees 5 of the parent's blocks, resizes 1 and loses it and 2 more, and its own child
 * loses 1. */
SCENARIO(inherit)
{
    void *blocks[6];
    for (size_t i = 0; i < 6; i++)
        blocks[i] = malloc(50);
    puts("once");
    fflush(stdout);
    pid_t child = is(arguments[0], "_Fork") ? _Fork() : fork();
    if (child == 0) {
        for (size_t i = 0; i < 5; i++)
            free(blocks[i]);
        kept(realloc(blocks[5], 9000));
        void *own = realloc(kept(malloc(50)), 7000);
        lose(2);
        pid_t grandchild = fork();
        free(own);
        if (grandchild == 0)
            lose(1);
        else
            await(grandchild);
        exit(0);
    }
    await(child);
    for (size_t i = 0; i < 6; i++)
        free(blocks[i]);
}

static bool stop;

static void *churn(void *nothing)
{
    for (size_t i = 0; !__atomic_load_n(&stop, __ATOMIC_RELAXED); i++)
        free(kept(malloc(i % 500 + 1)));
    return nothing;
}

static void *lose_one(void *nothing)
{
    lose(1);
    return nothing;
}

/* Each of 20 children loses 2 blocks, while the parent's threads allocate. */
SCENARIO(fork_busy)
{
    pthread_t team[] = {start_thread(churn, NULL), start_thread(churn, NULL)};
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            lose(1);
            pthread_join(start_thread(lose_one, NULL), NULL);
            _exit(0);
        }
        await(child);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    pthread_join(team[0], NULL);
    pthread_join(team[1], NULL);
}

/* Closes every descriptor. One child can open none, and loses 3 blocks; then comes an exec. */
SCENARIO(closed)
{
    REQUIRE(close_range(0, ~0u, 0) == 0);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    pid_t child = fork();
    if (child == 0) {
        lose(3);
        exit(0);
    }
    await(child);
    setrlimit(RLIMIT_NOFILE, &limit);
    lose(4);
    REQUIRE(open("/dev/null", O_RDONLY) == 0);
    execv(arguments[0], arguments);
    abort();
}

/* Starts PROGRAM ARGUMENT in 10 ways. */
SCENARIO(launch)
{
    const char *program = arguments[0];
    for (volatile int way = 0; way < 10; way++) {
        pid_t child = 0;
        if (way == 0)
            posix_spawn(&child, program, NULL, NULL, arguments, environ);
        else if (way == 1)
            posix_spawnp(&child, program, NULL, NULL, arguments, environ);
        else if (way == 2 && (child = vfork()) == 0) /* NOLINT: it is what is tested */
            _exit(execv(program, arguments));        /* NOLINT */
        else if (way > 2 && (child = fork()) == 0)
            _exit(execl("/no/such/file", "", NULL) != -1 ? 1
                  : way == 3 ? execl(program, program, arguments[1], NULL)
                  : way == 4 ? execlp(program, program, arguments[1], NULL)
                  : way == 5 ? execle(program, program, arguments[1], NULL, environ)
                  : way == 6 ? execvp(program, arguments)
                  : way == 7 ? execvpe(program, arguments, environ)
                  : way == 8 ? fexecve(open(program, O_RDONLY), arguments, environ)
                             : execveat(AT_FDCWD, program, arguments, environ, 0));
        await(child);
    }
}

/* Writes its pid to a file, and exits with the number of the next signal. */
SCENARIO(await_signal)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    FILE *ready = fopen(arguments[0], "w");
    fprintf(ready, "%d\n", (int)getpid());
    fclose(ready);
    exit(sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 60}));
}

static ssize_t append(void *path, const char *bytes, size_t size)
{
    return write(open(path, O_WRONLY | O_APPEND | O_CREAT, 0600), bytes, size);
}

static void complain_of_child(int number)
{
    _exit(number);
}

/* Leaves text in a stream of its own making, which exit must write once. */
SCENARIO(cookie)
{
    signal(SIGCHLD, complain_of_child);
    fputs("once", fopencookie(arguments[0], "w", (cookie_io_functions_t){.write = append}));
}

/* Leaves a child behind with a block, until someone opens the named pipe. */
SCENARIO(detach)
{
    int ready[2];
    REQUIRE(pipe(ready) == 0);
    if (fork() == 0) {
        lose(1);
        close_range(0, ~0u, 0);
        alarm(60);
        _exit(open(arguments[0], O_RDONLY) < 0);
    }
    close(ready[1]);
    char nothing;
    REQUIRE(read(ready[0], &nothing, 1) == 0);
}

/* The child first meets the shim when its parent is long gone, and frees a block of the parent's.
 */
SCENARIO(late_heir)
{
    void *block = kept(malloc(50));
    pid_t parent = getpid();
    if (_Fork() != 0)
        return;
    while (getppid() == parent)
        usleep(1000);
    usleep(300000);
    free(block);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

SCENARIO_MAIN
