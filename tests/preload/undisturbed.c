/* Programs that notice a careless shim by their signals, locks, plug-ins and children. */
#include "touchy.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/shm.h>
#include <time.h>

/* clang-format off */
#define SCENARIOS(X) \
    X(crowd) X(state) X(timer) X(daemonize) \
    X(loader_locked) X(registered_frames) X(plugins) X(deep_bound) \
    X(spawn_by_descriptor) X(handoff)
/* clang-format on */

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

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
    /* The first of each call comes after libc's symbols were led to the shim. */
    pthread_join(start_thread(kept, NULL), NULL);
    shmat(-1, NULL, 0);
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
