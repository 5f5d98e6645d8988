#include "process/starter.h"

#include "base/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than Linux takes for arguments and environment together. Unused pages cost nothing. */
enum { WORD_BYTES = 8 << 20 };

typedef struct errand {
    size_t changes, arguments;
    bool has_ended;
    int start_failure, status;
    int64_t peak_rss_bytes;
    char words[WORD_BYTES]; /* the input, the changes to the environment, and the arguments */
} errand;

static char *put_words(const errand *shared, char *at, text_list words)
{
    for (size_t i = 0; i < words.count; i++) {
        if (strlen(words.items[i]) >= (size_t)(shared->words + WORD_BYTES - at))
            give_up("the program's arguments are longer than %d bytes", WORD_BYTES);
        at = stpcpy(at, words.items[i]) + 1;
    }
    return at;
}

static void read_ending(const errand *shared, program_run *run)
{
    process_outcome *outcome = &run->outcome;
    outcome->ending = shared->start_failure       ? PROCESS_NOT_STARTED
                      : WIFEXITED(shared->status) ? PROCESS_EXITED
                                                  : PROCESS_SIGNALLED;
    outcome->code = shared->start_failure       ? shared->start_failure
                    : WIFEXITED(shared->status) ? WEXITSTATUS(shared->status)
                                                : WTERMSIG(shared->status);
    run->peak_rss_bytes = shared->peak_rss_bytes;
}

program_run starter_run(const process_request *program, const char *input, bool timed)
{
    static errand *shared;
    static int descriptor;
    if (!shared)
        shared = process_shared_create(sizeof *shared, &descriptor);
    memset(shared, 0, offsetof(errand, words));
    shared->changes = program->environment.count;
    shared->arguments = program->arguments.count;
    const char *input_file = input ? input : "/dev/null";
    char *at = put_words(shared, shared->words, (text_list){&input_file, 1});
    put_words(shared, put_words(shared, at, program->environment), program->arguments);

    process_request starter = *program;
    starter.arguments = text_list_of(
        (const char *[]){process_self(), "time-worker", arena_format("%d", descriptor), NULL});
    starter.environment = text_split("LD_PRELOAD", ',');
    program_run run = {0};
    problem error;
    if (!timed)
        process_run(&starter, &run.outcome);
    else if (!hyperfine_time(&starter, &run.outcome, &run.timing, &error))
        give_up("%s", error.text);
    if (run.outcome.ending == PROCESS_EXITED && shared->has_ended)
        read_ending(shared, &run);
    return run;
}

void starter_require_resources(const program_run *run, const char *program)
{
    if (run->outcome.ending == PROCESS_NOT_STARTED &&
        (run->outcome.code == EAGAIN || run->outcome.code == ENOMEM))
        give_up("'%s' %s; raise the limits (ulimit -u, -v)", program,
                process_describe(&run->outcome));
}

static char *next_word(char *word)
{
    return word + strlen(word) + 1;
}

/* Returns only if it fails. */
static void become_program(errand *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char *word = shared->words;
    int input = open(word, O_RDONLY | O_CLOEXEC);
    if (input < 0 || dup2(input, STDIN_FILENO) < 0)
        return;
    for (size_t i = 0; i < shared->changes; i++) {
        word = next_word(word);
        strchr(word, '=') ? putenv(word) : unsetenv(word);
    }
    char **arguments = arena_alloc(shared->arguments + 1, sizeof *arguments);
    for (size_t i = 0; i < shared->arguments; i++)
        arguments[i] = word = next_word(word);
    execvp(arguments[0], arguments);
}

/* A child's peak starts at what it holds at its exec. After a fork that is the few pages which this
 * fresh process has written to, less than any program needs. After a vfork it would be all of ours.
 */
static int run_starter(const void *settings, text_list operands)
{
    (void)settings;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    errand *shared = process_shared_open(operands.count ? operands.items[0] : NULL, sizeof *shared);
    close((int)strtol(operands.items[0], NULL, 10));
    pid_t child = fork();
    if (child == 0)
        become_program(shared);
    struct rusage usage = {0};
    if (child <= 0 || wait4(child, &shared->status, 0, &usage) < 0)
        shared->start_failure = errno;
    shared->peak_rss_bytes = usage.ru_maxrss * 1024;
    shared->has_ended = true;
    _exit(EXIT_WELL);
}

const command time_worker_command = {
    .name = "time-worker", .operands = "DESCRIPTOR", .run = run_starter};
