#include "benchmark/measure/trial_options.h"

#include "process/hyperfine.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIELD(name) offsetof(trial_settings, name)
const option trial_options[] = {
    {"warm-up", "N", OPTION_COUNT, FIELD(warm_ups), "Untimed runs before the first round", "1",
     .lowest = 0, .highest = 100},
    {"input", "FILE", OPTION_FILE, FIELD(input),
     .help = "The program's standard input in every run (default: empty)"},
    {"load", "COMMAND", OPTION_TEXT, FIELD(load),
     .help = "The program is a server: start it for each run of this shell command"},
    {"ready", "COMMAND", OPTION_TEXT, FIELD(ready),
     .help = "Repeat this until it succeeds, before the load (default: wait until the server is "
             "idle)"},
    {"ready-timeout", "TIME", OPTION_DURATION, FIELD(ready_timeout_ns),
     "For the server to get ready", "30s", .lowest = 1e6, .highest = 24 * 3600e9},
    {"metric", "NAME:higher|lower:REGEX", OPTION_REPEATED, FIELD(metrics),
     .help = "Read the figure in the pattern's brackets from the load's output, or the program's; "
             "the first metric ranks"},
    {0},
};

static void check_input(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        give_up("--input: cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
        give_up("--input: every run must read '%s' from its start; give a regular file", path);
}

static void protect_shell_command(const char *name, const char *line)
{
    text_list words = text_shell_words(line ? line : "");
    if (line && words.count == 0)
        give_up("--%s needs a command", name);
    if (line)
        output_protect_command(words);
}

trial trial_from_options(const trial_settings *settings, text_list arguments)
{
    trial wanted = {
        .arguments = arguments,
        .input = settings->input,
        .server = {settings->load, settings->ready, settings->ready_timeout_ns,
                   .is_ranked_by_time = settings->metrics.count == 0},
        .metrics = arena_alloc(1, sizeof(metric_reader)),
        .warm_ups = settings->warm_ups,
    };
    problem error;
    if (settings->ready && !settings->load)
        give_up("--ready is for a server; give its --load too");
    if (!metric_reader_open(settings->metrics, wanted.metrics, &error) ||
        (!settings->load && !hyperfine_require(&error)))
        give_up("%s", error.text);
    if (settings->input)
        check_input(settings->input);
    output_protect(settings->input);
    output_protect_command(arguments);
    protect_shell_command("load", settings->load);
    protect_shell_command("ready", settings->ready);
    return wanted;
}
