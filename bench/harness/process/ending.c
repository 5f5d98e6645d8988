#include "process/ending.h"

#include "base/quantity.h"
#include "base/text.h"

#include <signal.h>
#include <sys/wait.h>

void ending_set(process_outcome *outcome, int wait_status)
{
    outcome->ending = WIFEXITED(wait_status) ? PROCESS_EXITED : PROCESS_SIGNALLED;
    outcome->code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status);
}

bool ending_is_clean(const process_outcome *outcome)
{
    return outcome->ending == PROCESS_EXITED && outcome->code == 0;
}

bool ending_is_crash(int signal_number)
{
    static const int faults[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < LENGTH(faults); i++)
        if (signal_number == faults[i])
            return true;
    return false;
}

static bool was_killed(const process_outcome *outcome)
{
    return outcome->ending == PROCESS_SIGNALLED && outcome->code == SIGKILL;
}

const char *ending_status(const process_outcome *outcome)
{
    bool starved = was_killed(outcome) || outcome->ending == PROCESS_TOO_LARGE ||
                   outcome->ending == PROCESS_NOT_STARTED;
    return starved                                ? "oom"
           : outcome->ending == PROCESS_TIMED_OUT ? "timeout"
           : outcome->ending == PROCESS_GARBLED   ? "corrupt"
                                                  : "crash";
}

/* A shell passes on the crash of its command as 128 and the signal's number. */
const char *ending_status_of_program(const process_outcome *outcome)
{
    return outcome->ending == PROCESS_EXITED && !ending_is_crash(outcome->code - 128)
               ? "failed"
               : ending_status(outcome);
}

const char *ending_describe(const process_outcome *outcome)
{
    const char *name = sigabbrev_np(outcome->code);
    switch (outcome->ending) {
    case PROCESS_RUNNING:
        return arena_format("running for %s", show_duration((double)outcome->wall_ns));
    case PROCESS_EXITED:
        return arena_format("exit status %d", outcome->code);
    case PROCESS_SIGNALLED:
        return arena_format("killed by SIG%s (%s)", name ? name : "", strsignal(outcome->code));
    case PROCESS_TIMED_OUT:
        return arena_format("no end after %s",
                            quantity_spell((double)outcome->timeout_ns, QUANTITY_DURATION));
    case PROCESS_TOO_LARGE:
        return arena_format("stopped for holding %s", show_bytes((double)outcome->peak_resident));
    case PROCESS_GARBLED:
        return "a stray write damaged the worker's report";
    case PROCESS_NOT_STARTED:
        return arena_format("could not be started: %s", strerror(outcome->code));
    default:
        return "interrupted";
    }
}

const char *ending_explain(const process_outcome *outcome)
{
    const char *said = outcome->errors + strspn(outcome->errors, " =\n");
    const char *more =
        outcome->ending == PROCESS_TIMED_OUT ? "; raise --timeout if the work is that long"
        : was_killed(outcome) ? ", which is how the kernel ends a process when memory runs out"
        : *said               ? arena_format(": %.300s", arena_copy(said, strcspn(said, "\n")))
                              : "";
    return text_printable(arena_format("%s%s", ending_describe(outcome), more));
}
