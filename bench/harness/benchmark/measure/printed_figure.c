#include "benchmark/measure/printed_figure.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define UNIT_LETTERS METRIC_UNIT_LETTERS "\u00b5\u03bc"
#define MINUTE_NS 60e9

enum { LONGEST_NUMBER = 64 };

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

/* The length of a mark between groups of digits, other than a comma, that starts here; or 0. */
static size_t group_mark_at(const char *at)
{
    static const char *const marks[] = {"'", "_", "\u2019", "\u00a0", "\u2009", "\u202f"};
    for (size_t i = 0; i < LENGTH(marks); i++)
        if (text_after(at, marks[i]) && strspn(at + strlen(marks[i]), DIGITS) == 3)
            return strlen(marks[i]);
    return 0;
}

static bool is_one_group(const char *output, figure_match found, const char *start, const char *end)
{
    for (size_t back = 1; start == found.start && back <= 3 && start - back > output; back++)
        if (group_mark_at(start - back) == back && is_digit(*(start - back - 1)))
            return true;
    /* Outside the brackets, a space parts the columns of a table. */
    return group_mark_at(end) ||
           (*end == ' ' && end + 4 <= found.figure_end && strspn(end + 1, DIGITS) == 3);
}

/* Whether a minus or a point that opens the number stands before it, as in "-5" and ".5". After a
 * word, or in a row of its like, such a mark only leads up to the number. */
static bool follows_opening_mark(const char *output, const char *start)
{
    static const char minus[] = "\u2212";
    size_t before = (size_t)(start - output);
    if (before >= strlen(minus) && text_after(start - strlen(minus), minus))
        return true;
    if (before == 0 || (start[-1] != '-' && start[-1] != '.'))
        return false;
    return before == 1 || (!isalnum((unsigned char)start[-2]) && start[-2] != start[-1]);
}

/* Whether the pattern has taken only a part of a number. A comma that the pattern spells out parts
 * two numbers. */
static bool is_part(const char *output, figure_match found, const char *start, const char *end)
{
    bool follows_digit = start - output >= 2 && is_digit(start[-2]);
    bool cut_before =
        start > output && (is_digit(start[-1]) || (start == found.start && start[-1] == '-') ||
                           (follows_digit && start[-1] == '.') ||
                           (follows_digit && start[-1] == ',' && start == found.start));
    bool is_exponent = start - output >= 3 && (start[-1] == '+' || start[-1] == '-') &&
                       tolower((unsigned char)start[-2]) == 'e' && is_digit(start[-3]);
    bool has_exponent =
        (*end == 'e' || *end == 'E') && is_digit(end[1 + (end[1] == '+' || end[1] == '-')]);
    bool is_separator = *end == ',' && end >= found.figure_end && end < found.end;
    bool is_hexadecimal =
        end == start + 1 && text_after(start, "0x") && isxdigit((unsigned char)end[1]);
    return is_hexadecimal || is_one_group(output, found, start, end) || cut_before || is_exponent ||
           follows_opening_mark(output, start) || is_digit(*end) || has_exponent ||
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
    {"h hr hrs hour hours", "ns", 3600e9},
    {"d day days", "ns", 86400e9},
    {"thousand", "", 1e3},
    {"million", "", 1e6},
    {"billion", "", 1e9},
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

static const char *word_at(const char *start)
{
    return arena_copy(start, strspn(start, UNIT_LETTERS));
}

/* The word after a number is its unit if it is a known one, touches the number, or is in brackets.
 * So a pattern that takes only the digits still tells 900us from 1.2ms. Returns what must stay the
 * same from run to run. */
static const char *read_unit(const char *after, figure_match found, metric *figure)
{
    const char *start = after + strspn(after, " \t");
    const char *word = word_at(start);
    const char *per = strchrnul(word, '/');
    const char *known = convert(arena_copy(word, (size_t)(per - word)), &figure->value);
    bool is_claimed = start == after || start < found.brackets_end;
    snprintf(figure->unit, sizeof figure->unit, "%s%s",
             known        ? known
             : is_claimed ? word
                          : "",
             known ? per : "");
    figure->unit[strspn(figure->unit, METRIC_UNIT_LETTERS)] = '\0';
    if (known || is_claimed)
        return arena_format("%s", figure->unit);
    /* "1 error" and "2 errors" count the same thing. */
    return arena_copy(word, strlen(word) - (per > word && !*per && per[-1] == 's'));
}

/* A number with a unit of time, such as the "30.5s" of "1m30.5s". */
typedef struct time_part {
    const char *start, *end; /* NULL if there is none */
    double count, unit_ns;
} time_part;

static time_part read_time_part(const char *start)
{
    time_part part = {start, .unit_ns = 1};
    if (!is_digit(*start))
        return (time_part){0};
    const char *after = read_number(start, start + strspn(start, DIGITS "."), &part.count);
    after += *after == ' ';
    const char *word = word_at(after);
    const char *unit = convert(word, &part.unit_ns);
    part.end = after + strlen(word);
    return unit && text_equal(unit, "ns") ? part : (time_part){0};
}

/* What may be the rest of the same duration: a smaller unit, which fills less than one of this. */
static time_part next_time_part(time_part last)
{
    static const char *const gaps[] = {"", " ", ", ", " and ", ", and "};
    for (size_t i = 0; last.start && last.count == floor(last.count) && i < LENGTH(gaps); i++) {
        const char *start = text_after(last.end, gaps[i]);
        time_part next = start ? read_time_part(start) : (time_part){0};
        if (next.start && next.unit_ns < last.unit_ns &&
            (start == last.end || next.count * next.unit_ns <= last.unit_ns))
            return next;
    }
    return (time_part){0};
}

/* "12ms 300us" is one duration in brackets, and two columns if the pattern spells out the gap.
 * Returns false if it does neither. */
static bool add_later_parts(const char *start, figure_match found, double *sum_ns)
{
    time_part last = read_time_part(start);
    bool is_long = last.unit_ns >= MINUTE_NS;
    for (time_part next; (next = next_time_part(last)).start; last = next) {
        if (!is_long && next.start != last.end && next.start >= found.figure_end)
            return found.end > last.end;
        *sum_ns += next.count * next.unit_ns;
    }
    return true;
}

/* "1:30.5" and "1:02:03", as GNU time prints them. Returns the end, or NULL if it is no clock. */
static const char *read_clock(const char *start, double *ns)
{
    const char *at = start + strspn(start, DIGITS);
    double seconds = strtod(arena_copy(start, (size_t)(at - start)), NULL);
    int colons = 0;
    for (; at > start && *at == ':' && strspn(at + 1, DIGITS) == 2 && at[1] < '6'; colons++) {
        double part;
        at = read_number(at + 1, at + 1 + strspn(at + 1, DIGITS "."), &part);
        seconds = seconds * 60 + part;
    }
    *ns = seconds * 1e9;
    return colons == 1 || colons == 2 ? at : NULL;
}

/* Whether the figure is the end of a duration whose earlier parts are not 0. */
static bool is_later_part(const char *output, figure_match found, const char *start)
{
    enum { LONGEST_DURATION = 48 };
    for (const char *from = start - output > LONGEST_DURATION ? start - LONGEST_DURATION : output;
         from < start; from++) {
        if (!is_digit(*from) ||
            (from > output && (isalnum((unsigned char)from[-1]) || from[-1] == '.')))
            continue;
        double ns;
        const char *clock_end = read_clock(from, &ns);
        if (clock_end && clock_end > start && from + strspn(from, "0:") < start)
            return true;
        bool has_time = false;
        for (time_part part = read_time_part(from); part.start && part.start < start;) {
            has_time |= part.count > 0;
            time_part next = next_time_part(part);
            bool is_spelt_gap = found.start < start && part.end < start;
            if (next.start == start && has_time && !is_spelt_gap)
                return true;
            part = next;
        }
    }
    return false;
}

bool printed_figure_read(const char *output, figure_match found, metric *figure, const char **word,
                         problem *error)
{
    const char *start = found.figure;
    while (start < found.figure_end && isspace((unsigned char)*start))
        start++;
    const char *shown = text_printable(arena_copy(start, (size_t)(found.figure_end - start)));
    if (start == found.figure_end || !is_digit(start[*start == '.']))
        return problem_set(error, "is '%.60s', which is not a number of 0 or more", shown);
    double clock_ns;
    const char *clock_end = read_clock(start, &clock_ns);
    const char *end = read_number(start, found.figure_end, &figure->value);
    if (end == start || is_part(output, found, start, end))
        return problem_set(error,
                           "is '%.60s', which is not all of a number like 1234.5 or 1,234.5; "
                           "correct the pattern, or the program's locale",
                           shown);
    bool is_whole = !is_later_part(output, found, start);
    /* A colon that the pattern spells out after its brackets parts two numbers. */
    if (clock_end && (end < found.figure_end || end == found.end)) {
        figure->value = clock_ns;
        *word = "ns";
        snprintf(figure->unit, sizeof figure->unit, "%s", *word);
        is_whole &= !(*clock_end == ',' && is_digit(clock_end[1]));
    } else {
        *word = read_unit(end, found, figure);
        is_whole &= add_later_parts(start, found, &figure->value);
    }
    if (!is_whole)
        return problem_set(error,
                           "is '%.60s', which may be only a part of a duration like 1m30.5s or "
                           "1:30.5; put all of that in the brackets, or spell out what parts them",
                           shown);
    return figure->value <= METRIC_LARGEST ||
           problem_set(error, "is '%.60s', which is above %g", shown, METRIC_LARGEST);
}
