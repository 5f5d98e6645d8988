/* Processes that are hard to scan. */
#include "reach.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <wordexp.h>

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
    REQUIRE(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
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

/* As Go's runtime makes its calls, which no library sees. */
static inline __attribute__((always_inline)) long bare_call(long number, long a, long b, long c)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else
    register long r10 __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

static void *hold_for_ever(void *unused)
{
    hold_in_register(rest_for);
    return unused;
}

static void *exit_bare(void *unused)
{
    bare_call(SYS_exit_group, 0, 0, 0);
    return unused;
}

SCENARIO(bare_exit)
{
    void *volatile block;
    keep_in(&block);
    bare_call(SYS_exit_group, 0, 0, 0); /* NOLINT(clang-analyzer-unix.Malloc) */
}

SCENARIO(bare_last_exit)
{
    keep_in(&anchor);
    bare_call(SYS_exit, 0, 0, 0);
}

/* The first thread and another have their blocks as a third ends the process. */
SCENARIO(bare_exit_of_thread)
{
    void *volatile block;
    keep_in(&block);
    leave_running(hold_for_ever, NULL);
    start_thread(exit_bare, NULL);
    for (;;)
        pause();
}

/* Each number has a call stack of its own. */
static NOT_INLINED void allocate_by_way_of(unsigned number) /* NOLINT(misc-no-recursion) */
{
    if (number == 1) {
        free(fresh(1));
    } else if (number % 2) {
        allocate_by_way_of(number / 2);
        kept(NULL);
    } else {
        allocate_by_way_of(number / 2);
        __asm__ volatile("nop");
    }
}

static void allocate_from_new_stacks(int unused)
{
    (void)unused;
    sem_post(&ready);
    for (unsigned turn = 0;; turn++)
        allocate_by_way_of(1U << 14 | turn % (1U << 14));
}

static void *hold_and_allocate(void *unused)
{
    hold_in_register(allocate_from_new_stacks);
    return unused;
}

/* The shim learns a new call stack on a stack of its own, where the thread then ends. */
SCENARIO(bare_exit_amid_malloc)
{
    leave_running(hold_and_allocate, NULL);
    usleep(1000);
    exit_bare(NULL);
}

SCENARIO(bare_exit_amid_realloc)
{
    for (int i = 0; i < 2; i++)
        leave_running(resize_for_ever, NULL);
    usleep(1000);
    exit_bare(NULL);
}

/* The new root has no /proc. */
SCENARIO(changed_root)
{
    REQUIRE((getuid() == 0 || unshare(CLONE_NEWUSER) == 0) && chroot(".") == 0);
    leave_running(hold_for_ever, NULL);
}

/* Only the frames of exit have the register, and the scan comes from outside. */
SCENARIO(changed_root_register)
{
    REQUIRE((getuid() == 0 || unshare(CLONE_NEWUSER) == 0) && chroot(".") == 0);
    hold_in_register(exit);
}

/* PROGRAM */
SCENARIO(bare_start)
{
    long child = bare_call(SYS_clone, SIGCHLD, 0, 0);
    if (child == 0)
        bare_call(SYS_execve, (long)arguments[0], (long)arguments, (long)environ);
    REQUIRE(child > 0 && bare_call(SYS_wait4, child, 0, 0) == child);
}

SCENARIO(expands_words)
{
    wordexp_t words;
    REQUIRE(clearenv() == 0 && wordexp("$(echo word)", &words, 0) == 0);
    wordfree(&words);
}

/* The signal is ignored by default. */
SCENARIO(waits_through_signal)
{
    int events = epoll_create1(0), ends[2];
    REQUIRE(pipe(ends) == 0);
    REQUIRE(epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}) ==
            0);
    pid_t waiter = getpid();
    if (fork() == 0) {
        for (int i = 0; i < 20; i++) {
            kill(waiter, SIGWINCH);
            usleep(1000);
        }
        _exit(write(ends[1], "", 1) != 1);
    }
    REQUIRE(epoll_wait(events, &(struct epoll_event){0}, 1, -1) == 1 && wait(NULL) > 0);
}

/* The second time, the stack below the caller has been overwritten. */
SCENARIO(resumes_twice)
{
    static ucontext_t saved, target;
    static volatile int turns;
    getcontext(&target);
    if (turns++ == 1)
        setcontext(&saved);
    swapcontext(&saved, &target);
    wipe();
    if (turns++ == 2)
        setcontext(&saved);
    REQUIRE(turns == 4);
}

static long mapped_bytes(void)
{
    char text[64];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return atol(text) * getpagesize();
}

/* The quarantine keeps to its bound, and gives way where memory runs out. */
SCENARIO(frees_much)
{
    long before = mapped_bytes();
    for (int i = 0; i < 200; i++)
        free(kept(malloc(1 << 20)));
    long held = mapped_bytes() - before;
    REQUIRE(held > 20 << 20 && held < 26 << 20);
    struct rlimit limit = {(rlim_t)(before + held + (4 << 20)), RLIM_INFINITY};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    void *large = malloc(16 << 20);
    REQUIRE(large != NULL);
    free(large);
}

// clang-format off
#define SCENARIOS(X) \
    X(long_list) X(resizing) X(waiting) X(traced) X(killed) X(serve) X(undumpable) X(outlived) \
    X(bare_exit) X(bare_last_exit) X(bare_exit_of_thread) X(changed_root) X(bare_start) \
    X(changed_root_register) X(bare_exit_amid_malloc) X(bare_exit_amid_realloc) \
    X(expands_words) X(waits_through_signal) X(frees_much) X(resumes_twice)
// clang-format on
WIPING_MAIN
