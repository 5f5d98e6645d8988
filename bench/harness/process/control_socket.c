/* A request is the struct itself. A reply is REPORT or REFUSAL, the text, and a zero byte. */
#include "process/control_socket.h"

#include "base/text.h"
#include "base/text_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { REPORT = '+', REFUSAL = '-' };
enum { MOST_WAITING = 8, SERVERS_PATIENCE_SECONDS = 1, ASKERS_PATIENCE_SECONDS = 60 };

static struct sockaddr_un address_of(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static void set_patience(int end, time_t seconds)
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

static void serve_one(int end, control_answer *answer, void *context)
{
    control_request asked;
    set_patience(end, SERVERS_PATIENCE_SECONDS);
    if (!is_same_user(end) || recv(end, &asked, sizeof asked, MSG_WAITALL) != sizeof asked ||
        asked.form >= CONTROL_FORMS)
        return;
    memsys_bytes text = {0};
    FILE *reply = text_stream_open(&text);
    problem error;
    bool has_report = reply && fputc(REPORT, reply) != EOF && answer(asked, reply, &error, context);
    if (!text_stream_close(reply))
        has_report = problem_set(&error, CONTROL_NO_MEMORY);
    const char *sent = has_report ? text.items : arena_format("%c%s", REFUSAL, error.text);
    send(end, sent, strlen(sent) + 1, MSG_NOSIGNAL);
    memsys_list_free(&text);
}

void control_socket_serve(int listener, control_answer *answer, void *context)
{
    for (int served = 0; listener >= 0 && served < MOST_WAITING; served++) {
        int end = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (end < 0)
            return;
        serve_one(end, answer, context);
        close(end);
    }
}

static const char *receive(FILE *stream, problem *error)
{
    char *text = NULL;
    errno = 0;
    ssize_t length = getdelim(&text, &(size_t){0}, '\0', stream);
    const char *report = NULL;
    if (length < 0 && errno == ENOMEM)
        problem_set(error, "no memory for the report; raise the limit (ulimit -v), or lower --top");
    else if (length < 2 || text[length - 1])
        problem_set(error,
                    "its exec gave no whole answer in %d s; it may be stopped, or have ended",
                    ASKERS_PATIENCE_SECONDS);
    else if (text[0] == REPORT)
        report = arena_copy(text + 1, (size_t)length - 2);
    else
        problem_set(error, "%s", text_printable(text + 1));
    free(text);
    return report;
}

const char *control_socket_ask(const char *name, control_request asked, problem *error)
{
    struct sockaddr_un address = address_of(name);
    int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    FILE *stream = end < 0 ? NULL : fdopen(end, "r");
    if (!stream) {
        problem_set(error, "cannot make a socket: %s", strerror(errno));
        return NULL;
    }
    set_patience(end, ASKERS_PATIENCE_SECONDS);
    const char *report = NULL;
    if (connect(end, (struct sockaddr *)&address, sizeof address) != 0)
        problem_set(error,
                    "its exec does not answer (%s); that must still run, as --wait makes it do "
                    "for a daemon, and in this network namespace",
                    strerror(errno));
    else if (!is_same_user(end))
        problem_set(error, "its exec is another user's; ask as that user");
    else if (send(end, &asked, sizeof asked, MSG_NOSIGNAL) != sizeof asked)
        problem_set(error, "its exec has just ended");
    else
        report = receive(stream, error);
    fclose(stream);
    return report;
}
