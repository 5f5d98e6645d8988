#include "benchmark/measure/load_report.h"

#include "base/text.h"

#include <regex.h>

#define FAILURES                                                                                   \
    "(failed([ _-]?(requests?|transactions))?|failures|errors|timeouts|"                           \
    "(fail|failed|failure|error)[ _-]?(count|rate))"

/* Each is the start of a line. redis-benchmark's errors follow its line of progress. */
static const char *const failures[] = {
    /* ab, pgbench, and a user's own load: `"errors": 3`, `3 errors,` and `, errors 3` */
    "(.*[^a-z])?" FAILURES "[\"']?[ .]*[:=][ \t\"']*[0.]*[1-9]",
    "(.*[ \t\r(])?[1-9][0-9,]* (requests? )?(" FAILURES "|error|failure)( *([,;.|)\r]|$)| in )",
    "(.*[,;|])? *" FAILURES "[ \t]+[1-9][0-9]* *([,;|\r]|$)",
    /* wrk */
    " *Socket errors: connect .*[1-9]",
    " *Non-2xx or 3xx responses: +[1-9]",
    " *0 requests in ",
    "unable to connect to [^ ]+:",
    /* ab */
    "Non-2xx responses: +[1-9]",
    "apr_(socket_[a-z]+|pollset_poll|poll)(\\(\\))?: .* \\([0-9]+\\)",
    /* pgbench */
    "pgbench: (error|fatal): ",
    /* redis-benchmark */
    "(.*[\r)])?(Error from server|Error writing to the server|Could not connect to Redis at )",
    "(.*[\r)])?Error: (Connection reset by peer|Server closed the connection|Connection refused)",
};

static const struct {
    const char *line, *metric;
} fixed_times[] = {
    {"Running [0-9]+[a-z]+ test @ ", "rps:higher:Requests/sec: +([0-9.]+)"}, /* wrk */
    {"duration: [0-9]+ s$", "tps:higher:tps = ([0-9.]+)"},                   /* pgbench -T */
};

/* What the line shows on a terminal, which is what follows its last carriage return. */
static const char *find_line(const char *start_of_line, const char *output)
{
    regex_t pattern;
    regmatch_t found;
    if (regcomp(&pattern, arena_format("^(%s)", start_of_line),
                REG_EXTENDED | REG_NEWLINE | REG_ICASE) != 0)
        give_up("no memory to read the load's output; raise the limit (ulimit -v)");
    bool is_found = regexec(&pattern, output, 1, &found, 0) == 0;
    regfree(&pattern);
    if (!is_found)
        return NULL;
    const char *start = output + found.rm_eo - 1;
    while (start > output + found.rm_so && start[-1] != '\r')
        start--;
    start += strspn(start, " ");
    return text_printable(arena_format("%.200s", arena_copy(start, strcspn(start, "\r\n"))));
}

const char *load_report_failure(const char *output)
{
    return find_line(text_join((text_list){(const char **)failures, LENGTH(failures)}, "|"),
                     output);
}

const char *load_report_needed_metric(const char *output)
{
    for (size_t i = 0; i < LENGTH(fixed_times); i++)
        if (find_line(fixed_times[i].line, output))
            return fixed_times[i].metric;
    return NULL;
}
