/* system and popen. glibc's start their shell and wait for it by calls that cannot be intercepted,
 * and never tell its id. These do the same by the calls that launch.c and wait.c see. */
#include "base/list.h"
#include "preload/next.h"
#include "preload/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct piped_shell {
    FILE *stream;
    int descriptor;
    pid_t pid;
} piped_shell;

/* A terminal sends these to the shell too, and `system` leaves them to it. */
static const int interrupts[] = {SIGINT, SIGQUIT};
enum { INTERRUPTS = sizeof interrupts / sizeof *interrupts };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all that follows */
static size_t waiting_threads;
static struct sigaction earlier_actions[INTERRUPTS];
static MEMSYS_LIST(piped_shell) piped;
static bool has_piped; /* ever; so that most programs' fclose takes no lock */

static void reset_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void shim_shell_prepare(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
}

static int spawn_shell(pid_t *pid, const char *command, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes)
{
#if __GLIBC_PREREQ(2, 38)
    const char *words[] = {"sh", "-c", "--", command, NULL};
#else
    const char *words[] = {"sh", "-c", command, NULL};
#endif
    return posix_spawn(pid, _PATH_BSHELL, actions, attributes, (char **)words, environ);
}

/* Its status, or -1. */
static int await_shell(pid_t pid)
{
    int status;
    while (shim_wait(pid, &status, 0, NULL) < 0)
        if (errno != EINTR)
            return -1;
    return status;
}

/* Returns those that the shell must have back. */
static sigset_t ignore_interrupts(void)
{
    sigset_t heeded;
    sigemptyset(&heeded);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < INTERRUPTS; i++) {
        if (!waiting_threads)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = SIG_IGN},
                      &earlier_actions[i]);
        if (earlier_actions[i].sa_handler != SIG_IGN)
            sigaddset(&heeded, interrupts[i]);
    }
    waiting_threads++;
    pthread_mutex_unlock(&lock);
    return heeded;
}

static void heed_interrupts(void)
{
    pthread_mutex_lock(&lock);
    waiting_threads--;
    for (size_t i = 0; i < INTERRUPTS && !waiting_threads; i++)
        sigaction(interrupts[i], &earlier_actions[i], NULL);
    pthread_mutex_unlock(&lock);
}

static void end_cancelled_shell(void *pid)
{
    kill(*(pid_t *)pid, SIGKILL);
    await_shell(*(pid_t *)pid);
    heed_interrupts();
}

static int await_shell_or_cancel(pid_t pid)
{
    int status;
    pthread_cleanup_push(end_cancelled_shell, &pid);
    status = await_shell(pid);
    pthread_cleanup_pop(false);
    return status;
}

static int run_shell(const char *command)
{
    sigset_t heeded = ignore_interrupts();
    sigset_t child_signal, earlier_mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &earlier_mask);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &earlier_mask);
    posix_spawnattr_setsigdefault(&attributes, &heeded);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int error = spawn_shell(&pid, command, NULL, &attributes);
    posix_spawnattr_destroy(&attributes);
    int status = error ? W_EXITCODE(127, 0) : await_shell_or_cancel(pid);
    heed_interrupts();
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
    if (error)
        errno = error;
    return status;
}

SHIM_EXPORT int system(const char *command)
{
    return command ? run_shell(command) : run_shell("exit 0") == 0;
}

/* Under the lock. The shell gets `given` as `standard`, and no pipe of an earlier one. */
static int spawn_piped(piped_shell *shell, const char *command, int given, int standard)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, given, standard);
    for (size_t i = 0; i < piped.count && !error; i++)
        if (piped.items[i].descriptor != standard)
            error = posix_spawn_file_actions_addclose(&actions, piped.items[i].descriptor);
    if (!error && !memsys_list_push(&piped, shell))
        error = ENOMEM;
    else if (!error &&
             (error = spawn_shell(&piped.items[piped.count - 1].pid, command, &actions, NULL)))
        piped.count--;
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

SHIM_EXPORT FILE *popen(const char *command, const char *mode)
{
    shim_current_route();
    bool reads = strchr(mode, 'r');
    if (mode[strspn(mode, "rwe")] || reads == (strchr(mode, 'w') != NULL)) {
        errno = EINVAL;
        return NULL;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    piped_shell shell = {.descriptor = ends[!reads]};
    shell.stream = fdopen(shell.descriptor, reads ? "r" : "w");
    pthread_mutex_lock(&lock);
    __atomic_store_n(&has_piped, true, __ATOMIC_RELAXED);
    int error = shell.stream ? spawn_piped(&shell, command, ends[reads],
                                           reads ? STDOUT_FILENO : STDIN_FILENO)
                             : ENOMEM;
    if (!error && !strchr(mode, 'e'))
        fcntl(shell.descriptor, F_SETFD, 0);
    close(ends[reads]);
    pthread_mutex_unlock(&lock);
    if (error && shell.stream)
        shim_next.fclose(shell.stream);
    else if (error)
        close(shell.descriptor);
    pthread_setcancelstate(cancel_state, NULL);
    if (error)
        errno = error;
    return error ? NULL : shell.stream;
}

/* Takes the stream off the list, and returns its shell, or 0. */
static __attribute__((noinline)) pid_t take_shell(FILE *stream)
{
    pid_t pid = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < piped.count && !pid; i++) {
        if (piped.items[i].stream == stream) {
            pid = piped.items[i].pid;
            /* The flush can take long, and meanwhile no other shell may inherit the pipe. */
            fcntl(piped.items[i].descriptor, F_SETFD, FD_CLOEXEC);
            piped.items[i] = piped.items[--piped.count];
        }
    }
    pthread_mutex_unlock(&lock);
    return pid;
}

static __attribute__((noinline)) int close_piped(FILE *stream, pid_t pid)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int closed = shim_next.fclose(stream);
    int status = await_shell(pid);
    pthread_setcancelstate(cancel_state, NULL);
    return status ? status : closed;
}

/* In glibc the two are one function, and programs rely on that. */
SHIM_EXPORT int fclose(FILE *stream)
{
    pid_t pid = __atomic_load_n(&has_piped, __ATOMIC_RELAXED) ? take_shell(stream) : 0;
    return pid ? close_piped(stream, pid) : SHIM_NEXT(fclose)(stream);
}

SHIM_EXPORT int pclose(FILE *stream)
{
    return fclose(stream);
}
