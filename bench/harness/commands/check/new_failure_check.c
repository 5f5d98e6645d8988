/* What `operator new` does when there is no memory. C cannot catch, so each call is made in a
 * child, where an exception ends in the terminate handler. */
#include "commands/check/check_runner.h"
#include "commands/probe.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's exit status. */
enum { GAVE_NULL = 64, GAVE_BLOCK, THREW, CALLED_HANDLER };

typedef void (*handler)(void);

static void end_thrown(void)
{
    _exit(THREW);
}

static void end_handled(void)
{
    _exit(CALLED_HANDLER);
}

static void install(const char *setter, handler function)
{
    void *runtime = dlopen(PROBE_CXX_RUNTIME, RTLD_NOW);
    handler (*set)(handler);
    void *address = runtime ? dlsym(runtime, setter) : NULL;
    memcpy(&set, &address, sizeof set);
    if (set)
        set(function);
}

static int status_of(probe_call call, bool with_handler)
{
    pid_t child = probe_fork();
    if (child == 0) {
        close(STDERR_FILENO);
        install("_ZSt13set_terminatePFvvE", end_thrown);
        install("_ZSt15set_new_handlerPFvvE", with_handler ? end_handled : NULL);
        _exit(probe_try(call) ? GAVE_BLOCK : GAVE_NULL);
    }
    int status = probe_wait(child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Returns whether it aborted where it should have thrown, as a library in C must. */
static bool expect_failure(probe_call call)
{
    int status = status_of(call, false);
    bool throws = !entry_takes(call.entry, 't');
    if (status == (throws ? THREW : GAVE_NULL) || (throws && status == -SIGABRT))
        return status == -SIGABRT;
    probe_broken(call, "%s",
                 status == GAVE_BLOCK  ? "it returned a block, of a size that no machine has"
                 : status == GAVE_NULL ? "it returned NULL, and must throw"
                 : status == THREW     ? "it threw, and must return NULL"
                                       : "it ended the process");
}

void check_new_failure(void)
{
    probe_require(ENTRY_NEW, ENTRY_LAST_MAKER, "operator new");
    const size_t impossible[] = {SIZE_MAX / 4 + 1, SIZE_MAX - 4095, SIZE_MAX};
    bool aborts = false, ignores_handler = false;
    for (probe_entry entry = ENTRY_NEW; entry <= ENTRY_LAST_MAKER; entry++) {
        if (!probe_has(entry))
            continue;
        for (size_t i = 0; i < LENGTH(impossible); i++)
            aborts |= expect_failure(call_for(entry, impossible[i], i == 1 ? 8192 : 64, 0));
        ignores_handler |= status_of(call_for(entry, impossible[0], 64, 0), true) != CALLED_HANDLER;
    }
    if (aborts)
        probe_differs("a failed new aborts, and does not throw");
    if (ignores_handler)
        probe_differs("a failed new does not call the new handler");
}
