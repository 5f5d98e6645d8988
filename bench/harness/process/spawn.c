#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* With room for so many more words, and for the NULL at the end. */
static char **copy_words(const void *words, size_t count, size_t room)
{
    char **copy = calloc(count + room + 1, sizeof *copy);
    require_memory(copy);
    return memcpy(copy, words, count * sizeof *copy);
}

/* A variable that is set keeps its place, so that a program sees the order that it would alone. */
static char **changed_environment(text_list changes)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **all = copy_words(environ, count, changes.count);
    for (size_t i = 0; i < changes.count; i++) {
        const char *change = changes.items[i];
        size_t length = strcspn(change, "=");
        bool is_pending = change[length] == '=';
        size_t kept = 0;
        for (size_t at = 0; at < count; at++) {
            if (strncmp(all[at], change, length) != 0 || all[at][length] != '=') {
                all[kept++] = all[at];
            } else if (is_pending) {
                all[kept++] = (char *)change;
                is_pending = false;
            }
        }
        if (is_pending)
            all[kept++] = (char *)change;
        count = kept;
    }
    all[count] = NULL;
    return all;
}

spawned_child spawn_start(const spawn_request *request)
{
    int report[2]; /* the exec closes it */
    if (pipe2(report, O_CLOEXEC) != 0)
        give_up("cannot make a pipe: %s; raise the limit (ulimit -n)", strerror(errno));
    char **arguments = copy_words(request->arguments.items, request->arguments.count, 0);
    char **environment = changed_environment(request->environment);
    pid_t parent = getpid();
    pid_t id = fork();
    if (id == 0) {
        if (!request->outlives_us)
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_TROUBLE);
        environ = environment;
        if (request->prepare(request->context))
            execvp(arguments[0], arguments);
        int cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? 126 : 127);
    }
    spawned_child child = {id, id < 0 ? errno : 0, report[0]};
    close(report[1]);
    free(arguments);
    free(environment);
    return child;
}

int spawn_failure(spawned_child child)
{
    int cause = 0;
    bool has_failed = read(child.exec_report, &cause, sizeof cause) > 0;
    close(child.exec_report);
    return has_failed ? cause : child.fork_failure;
}

bool spawn_redirect(int stream, const char *path)
{
    int file =
        path ? open(path, (stream == STDIN_FILENO ? O_RDONLY : O_WRONLY) | O_CLOEXEC) : stream;
    return file >= 0 && dup2(file, stream) >= 0;
}
