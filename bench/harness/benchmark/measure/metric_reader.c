#include "benchmark/measure/metric_reader.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 64, LONGEST_SEARCH_SECONDS = 10 };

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

/* The parts of a match, in the output. */
typedef struct match {
    const char *start, *figure, *figure_end, *brackets_end, *end;
} match;

static bool find_last(const regex_t *pattern, const char *output, match *last)
{
    regoff_t length = (regoff_t)strlen(output);
    *last = (match){0};
    for (regoff_t from = 0; from < length;) {
        regmatch_t parts[3] = {{from, length}};
        if (regexec(pattern, output, LENGTH(parts), parts, REG_STARTEND) != 0)
            break;
        regoff_t brackets_end = parts[2].rm_eo > parts[1].rm_eo ? parts[2].rm_eo : parts[1].rm_eo;
        if (parts[1].rm_eo > parts[1].rm_so)
            *last =
                (match){output + parts[0].rm_so, output + parts[1].rm_so, output + parts[1].rm_eo,
                        output + brackets_end, output + parts[0].rm_eo};
        from = parts[0].rm_eo + (parts[0].rm_eo == parts[0].rm_so);
    }
    return last->figure;
}

typedef struct search {
    const regex_t *pattern;
    const char *output;
    match *last;
} search;

static void *run_search(void *context)
{
    search *wanted = context;
    return find_last(wanted->pattern, wanted->output, wanted->last) ? wanted : NULL;
}

/* regexec can take the square of a line's length, hours for a long one, and nothing interrupts it.
 * So it runs in a thread, which only the end of the process stops. */
static bool find_in_time(search wanted, const char *name)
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

static bool is_digit(char letter)
{
    return isdigit((unsigned char)letter);
}

/* Digits with a point and an exponent, and commas between groups of three. Returns their end. */
static const char *read_number(const char *start, const char *limit, double *value)
{
    char plain[LONGEST_NUMBER + 1] = {0};
    size_t length = 0;
    size_t lead = strspn(start, DIGITS);
    const char *at = start;
    if (lead > 0 && lead <= 3 && *start != '0' && start + lead < limit) {
        length = (size_t)((char *)mempcpy(plain, start, lead) - plain);
        for (at += lead; at + 4 <= limit && *at == ',' && strspn(at + 1, DIGITS) == 3 &&
                         length + 3 < LONGEST_NUMBER;
             at += 4)
            length = (size_t)((char *)mempcpy(plain + length, at + 1, 3) - plain);
    }
    size_t rest = strspn(at, DIGITS ".eE+-");
    rest = rest < (size_t)(limit - at) ? rest : (size_t)(limit - at);
    memcpy(plain + length, at, rest < LONGEST_NUMBER - length ? rest : LONGEST_NUMBER - length);
    char *end;
    *value = strtod(plain, &end);
    return at + (end - plain - (ptrdiff_t)length);
}

/* Whether the pattern has taken only a part of a number. A comma that the pattern spells out parts
 * two numbers. */
static bool is_part(const char *output, match found, const char *start, const char *end)
{
    bool follows_digit = start - output >= 2 && is_digit(start[-2]);
    bool cut_before =
        start > output && (is_digit(start[-1]) || (start == found.start && start[-1] == '-') ||
                           (follows_digit && start[-1] == '.') ||
                           (follows_digit && start[-1] == ',' && start == found.start));
    bool is_exponent = start - output >= 3 && start[-1] == '+' &&
                       tolower((unsigned char)start[-2]) == 'e' && is_digit(start[-3]);
    bool has_exponent =
        (*end == 'e' || *end == 'E') && is_digit(end[1 + (end[1] == '+' || end[1] == '-')]);
    bool is_separator = *end == ',' && end >= found.figure_end && end < found.end;
    return cut_before || is_exponent || is_digit(*end) || has_exponent ||
           ((*end == '.' || *end == ',') && is_digit(end[1]) && !is_separator);
}

/* As wrk and most others print them, KB, MB and GB are powers of 1024. */
static const struct {
    const char *spellings, *unit;
    double factor;
} units[] = {
    {"ns nsec nanoseconds", "ns", 1},
    {"us \u00b5s \u03bcs usec usecs microseconds", "ns", 1e3},
    {"ms msec msecs millis milliseconds", "ns", 1e6},
    {"s sec secs second seconds", "ns", 1e9},
    {"m min mins minute minutes", "ns", 60e9},
    {"h hour hours", "ns", 3600e9},
    {"B byte bytes Bytes", "B", 1},
    {"kB", "B", 1e3},
    {"KB KiB KBytes Kbytes", "B", 0x1p10},
    {"MB MiB MBytes Mbytes", "B", 0x1p20},
    {"GB GiB GBytes Gbytes", "B", 0x1p30},
    {"TB TiB", "B", 0x1p40},
    {"%", "%", 1},
};

static bool is_listed(const char *word, const char *spellings)
{
    return text_list_has(text_split(spellings, ' '), word);
}

/* The unit that values of this one are kept in, or NULL if it is not known. */
static const char *convert(const char *word, double *value)
{
    for (size_t i = 0; i < LENGTH(units); i++) {
        if (is_listed(word, units[i].spellings)) {
            *value *= units[i].factor;
            return units[i].unit;
        }
    }
    double factor = tolower((unsigned char)*word) == 'k' ? 1e3
                    : *word == 'M'                       ? 1e6
                    : *word == 'G'                       ? 1e9
                                                         : 1;
    const char *counted = word + (factor > 1);
    if (*counted && !is_listed(counted, "op ops req bit bits bps"))
        return NULL;
    *value *= factor;
    return counted;
}

/* The word after a number is its unit if it is a known one, touches the number, or is in brackets.
 * So a pattern that takes only the digits still tells 900us from 1.2ms. */
static void read_unit(const char *after, match found, metric *figure)
{
    const char *start = after + strspn(after, " \t");
    const char *word = arena_copy(start, strspn(start, METRIC_UNIT_LETTERS "\u00b5\u03bc"));
    const char *per = strchrnul(word, '/');
    bool is_claimed = start == after || start < found.brackets_end;
    const char *unit = is_claimed || start == after + 1
                           ? convert(arena_copy(word, (size_t)(per - word)), &figure->value)
                           : NULL;
    snprintf(figure->unit, sizeof figure->unit, "%s%s",
             unit         ? unit
             : is_claimed ? word
                          : "",
             unit ? per : "");
    figure->unit[strspn(figure->unit, METRIC_UNIT_LETTERS)] = '\0';
}

static bool read_one(const regex_t *pattern, const char *output, metric *figure, problem *error)
{
    match found;
    if (!find_in_time((search){pattern, output, &found}, figure->name))
        return problem_set(error, "matches nothing in the output");
    const char *start = found.figure;
    while (start < found.figure_end && isspace((unsigned char)*start))
        start++;
    const char *shown = text_printable(arena_copy(start, (size_t)(found.figure_end - start)));
    if (start == found.figure_end || !is_digit(start[*start == '.']))
        return problem_set(error, "is '%.60s', which is not a number of 0 or more", shown);
    const char *end = read_number(start, found.figure_end, &figure->value);
    if (end == start || is_part(output, found, start, end))
        return problem_set(error,
                           "is '%.60s', which is not all of a number like 1234.5 or 1,234.5; "
                           "correct the pattern, or the program's locale",
                           shown);
    read_unit(end, found, figure);
    return figure->value <= METRIC_LARGEST ||
           problem_set(error, "is '%.60s', which is above %g", shown, METRIC_LARGEST);
}

bool metric_reader_read(metric_reader *reader, const char *output, metric_list *found,
                        problem *error)
{
    *found = reader->wanted;
    for (size_t i = 0; i < found->count; i++) {
        metric *figure = &found->items[i];
        const char *usual = reader->wanted.items[i].unit;
        bool is_read = read_one(&reader->patterns[i], output, figure, error);
        if (is_read && reader->knows_units && !text_equal(figure->unit, usual))
            is_read = problem_set(error, "is in '%s', and was in '%s' before", figure->unit, usual);
        if (is_read && i == 0 && figure->value == 0)
            is_read = problem_set(error, "is 0, which cannot be ranked");
        if (!is_read)
            return problem_prefix(error, "the metric %s ", figure->name);
    }
    reader->wanted = *found;
    reader->knows_units = true;
    return true;
}

void metric_reader_drop_lines(const metric_reader *reader, char *output)
{
    char *kept = output;
    for (char *line; (line = strsep(&output, "\n"));) {
        bool has_metric = false;
        for (size_t i = 0; i < reader->wanted.count && !has_metric; i++)
            has_metric = regexec(&reader->patterns[i], line, 0, NULL, 0) == 0;
        if (has_metric)
            continue;
        size_t length = strlen(line);
        memmove(kept, line, length);
        kept += length;
        if (output)
            *kept++ = '\n';
    }
    *kept = '\0';
}
