/* The `snapshot` command: a report on a process that is running already. */
#include "base/command.h"
#include "base/system_file.h"
#include "outcome/outcome.h"
#include "program/run/snapshot_run.h"

#include <limits.h>

#define YEAR (SECOND * 3600 * 24 * 365)
#define AT(field) offsetof(snapshot_settings, field)
static const option options[] = {
    {"watch", "INTERVAL", OPTION_DURATION, AT(watch_ns),
     "Report and replace the files at each interval, and fail if memory keeps growing",
     .lowest = 10 * MILLISECOND, .highest = YEAR},
    {"duration", "TIME", OPTION_DURATION, AT(duration_ns),
     "Watch for this long, by default every second, and not until Ctrl-C", .lowest = MILLISECOND,
     .highest = YEAR},
    {"lost", NULL, OPTION_FLAG, AT(lost),
     .help = "Stop a program of exec for a scan, after any watch, and fail if it has lost blocks"},
    {"json", "FILE", OPTION_FILE, AT(json), .help = "Write the report there, as JSON"},
    OUTCOME_JUNIT_OPTION(snapshot_settings),
    {"html", "FILE", OPTION_FILE, AT(html),
     .help = "Write the report there, as one self-contained page"},
    {"top", "N", OPTION_COUNT, AT(top), "How many stacks, sites or processes to print; 0 is all",
     "10", .lowest = 0, .highest = 1e6},
    {0}};
#undef AT

static bool judges(const void *given)
{
    const snapshot_settings *settings = given;
    return settings->lost || settings->watch_ns || settings->duration_ns;
}

static int run(const void *given, text_list operands)
{
    snapshot_settings settings = *(const snapshot_settings *)given;
    double id;
    problem error;
    if (operands.count != 1)
        give_up("snapshot needs the id of one process, as in: %s snapshot 4242",
                command_program_name());
    if (!quantity_parse(operands.items[0], QUANTITY_COUNT, 1, INT_MAX, &id, &error))
        give_up("the process id: %s", error.text);
    if (settings.duration_ns && !settings.watch_ns)
        settings.watch_ns = SECOND;
    if (settings.junit && !judges(&settings))
        give_up("--junit is for the verdict of --watch or --lost; add one");
    /* The id of a thread, as top -H shows it, stands for its process. */
    int64_t process = system_file_number(arena_format("/proc/%.0f/status", id), "Tgid:");
    return snapshot_run(&settings, process > 0 ? (pid_t)process : (pid_t)id);
}

const command snapshot_command = {
    .name = "snapshot",
    .summary = "Report on the memory of any running process, or watch it for growth",
    .operands = "PID",
    .description =
        "The kernel's files give the resident bytes of a process and its descendants, by part. "
        "Nothing is put into them, and they get no signal. If PID is an exec of the same user, or "
        "runs under one, the report is that exec's, with its counters and any stacks. With --watch "
        "the exit status is 1 if memory keeps growing, and 2 if the process ends, or too little "
        "was seen to tell.",
    .example = "snapshot --watch=1s --duration=1m --html=now.html 4242",
    .options = options,
    .settings_size = sizeof(snapshot_settings),
    .run = run,
    .judges = judges,
};
