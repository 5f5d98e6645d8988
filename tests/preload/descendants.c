/* Ways to start a child, and ways for it to end. */
#include "scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// clang-format off
#define SCENARIOS(X) \
    X(loses) X(crashes) X(starts) X(reaps) X(daemon_crashes) X(orphan_crashes) X(writes) \
    X(clones) X(shells) X(leaves_pipe_open) X(shows_sigpipe)
// clang-format on

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,cert-env33-c) */

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static NOT_INLINED void lose(size_t size)
{
    kept(malloc(size));
    for (int i = 0; i < 3; i++) /* takes the pointer out of the registers and off the stack */
        free(kept(malloc(size + 100)));
}

SCENARIO(loses)
{
    lose(77);
}

SCENARIO(crashes)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    raise(SIGSEGV);
}

/* WAY kept|cleared PROGRAM ARGUMENT: it does not mind how the child ends. */
SCENARIO(starts)
{
    const char *way = arguments[0];
    char **words = arguments + 2;
    char command[4096];
    snprintf(command, sizeof command, "exec '%s' %s", words[0], words[1]);
    if (is(arguments[1], "cleared"))
        clearenv();
    pid_t child = 0;
    if (is(way, "system"))
        REQUIRE(system(command) != -1);
    else if (is(way, "popen"))
        REQUIRE(pclose(popen(command, "r")) != -1);
    else if (is(way, "posix_spawn"))
        REQUIRE(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    else if (is(way, "vfork") && (child = vfork()) == 0) /* NOLINT: it is what is tested */
        _exit(execv(words[0], words));                   /* NOLINT */
    else if (is(way, "syscall") && (child = fork()) == 0)
        _exit((int)syscall(SYS_execve, words[0], words, environ));
    REQUIRE(!child || waitpid(child, NULL, 0) == child);
}

/* WAY SIGNAL: a child dies of that signal, and is waited for in that way. */
SCENARIO(reaps)
{
    const char *way = arguments[0];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    free(kept(malloc(1)));
    if (is(way, "never"))
        signal(SIGCHLD, SIG_IGN);
    pid_t child = fork();
    if (child == 0)
        raise((int)strtol(arguments[1], NULL, 10));
    siginfo_t news;
    if (is(way, "waitid"))
        REQUIRE(waitid(P_PID, (id_t)child, &news, WEXITED) == 0);
    else if (is(way, "wait3"))
        REQUIRE(wait3(NULL, 0, NULL) == child);
    else
        REQUIRE(wait(NULL) == (is(way, "never") ? -1 : child));
}

SCENARIO(daemon_crashes)
{
    REQUIRE(daemon(1, 1) == 0);
    free(kept(malloc(1)));
    crashes(arguments);
}

/* A grandchild crashes after its parent has ended, and is gone before the program is. */
SCENARIO(orphan_crashes)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t orphan = 0;
    if (fork() == 0) {
        pid_t parent = getpid();
        if ((orphan = fork()))
            _exit(write(ends[1], &orphan, sizeof orphan) < 0);
        while (getppid() == parent)
            usleep(1000);
        crashes(arguments);
    }
    REQUIRE(read(ends[0], &orphan, sizeof orphan) > 0 && wait(NULL) > 0);
    while (kill(orphan, 0) == 0)
        usleep(1000);
}

/* sound|losing: it holds a block, and writes until SIGPIPE ends it. */
SCENARIO(writes)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGPIPE, SIG_DFL);
    char *line = strdup("a line\n");
    if (is(arguments[0], "losing"))
        lose(77);
    for (;;)
        REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static int do_nothing(void *nothing)
{
    return nothing != NULL;
}

SCENARIO(clones)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    REQUIRE(waitpid(clone(do_nothing, stack + sizeof stack, SIGCHLD, NULL), NULL, 0) > 0);
}

static void *wait_in_shell(void *nothing)
{
    REQUIRE(system("exec sleep 60") != -1);
    return nothing;
}

/* Prints what a program can see of system and popen. */
SCENARIO(shells)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("%d\n", system(NULL));
    printf("%d\n", system("echo $0; exit 3"));
    printf("%d\n", system("kill -INT $PPID; grep '^Sig[IB]' /proc/self/status; kill -TERM $$"));
    const char *const wrong_modes[] = {"rw", "x", ""};
    for (size_t i = 0; i < 3; i++)
        REQUIRE(!popen("true", wrong_modes[i]) && errno == EINVAL);

    FILE *first = popen("cat; exit 4", "w");
    FILE *second = popen("ls /proc/self/fd; exit 5", "re");
    printf("%d %d\n", fcntl(fileno(first), F_GETFD), fcntl(fileno(second), F_GETFD));
    for (int letter; (letter = getc(second)) != EOF;)
        putchar(letter);
    printf("%d\n", pclose(second));
    fputs("through cat\n", first);
    int (*volatile close_stream)(FILE *) = fclose;
    printf("%d\n", close_stream(first));

    pthread_t waiter = start_thread(wait_in_shell, NULL);
    pthread_cancel(waiter);
    pthread_join(waiter, NULL);
    printf("%d %d\n", wait(NULL), signal(SIGINT, SIG_DFL) == SIG_IGN);
}

SCENARIO(leaves_pipe_open)
{
    REQUIRE(getc(popen("true", "r")) == EOF && wait(NULL) > 0);
}

SCENARIO(shows_sigpipe)
{
    struct sigaction action;
    REQUIRE(sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    REQUIRE(signal(SIGPIPE, SIG_IGN) == SIG_DFL);
    REQUIRE(sigaction(SIGPIPE, &action, NULL) == 0 && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc,cert-env33-c) */

SCENARIO_MAIN
