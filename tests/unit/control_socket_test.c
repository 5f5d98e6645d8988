#include "support/unit.h"

#include "base/arena.h"
#include "process/control_socket.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

static void prepare_nothing(control_request asked, void *context)
{
    (void)asked;
    (void)context;
}

static void end_with(control_request asked, FILE *reply, void *last_words)
{
    (void)asked;
    (void)reply;
    dprintf(STDERR_FILENO, "%s\n", (const char *)last_words);
    _exit(1);
}

static const char *error_after(const char *last_words)
{
    const char *name = arena_format("memsys-test-%d", getpid());
    int listener = control_socket_listen(name);
    assert_true(listener >= 0);
    pid_t server = fork();
    if (server == 0) {
        poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1);
        control_socket_serve(listener, prepare_nothing, end_with, (void *)last_words);
        _exit(0);
    }
    problem error;
    assert_null(control_socket_ask(name, (control_request){0}, &error));
    waitpid(server, NULL, 0);
    close(listener);
    return arena_format("%s", error.text);
}

TEST(a_crash_in_a_library_is_told_from_giving_up)
{
    assert_string_equal(error_after("harness: out of memory"), "its exec says: out of memory");
    assert_string_equal(
        error_after("Assertion failed."),
        "its exec crashed in making the report, and may lack the memory: Assertion failed.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_in_a_library_is_told_from_giving_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
