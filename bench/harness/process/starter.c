#include "process/starter.h"

#include "base/command.h"
#include "process/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its words are the input, the changes to the environment, and the arguments. */
typedef struct errand {
    size_t changes;
    bool has_ended;
    int start_failure, status;
    int64_t peak_rss_bytes;
} errand;

static const channel_layout layout = {
    "time-worker", 1, sizeof(errand), {CHANNEL_AT_MOST(errand, has_ended, 1)}};

program_run starter_run(const process_request *program, const char *input, bool timed)
{
    text_list words = {0};
    text_list_add(&words, input ? input : "/dev/null");
    for (size_t i = 0; i < program->environment.count; i++)
        text_list_add(&words, program->environment.items[i]);
    for (size_t i = 0; i < program->arguments.count; i++)
        text_list_add(&words, program->arguments.items[i]);
    errand message = {.changes = program->environment.count};
    process_request starter = *program;
    starter.environment = text_split("LD_PRELOAD", ',');
    channel open = channel_open(&layout, NULL, &message, words, &starter);
    program_run run = {0};
    problem error;
    if (!timed)
        run.outcome = process_run(&starter);
    else if (!hyperfine_time(&starter, &run.outcome, &run.timing, &error))
        give_up("%s", error.text);
    channel_close(&open, &run.outcome, &message);
    if (run.outcome.ending != PROCESS_EXITED || !message.has_ended)
        return run;
    ending_set(&run.outcome, message.status);
    if (message.start_failure) {
        run.outcome.ending = PROCESS_NOT_STARTED;
        run.outcome.code = message.start_failure;
    }
    run.peak_rss_bytes = message.peak_rss_bytes;
    return run;
}

void starter_require_resources(const program_run *run, const char *program)
{
    if (run->outcome.ending == PROCESS_NOT_STARTED &&
        (run->outcome.code == EAGAIN || run->outcome.code == ENOMEM))
        give_up("'%s' %s; raise the limits (ulimit -u, -v)", program,
                ending_describe(&run->outcome));
}

/* Returns only if it fails. */
static void become_program(text_list words, size_t changes)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int input = open(words.items[0], O_RDONLY | O_CLOEXEC);
    if (input >= 0 && dup2(input, STDIN_FILENO) >= 0)
        process_become(&(process_request){
            .environment = {words.items + 1, changes},
            .arguments = {words.items + 1 + changes, words.count - 1 - changes}});
}

/* A child's peak starts at what it holds at its exec. After a fork that is the few pages which this
 * fresh process has written to, less than any program needs. After a vfork it would be all of ours.
 */
static int run_starter(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    errand *shared = channel_attach(&layout, operands, &words);
    pid_t child = fork();
    if (child == 0)
        become_program(words, shared->changes);
    struct rusage usage = {0};
    if (child <= 0 || wait4(child, &shared->status, 0, &usage) < 0)
        shared->start_failure = errno;
    shared->peak_rss_bytes = usage.ru_maxrss * 1024;
    shared->has_ended = true;
    _exit(EXIT_WELL);
}

const command time_worker_command = {
    .name = "time-worker", .operands = "CHANNEL", .run = run_starter};
