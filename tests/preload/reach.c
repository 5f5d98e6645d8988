/* Processes that are hard to scan. */
#include "reach.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

/* Each link leads far away in memory. The stride is a prime. */
static NOT_INLINED void *scattered_list_of(long length)
{
    void ***nodes = fresh((size_t)length * sizeof *nodes), *head = NULL;
    for (long i = 0; i < length; i++)
        nodes[i] = fresh(LOST);
    for (long i = 0, at = 0; i < length; i++, at = (at + 2654435761) % length) {
        *nodes[at] = head;
        head = nodes[at];
    }
    free(nodes);
    return head;
}

/* LENGTH kept|lost [scattered] */
SCENARIO(long_list)
{
    anchor = (arguments[2] ? scattered_list_of : list_of)(atol(arguments[0]));
    if (strcmp(arguments[1], "lost") == 0)
        anchor = NULL;
}

static void *resize_for_ever(void *unused)
{
    void **table = fresh(800);
    for (int i = 0; i < 100; i++)
        table[i] = fresh(LOST);
    sem_post(&ready);
    for (size_t turn = 0;; turn++)
        REQUIRE((table = realloc(table, turn % 2 ? 800 : 300000)) != NULL);
    return unused;
}

SCENARIO(resizing)
{
    for (int i = 0; i < 2; i++)
        leave_running(resize_for_ever, NULL);
}

static void *wait_for_nothing(void *unused)
{
    int events = epoll_create1(0);
    sem_post(&ready);
    epoll_wait(events, &(struct epoll_event){0}, 1, -1);
    abort();
    return unused;
}

static ssize_t write_late(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    sigset_t mask;
    usleep(30000);
    REQUIRE(sigprocmask(0, NULL, &mask) == 0 && !sigismember(&mask, SIGTERM));
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    return write(STDOUT_FILENO, text, size);
}

/* Streams are flushed after the scan, which leaves the thread time to notice it. */
SCENARIO(waiting)
{
    leave_running(wait_for_nothing, NULL);
    usleep(10000);
    fputs("undisturbed\n", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_late}));
}

static void *be_traced(void *unused)
{
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    kept(unused);
    rest();
}

/* The parent is the debugger, and must collect the thread too. */
SCENARIO(traced)
{
    if (fork() == 0) {
        lose();
        leave_running(be_traced, NULL);
        exit(0);
    }
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
}

static void *wait_for_ever(void *unused)
{
    kept(unused);
    rest();
}

/* Root could trace it all the same, so root gives that up. */
SCENARIO(undumpable)
{
    leave_running(wait_for_ever, NULL);
    keep_in(&anchor);
    REQUIRE((getuid() != 0 || setuid(65534) == 0) && prctl(PR_SET_DUMPABLE, 0) == 0);
}

/* The child lives until the harness has ended. */
SCENARIO(outlived)
{
    pid_t harness = getppid();
    int started[2];
    REQUIRE(pipe(started) == 0);
    if (fork() == 0) {
        lose();
        REQUIRE(write(started[1], "", 1) == 1);
        while (kill(harness, 0) == 0)
            usleep(10000);
        _exit(0);
    }
    REQUIRE(read(started[0], &(char){0}, 1) == 1);
}

SCENARIO(killed)
{
    if (fork() == 0) {
        keep_in(&anchor);
        raise(SIGKILL);
    }
    wait(NULL);
}

/* Until it is killed. */
SCENARIO(serve)
{
    leave_running(wait_for_nothing, NULL);
    leave_running(resize_for_ever, NULL);
    hold_in_register(rest_for);
}

// clang-format off
#define SCENARIOS(X) \
    X(long_list) X(resizing) X(waiting) X(traced) X(killed) X(serve) X(undumpable) X(outlived)
// clang-format on
WIPING_MAIN
