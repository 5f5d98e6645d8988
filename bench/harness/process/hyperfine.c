#include "process/hyperfine.h"

#include "base/quantity.h"
#include "base/system_file.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

bool hyperfine_require(problem *error)
{
    if (!system_file_find_program("hyperfine"))
        return problem_set(error,
                           "hyperfine is not on PATH; install it (Debian and Ubuntu: apt-get "
                           "install hyperfine)");
    /* One that is too old is found out now, and not after all the other work. */
    process_outcome outcome;
    hyperfine_timing timing;
    return hyperfine_time(
        &(process_request){text_split("/bin/true", ' '), .timeout_ns = 30 * SECOND}, &outcome,
        &timing, error);
}

static bool read_export(int file, process_outcome *outcome, hyperfine_timing *timing)
{
    json_t *export = json_loadfd(file, 0, NULL);
    double wall;
    double user;
    double system;
    int status;
    /* hyperfine 2 has a record for each run, where hyperfine 1 has the means of all. */
    bool whole =
        json_integer_value(json_object_get(export, "schema_version")) >= 2
            ? json_unpack(export, "{s:[{s:[{s:{s:F},s:{s:F},s:{s:F},s:i}]}]}", "results",
                          "measurements", "time_wall_clock", "value", &wall, "time_user", "value",
                          &user, "time_system", "value", &system, "exit_code", &status) == 0
            : json_unpack(export, "{s:[{s:F,s:F,s:F,s:[i]}]}", "results", "mean", &wall, "user",
                          &user, "system", &system, "exit_codes", &status) == 0;
    json_decref(export);
    if (!whole)
        return false;
    *timing = (hyperfine_timing){llround(wall * 1e9), llround(user * 1e9), llround(system * 1e9)};
    bool signalled = status > 128 && status < 128 + NSIG;
    ending_set(outcome, signalled ? W_EXITCODE(0, status - 128) : W_EXITCODE(status, 0));
    return true;
}

bool hyperfine_time(const process_request *request, process_outcome *outcome,
                    hyperfine_timing *timing, problem *error)
{
    int file = memfd_create("hyperfine", MFD_CLOEXEC);
    if (file < 0)
        return problem_set(error, "no file for hyperfine's figures: %s", strerror(errno));
    text_list words = {0};
    for (size_t i = 0; i < request->arguments.count; i++)
        text_list_add(&words, text_shell_word(request->arguments.items[i]));
    process_request timed = *request;
    timed.arguments = text_list_of(
        (const char *[]){"hyperfine", "--shell=none", "--runs=1", "--ignore-failure",
                         "--show-output", arena_format("--export-json=%s", process_path_of(file)),
                         "--", text_join(words, " "), NULL});
    *outcome = process_run(&timed);

    bool stopped = outcome->ending == PROCESS_TIMED_OUT || outcome->ending == PROCESS_INTERRUPTED;
    bool timed_well = ending_is_clean(outcome) && read_export(file, outcome, timing);
    close(file);
    char *own_warning = strstr(outcome->errors, "  Warning: Ignoring non-zero");
    if (own_warning)
        *own_warning = '\0';
    bool starved = outcome->ending == PROCESS_NOT_STARTED ||
                   strstr(outcome->errors, strerror(EAGAIN)) ||
                   strstr(outcome->errors, strerror(ENOMEM));
    return stopped || timed_well ||
           problem_set(
               error, "hyperfine gave no figures (%s); %s. %.500s", ending_describe(outcome),
               starved ? "raise the limits (ulimit -u, -v)" : "it must be version 1.13 or later",
               outcome->errors);
}
