#include "benchmark/measure/metric_reader.h"

#include "benchmark/measure/printed_figure.h"

#include <pthread.h>
#include <time.h>

enum { LONGEST_SEARCH_SECONDS = 10 };

static bool compile(const char *pattern, regex_t *compiled, problem *error)
{
    if (strlen(pattern) > METRIC_LONGEST_PATTERN)
        return problem_set(error, "its pattern is longer than %d bytes", METRIC_LONGEST_PATTERN);
    if (strstr(pattern, "\\d"))
        return problem_set(error, "patterns are those of grep -E, with 0-9 in place of \\d");
    int failure = regcomp(compiled, pattern, REG_EXTENDED | REG_NEWLINE);
    if (failure) {
        regerror(failure, compiled, error->text, sizeof error->text);
        return problem_prefix(error, "its pattern is not one for grep -E: ");
    }
    if (compiled->re_nsub > 0)
        return true;
    regfree(compiled);
    return problem_set(error, "put the figure in brackets, as in 'Requests/sec: +([0-9.]+)'");
}

static bool add(const char *spec, metric_reader *reader, problem *error)
{
    metric_list *wanted = &reader->wanted;
    if (wanted->count == METRICS_MOST)
        return problem_set(error, "a run takes at most %d metrics", METRICS_MOST);
    metric *next = &wanted->items[wanted->count];
    const char *pattern = metrics_parse_heading(spec, next);
    if (!pattern)
        return problem_set(error,
                           "it must be NAME:higher:REGEX or NAME:lower:REGEX, with a name of 1 to "
                           "%d letters, digits and _.-/%%",
                           METRIC_LONGEST_NAME);
    for (const metric *other = wanted->items; other < next; other++)
        if (text_equal(other->name, next->name))
            return problem_set(error, "another has the name %s", next->name);
    if (!compile(pattern, &reader->patterns[wanted->count], error))
        return false;
    wanted->count++;
    return true;
}

bool metric_reader_open(text_list specs, metric_reader *reader, problem *error)
{
    *reader = (metric_reader){0};
    for (size_t i = 0; i < specs.count; i++) {
        if (!add(specs.items[i], reader, error)) {
            metric_reader_close(reader);
            return problem_prefix(error, "--metric='%.200s': ", specs.items[i]);
        }
    }
    return true;
}

void metric_reader_close(metric_reader *reader)
{
    while (reader->wanted.count)
        regfree(&reader->patterns[--reader->wanted.count]);
}

static bool find_last(const regex_t *pattern, const char *output, figure_match *last)
{
    regoff_t length = (regoff_t)strlen(output);
    *last = (figure_match){0};
    for (regoff_t from = 0; from < length;) {
        regmatch_t parts[3] = {{from, length}};
        if (regexec(pattern, output, LENGTH(parts), parts, REG_STARTEND) != 0)
            break;
        regoff_t brackets_end = parts[2].rm_eo > parts[1].rm_eo ? parts[2].rm_eo : parts[1].rm_eo;
        if (parts[1].rm_eo > parts[1].rm_so)
            *last = (figure_match){output + parts[0].rm_so, output + parts[1].rm_so,
                                   output + parts[1].rm_eo, output + brackets_end,
                                   output + parts[0].rm_eo};
        from = parts[0].rm_eo + (parts[0].rm_eo == parts[0].rm_so);
    }
    return last->figure;
}

typedef struct pattern_search {
    const regex_t *pattern;
    const char *output;
    figure_match *last;
} pattern_search;

static void *run_search(void *context)
{
    pattern_search *wanted = context;
    return find_last(wanted->pattern, wanted->output, wanted->last) ? wanted : NULL;
}

/* regexec can take the square of a line's length, hours for a long one, and nothing interrupts it.
 * So it runs in a thread, which only the end of the process stops. */
static bool find_in_time(pattern_search wanted, const char *name)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_search, &wanted);
    if (failure)
        give_up("cannot start a thread: %s; raise the limits (ulimit -u, -v)", strerror(failure));
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_SEARCH_SECONDS;
    void *found;
    if (pthread_timedjoin_np(thread, &found, &deadline) != 0)
        give_up("the pattern of the metric %s took over %d s on this output; begin it with ^ or a "
                "fixed word",
                name, LONGEST_SEARCH_SECONDS);
    return found;
}

static bool read_one(const metric_reader *reader, size_t nth, const char *output, metric *figure,
                     const char **word, problem *error)
{
    figure_match found;
    if (!find_in_time((pattern_search){&reader->patterns[nth], output, &found}, figure->name))
        return problem_set(error, "matches nothing in the output");
    if (!printed_figure_read(output, found, figure, word, error))
        return false;
    const char *usual = reader->words[nth];
    if (usual && !text_equal(*word, usual))
        return problem_set(error, "is in '%s', and was in '%s' before", *word, usual);
    return nth > 0 || figure->value > 0 || problem_set(error, "is 0, which cannot be ranked");
}

bool metric_reader_read(metric_reader *reader, const char *output, metric_list *found,
                        problem *error)
{
    const char *words[METRICS_MOST] = {0};
    *found = reader->wanted;
    for (size_t i = 0; i < found->count; i++)
        if (!read_one(reader, i, output, &found->items[i], &words[i], error))
            return problem_prefix(error, "the metric %s ", found->items[i].name);
    memcpy(reader->words, words, sizeof words);
    return true;
}

bool metric_reader_matches(const metric_reader *reader, char *line, size_t length)
{
    char after = line[length];
    line[length] = '\0'; /* the sanitizers' regexec reads on to a zero byte */
    bool matches = false;
    for (size_t i = 0; i < reader->wanted.count && !matches; i++) {
        regmatch_t whole = {0, (regoff_t)length};
        matches = regexec(&reader->patterns[i], line, 0, &whole, REG_STARTEND) == 0;
    }
    line[length] = after;
    return matches;
}
