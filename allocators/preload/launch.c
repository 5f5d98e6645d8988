/* Notes each program that is started, so that the harness can name those that the shim did not get
 * into. Only the environment of the call can change. A child of vfork runs this, so it only writes
 * to the shared segment and to its stack. */
#include "preload/misuse.h"
#include "preload/next.h"
#include "preload/shim.h"

#include <alloca.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* From glibc 2.39 on. */
typedef int pidfd_spawner(int *descriptor, const char *file,
                          const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[]);
pidfd_spawner pidfd_spawn, pidfd_spawnp;
static pidfd_spawner *next_pidfd_spawn, *next_pidfd_spawnp;

void shim_launch_prepare(void)
{
    next_pidfd_spawn = (pidfd_spawner *)shim_next_function("pidfd_spawn");
    next_pidfd_spawnp = (pidfd_spawner *)shim_next_function("pidfd_spawnp");
}

static uint32_t processes_so_far(void)
{
    shim_current_route();
    return shim.header ? __atomic_load_n(&shim.header->processes, __ATOMIC_RELAXED) : 0;
}

/* Returns the note's number, for `failed`. */
static uint32_t note(pid_t pid, uint32_t processes_before, const char *program,
                     segment_obstacle obstacle)
{
    return shim.header ? segment_note_launch(shim.header, pid, processes_before, program, obstacle)
                       : SEGMENT_MAX_LAUNCHES;
}

/* Declares `child` and `before`, and gives the environment what it lacks. It is a macro, because
 * the copy must be on the stack of the function that makes the call. */
#define PREPARE_CHILD(environment)                                                                 \
    uint32_t before = processes_so_far();                                                          \
    shim_child child = shim_environment_examine(environment);                                      \
    void *room = alloca(child.room + 1);                                                           \
    (environment) = shim_environment_restore(environment, child, room)

static uint32_t begin_exec(uint32_t processes_before, const char *program,
                           segment_obstacle obstacle)
{
    shim_misuse_check_last();
    return note(shim_getpid(), processes_before, program, obstacle);
}

/* A search of PATH fails many times, so the note's place is given back if it is the last. */
static int failed(uint32_t index, int result)
{
    shim_misuse_go_on();
    if (index < SEGMENT_MAX_LAUNCHES) {
        __atomic_store_n(&shim.header->launch[index].pid, 0, __ATOMIC_RELAXED);
        uint32_t last = index + 1;
        __atomic_compare_exchange_n(&shim.header->launches, &last, index, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
    }
    return result;
}

static int exec_path(const char *path, char *const arguments[], char *const environment[])
{
    PREPARE_CHILD(environment);
    uint32_t index = begin_exec(before, path, child.obstacle);
    return failed(index, shim_next.execve(path, arguments, environment));
}

static int exec_search(const char *file, char *const arguments[], char *const environment[])
{
    PREPARE_CHILD(environment);
    uint32_t index = begin_exec(before, file, child.obstacle);
    return failed(index, shim_next.execvpe(file, arguments, environment));
}

SHIM_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_path(path, arguments, environment);
}

SHIM_EXPORT int execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

SHIM_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec_search(file, arguments, environment);
}

SHIM_EXPORT int execvp(const char *file, char *const arguments[])
{
    return exec_search(file, arguments, environ);
}

SHIM_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    PREPARE_CHILD(environment);
    uint32_t index = begin_exec(before, arguments[0], child.obstacle);
    return failed(index, shim_next.fexecve(descriptor, arguments, environment));
}

SHIM_EXPORT int execveat(int folder, const char *path, char *const arguments[],
                         char *const environment[], int flags)
{
    PREPARE_CHILD(environment);
    uint32_t index = begin_exec(before, *path ? path : arguments[0], child.obstacle);
    return failed(index, shim_next.execveat(folder, path, arguments, environment, flags));
}

static int exec_listed(__typeof__(exec_path) *exec, const char *file, const char *first,
                       va_list rest, bool has_environment)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define LISTED(name, exec, has_environment)                                                        \
    SHIM_EXPORT int name(const char *file, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_listed(exec, file, first, rest, has_environment);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED(execl, exec_path, false)
LISTED(execle, exec_path, true)
LISTED(execlp, exec_search, false)

#define SPAWNING(name)                                                                             \
    SHIM_EXPORT int name(                                                                          \
        pid_t *result, const char *file, const posix_spawn_file_actions_t *actions,                \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        PREPARE_CHILD(environment);                                                                \
        pid_t unwanted;                                                                            \
        pid_t *pid = result ? result : &unwanted;                                                  \
        int error = shim_next.name(pid, file, actions, attributes, arguments, environment);        \
        if (!error)                                                                                \
            note(*pid, before, file, child.obstacle);                                              \
        return error;                                                                              \
    }

SPAWNING(posix_spawn)
SPAWNING(posix_spawnp)

/* The pointer may be NULL, whatever glibc's header says. */
static __attribute__((noinline)) void note_by_descriptor(const int *volatile descriptor,
                                                         uint32_t processes_before,
                                                         const char *program,
                                                         segment_obstacle obstacle)
{
    if (!descriptor)
        return;
    int saved_errno = errno;
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", *descriptor);
    int64_t pid = memsys_is_sandboxed() ? -1 : shim_proc_number(path, "Pid:");
    if (pid > 0)
        note((pid_t)pid, processes_before, program, obstacle);
    errno = saved_errno;
}

#define SPAWNING_BY_DESCRIPTOR(name)                                                               \
    SHIM_EXPORT int name(                                                                          \
        int *descriptor, const char *file, const posix_spawn_file_actions_t *actions,              \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        PREPARE_CHILD(environment);                                                                \
        int error = next_##name ? next_##name(descriptor, file, actions, attributes, arguments,    \
                                              environment)                                         \
                                : ENOSYS;                                                          \
        if (!error)                                                                                \
            note_by_descriptor(descriptor, before, file, child.obstacle);                          \
        return error;                                                                              \
    }

SPAWNING_BY_DESCRIPTOR(pidfd_spawn)
SPAWNING_BY_DESCRIPTOR(pidfd_spawnp)
