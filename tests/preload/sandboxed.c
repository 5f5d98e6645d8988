/* Programs that notice a careless shim by its system calls. */
#include "touchy.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <time.h>

/* clang-format off */
#define SCENARIOS(X) \
    X(sandbox) X(start_in_sandbox)
/* clang-format on */

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

#define FOR_STREAMS SYS_write, SYS_fstat, SYS_newfstatat, SYS_ioctl, SYS_exit_group, SYS_brk

static void *use_heap_in_thread(void *nothing)
{
    use_heap();
    return nothing;
}

/* Loses 21 bytes inside. `inherited` runs the other arguments under its filter instead. */
SCENARIO(sandbox)
{
    tzset();
    use_heap();
    if (is(arguments[0], "strict")) {
        /* Under a filter, as in a container, the kernel refuses strict mode. This is its rule. */
        if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER)
            FILTER(ALLOW, KILL_PROCESS, SYS_read, SYS_write, SYS_exit, SYS_rt_sigreturn);
        else
            REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        lose(21);
        syscall(SYS_exit, write(STDOUT_FILENO, "inside\n", 7) != 7);
    } else if (is(arguments[0], "narrow")) {
        FILTER(ALLOW, KILL_PROCESS, FOR_STREAMS);
    } else if (is(arguments[0], "harmless")) {
        FILTER(KILL_PROCESS, ALLOW, SYS_reboot);
    } else if (is(arguments[0], "inherited")) {
        FILTER(KILL_PROCESS, ALLOW, SYS_clone);
        execv(arguments[1], arguments + 1);
    } else if (is(arguments[0], "busy")) {
        FILTER(KILL_PROCESS, ALLOW, SYS_getpid, SYS_gettid, SYS_getppid, SYS_mremap, SYS_readlinkat,
               SYS_tgkill, SYS_prlimit64);
        run_on(make_stack(GUARD), use_heap);
        pthread_t team[20];
        for (size_t i = 0; i < 20; i++)
            team[i] = start_thread(use_heap_in_thread, NULL);
        for (size_t i = 0; i < 20; i++)
            pthread_join(team[i], NULL);
        pid_t child = fork();
        if (child == 0)
            _exit(use_heap_in_thread(NULL) != NULL);
        await(child);
    }
    lose(21);
    puts("inside");
}

static void forbid_opening_to_write(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, steps}) == 0);
}

/* The environment is a copy from before the filter, except for system. */
SCENARIO(start_in_sandbox)
{
    char preload[PATH_MAX], segment[PATH_MAX];
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
    snprintf(segment, sizeof segment, "MEMSYS_EXEC=%s", getenv("MEMSYS_EXEC"));
    char *environment[] = {preload, segment, NULL};
    char *words[] = {arguments[1], (char[]){"inside"}, NULL};
    pid_t child;
    if (is(arguments[0], "system")) {
        FILTER(KILL_PROCESS, ALLOW, SYS_flock);
        REQUIRE(system("echo inside") == 0); /* NOLINT(cert-env33-c) */
        return;
    }
    if (is(arguments[0], "read_only"))
        forbid_opening_to_write();
    else
        FILTER(KILL_PROCESS, ALLOW, SYS_flock, SYS_mremap, SYS_getpid);
    if (is(arguments[0], "exec"))
        execve(words[0], words, environment);
    REQUIRE(posix_spawn(&child, words[0], NULL, NULL, words, environment) == 0);
    await(child);
}

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

SCENARIO_MAIN
