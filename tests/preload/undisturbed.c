/* Programs that notice a careless shim: by their stacks, signals, sandboxes and children. */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* clang-format off */
#define SCENARIOS(X) \
    X(small_stacks) X(stack_taken) X(stack_needed) X(end_on_fiber) X(crowd) \
    X(start_in_sandbox) X(thread_room) X(state) X(timer) X(sandbox) \
    X(daemonize) X(loader_locked) X(registered_frames) X(plugins) X(deep_bound) \
    X(spawn_by_descriptor) X(handoff)
/* clang-format on */

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

enum { GUARD = 1 << 16, PAINT = 0xA5 };

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static void await(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static NOT_INLINED void use_heap(void)
{
    void *block = kept(realloc(kept(malloc(40)), 5000));
    free(kept(calloc(3, 8)));
    free(kept(aligned_alloc(64, 64)));
    free(block);
}

static NOT_INLINED void lose(size_t size)
{
    kept(malloc(size));
}

/* With a guard on either side. */
static stack_t make_stack(size_t size)
{
    char *all = mmap(NULL, size + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(all != MAP_FAILED && mprotect(all + GUARD, size, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = memset(all + GUARD, PAINT, size), .ss_size = size};
}

static void run_on(stack_t stack, void (*function)(void))
{
    static ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = stack;
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    swapcontext(&caller, &fiber);
}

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

static pthread_barrier_t start_line;

static NOT_INLINED void descend(size_t depth)
{
    free(kept(malloc(8)));
    if (depth)
        descend(depth - 1);
    kept(NULL);
}

static void *crowd_in(void *nothing)
{
    pthread_barrier_wait(&start_line);
    descend(60);
    lose(1);
    return kept(nothing);
}

/* More threads with new stacks at once than the shim has stacks of its own. */
SCENARIO(crowd)
{
    pthread_t team[200];
    pthread_barrier_init(&start_line, NULL, 200);
    for (size_t i = 0; i < 200; i++)
        team[i] = start_thread(crowd_in, NULL);
    for (size_t i = 0; i < 200; i++)
        pthread_join(team[i], NULL);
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

static uint64_t swap_mask(uint64_t mask)
{
    uint64_t earlier;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &earlier, sizeof mask);
    return earlier;
}

static void *check_state(void *nothing)
{
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    swap_mask(UINT64_MAX);
    uint64_t all = swap_mask(UINT64_MAX);
    errno = EDOM;
    use_heap();
    run_on(make_stack(GUARD), use_heap);
    REQUIRE(errno == EDOM && swap_mask(0) == all);
    REQUIRE(dup(STDERR_FILENO) == lowest && close(lowest) == 0);
    return nothing;
}

SCENARIO(state)
{
    REQUIRE(errno == 0 && !dlerror());
    check_state(NULL);
    pthread_join(start_thread(check_state, NULL), NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(check_state(NULL) != NULL);
    await(child);
}

static int ticks;

static void tick(union sigval value)
{
    (void)value;
    __atomic_fetch_add(&ticks, 1, __ATOMIC_RELAXED);
}

/* glibc's helper thread allocates with signal 32 blocked, and dies of it otherwise. */
SCENARIO(timer)
{
    timer_t id;
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick},
                 &id);
    timer_settime(id, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    while (__atomic_load_n(&ticks, __ATOMIC_RELAXED) < 10)
        usleep(1000);
    timer_delete(id);
}

static void install_filter(const uint32_t *calls, size_t count, uint32_t listed, uint32_t others)
{
    struct sock_filter steps[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){length, steps}) ==
            0);
}

#define FILTER(listed, others, ...)                                                                \
    install_filter((uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t),  \
                   SECCOMP_RET_##listed, SECCOMP_RET_##others)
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
    char preload[PATH_MAX], area[PATH_MAX];
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
    snprintf(area, sizeof area, "MEMSYS_EXEC=%s", getenv("MEMSYS_EXEC"));
    char *environment[] = {preload, area, NULL};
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

/* The child waits for the file, if one is given. A bare clone runs no fork handler. */
SCENARIO(daemonize)
{
    tzset();
    if (is(arguments[0], "daemon")) {
        REQUIRE(daemon(1, 0) == 0);
    } else if (is(arguments[0], "refused")) {
        const uint32_t forks[] = {SYS_clone};
        install_filter(forks, 1, SECCOMP_RET_ERRNO | EAGAIN, SECCOMP_RET_ALLOW);
        REQUIRE(daemon(1, 0) == -1 && errno == EAGAIN);
        raise(SIGKILL);
    } else if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0) {
        return;
    }
    if (arguments[1])
        close(open(arguments[1], O_RDONLY));
    else
        usleep(50000);
    lose(31);
}

static int holder_pipe[2], release_pipe[2];

static int hold(struct dl_phdr_info *module, size_t size, void *nothing)
{
    (void)module;
    (void)size;
    (void)nothing;
    use_heap();
    char byte = 0;
    return write(holder_pipe[1], &byte, 1) + read(release_pipe[0], &byte, 1) > 0;
}

static void *hold_loader_lock(void *nothing)
{
    dl_iterate_phdr(hold, NULL);
    return nothing;
}

/* New stacks while another thread holds the loader's lock, also in a child that inherits it. */
SCENARIO(loader_locked)
{
    char byte;
    REQUIRE(pipe(holder_pipe) == 0 && pipe(release_pipe) == 0);
    pthread_t holder = start_thread(hold_loader_lock, NULL);
    REQUIRE(read(holder_pipe[0], &byte, 1) == 1);
    use_heap();
    pid_t child = fork();
    if (child == 0) {
        lose(41);
        syscall(SYS_exit_group, 0);
    }
    await(child);
    REQUIRE(write(release_pipe[1], &byte, 1) == 1);
    pthread_join(holder, NULL);
}

/* libgcc sorts a registered table at the next unwinding, and allocates under its lock for that. */
SCENARIO(registered_frames)
{
    void *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);
    struct dl_find_object own;
    REQUIRE(libgcc && _dl_find_object((void *)lose, &own) == 0);
    const char *offset = (const char *)own.dlfo_eh_frame + 4;
    ((void (*)(const void *))dlsym(libgcc, "__register_frame"))(offset + *(const int32_t *)offset);
    REQUIRE(((void *(*)(void *))dlsym(libgcc, "_Unwind_FindEnclosingFunction"))((char *)lose + 2) !=
            NULL);
    use_heap();
}

SCENARIO(plugins)
{
    for (; *arguments; arguments++) {
        void *plugin = dlopen(*arguments, RTLD_NOW);
        REQUIRE(plugin != NULL);
        void *entry = dlsym(plugin, "entry");
        ((void (*)(void))entry)();
        printf("%p\n", entry);
        dlclose(plugin);
    }
}

/* By name, so that it is found only on this program's own search path. */
SCENARIO(deep_bound)
{
    void *library = dlopen("deep_library.so",
                           RTLD_DEEPBIND | (is(arguments[0], "lazy") ? RTLD_LAZY : RTLD_NOW));
    REQUIRE(library != NULL);
    free(((void *(*)(void *))dlsym(library, "trade"))(malloc(51)));
}

SCENARIO(spawn_by_descriptor)
{
    int (*spawn)(int *, const char *, void *, void *, char **, char **) =
        (__typeof__(spawn))dlsym(RTLD_DEFAULT, "pidfd_spawn");
    int descriptor;
    REQUIRE(spawn(&descriptor, arguments[0], NULL, NULL, arguments, environ) == 0);
    REQUIRE(waitid(P_PIDFD, (id_t)descriptor, &(siginfo_t){0}, WEXITED) == 0);
}

static void *free_what_comes(void *pipe_ends)
{
    void *blocks[64];
    while (read(*(int *)pipe_ends, (void *)blocks, sizeof blocks) == sizeof blocks)
        for (size_t i = 0; i < 64; i++)
            free(blocks[i]);
    return NULL;
}

/* One thread frees what another allocates, in every size and alignment. 61 bytes are lost. */
SCENARIO(handoff)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pthread_t consumer = start_thread(free_what_comes, ends);
    for (size_t round = 0; round < 3000; round++) {
        void *blocks[64];
        for (size_t i = 0; i < 64; i++)
            blocks[i] = malloc(1 + i * i % 1200);
        REQUIRE(write(ends[1], (void *)blocks, sizeof blocks) == sizeof blocks);
    }
    close(ends[1]);
    pthread_join(consumer, NULL);
    void *survivor = malloc(61);
    REQUIRE(!realloc(survivor, (size_t)1 << 62));
}

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

SCENARIO_MAIN
