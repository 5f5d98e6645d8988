#include "support/unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void run_threads(size_t count, void *(*function)(void *), void *argument)
{
    pthread_t threads[256];
    assert_in_range(count, 1, 256);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, function, argument), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
}

int run_forked(int (*function)(void))
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* cmocka's handlers would carry on with the next test in the child. */
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        alarm(240);
        _exit(function());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const memsys_backend *open_backend(const char *name_or_path)
{
    const memsys_backend *backend = NULL;
    if (memsys_backend_open(name_or_path, &backend) != MEMSYS_OK)
        fail_msg("%s", memsys_last_error());
    return backend;
}

memsys_stats read_stats(void)
{
    memsys_stats stats = {0};
    assert_int_equal(memsys_stats_read(&stats), MEMSYS_OK);
    return stats;
}
