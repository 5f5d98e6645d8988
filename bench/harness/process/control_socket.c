/* A request is the struct itself. A reply is JSON, or else a line that says why there is none. */
#include "process/control_socket.h"

#include "base/json_table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WAITING = 8, SERVER_TIMEOUT_SECONDS = 1, CLIENT_TIMEOUT_SECONDS = 60 };

static struct sockaddr_un address_of(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static void set_timeout(int end, time_t seconds)
{
    setsockopt(end, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){seconds, 0}, sizeof(struct timeval));
    setsockopt(end, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){seconds, 0}, sizeof(struct timeval));
}

static bool is_same_user(int end)
{
    struct ucred peer;
    return getsockopt(end, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

int control_socket_listen(const char *name)
{
    struct sockaddr_un address = address_of(name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                         listen(listener, MOST_WAITING) == 0))
        return listener;
    close(listener);
    return -1;
}

/* exit() would go on to flush the copies of our streams' buffers, such as a trace's. */
static void leave_at_once(void)
{
    _exit(EXIT_TROUBLE);
}

static void serve_one(int end, control_prepare *prepare, control_answer *answer, void *context)
{
    control_request asked;
    set_timeout(end, SERVER_TIMEOUT_SECONDS);
    if (!is_same_user(end) || recv(end, &asked, sizeof asked, MSG_WAITALL) != sizeof asked)
        return;
    prepare(asked, context);
    pid_t copy = fork();
    if (copy == 0) {
        static char buffer[1 << 16];
        atexit(leave_at_once);
        dup2(end, STDERR_FILENO);
        FILE *reply = fdopen(end, "w");
        require_memory(reply);
        setvbuf(reply, buffer, _IOFBF, sizeof buffer);
        answer(asked, reply, context);
        _exit(fflush(reply) != 0);
    }
    if (copy < 0)
        dprintf(end, "harness: cannot start a process for the report: %s\n", strerror(errno));
    else
        waitpid(copy, NULL, 0);
}

void control_socket_serve(int listener, control_prepare *prepare, control_answer *answer,
                          void *context)
{
    for (int served = 0; listener >= 0 && served < MOST_WAITING; served++) {
        int end = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (end < 0)
            return;
        serve_one(end, prepare, answer, context);
        close(end);
    }
}

static bool await_json(FILE *stream, problem *error)
{
    char line[sizeof error->text];
    if (json_is_next(stream))
        return true;
    if (ferror(stream) || !fgets(line, sizeof line, stream))
        return problem_set(
            error,
            "its exec gave no answer in %d s; it may be stopped, have ended, or lack the memory",
            CLIENT_TIMEOUT_SECONDS);
    line[strcspn(line, "\n")] = '\0';
    const char *own_words = text_after(line, "harness: ");
    if (own_words)
        return problem_set(error, "its exec says: %s", text_printable(own_words));
    /* libdw fails an assertion where malloc fails. */
    return problem_set(error, "its exec crashed in making the report, and may lack the memory: %s",
                       text_printable(line));
}

FILE *control_socket_ask(const char *name, control_request asked, problem *error)
{
    struct sockaddr_un address = address_of(name);
    int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    FILE *stream = end < 0 ? NULL : fdopen(end, "r");
    if (!stream) {
        problem_set(error, "cannot make a socket: %s", strerror(errno));
        return NULL;
    }
    set_timeout(end, CLIENT_TIMEOUT_SECONDS);
    if (connect(end, (struct sockaddr *)&address, sizeof address) != 0)
        problem_set(error,
                    "its exec does not answer (%s); that must still run, as --wait makes it do "
                    "for a daemon, and in this network namespace",
                    strerror(errno));
    else if (!is_same_user(end))
        problem_set(error, "its exec is another user's; ask as that user");
    else if (send(end, &asked, sizeof asked, MSG_NOSIGNAL) != sizeof asked)
        problem_set(error, "its exec has just ended");
    else if (await_json(stream, error))
        return stream;
    fclose(stream);
    return NULL;
}
