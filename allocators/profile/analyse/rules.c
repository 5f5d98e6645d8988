#include "profile/analyse/rules.h"

#include "base/status.h"
#include "profile/analyse/path.h"

#include <string.h>

enum {
    ALL_LEAKS = (1 << MEMSYS_SUBJECT_MISUSE) - 1,
    LOSSES = 1 << MEMSYS_KIND_LOST | 1 << MEMSYS_KIND_INDIRECT
};

typedef memsys_excerpt excerpt;

typedef struct parser {
    memsys_rules *rules;
    excerpt rest;
    const char *origin;
    size_t line_number;
} parser;

static const char *find_arrow(excerpt pattern)
{
    return memmem(pattern.start, memsys_excerpt_length(pattern), MEMSYS_PATH_ARROW,
                  strlen(MEMSYS_PATH_ARROW));
}

static excerpt take_part(excerpt *pattern)
{
    const char *arrow = find_arrow(*pattern);
    excerpt part = {pattern->start, arrow ? arrow : pattern->end};
    pattern->start = arrow ? arrow + strlen(MEMSYS_PATH_ARROW) : pattern->end;
    return part;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static excerpt trim(excerpt text)
{
    while (text.start < text.end && is_blank(text.start[0]))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Takes a line off the text. It ends in LF, CR or both, and may start with a byte-order mark. */
static excerpt take_line(excerpt *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    excerpt line = {text->start, text->start};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    text->start = line.end;
    text->start += text->start < text->end && *text->start == '\r';
    text->start += text->start < text->end && *text->start == '\n';
    if ((size_t)(line.end - line.start) >= strlen(mark) &&
        memcmp(line.start, mark, strlen(mark)) == 0)
        line.start += strlen(mark);
    return trim(line);
}

/* By its byte-order mark, or by the zero that goes with its first letter. */
static bool is_utf16(excerpt text)
{
    return text.end - text.start >= 2 &&
           (memcmp(text.start, "\xFF\xFE", 2) == 0 || memcmp(text.start, "\xFE\xFF", 2) == 0 ||
            !text.start[0] != !text.start[1]);
}

/* The next that is neither blank nor a comment. It is empty at the end of the text. */
static excerpt next_line(parser *from)
{
    while (from->rest.start < from->rest.end) {
        excerpt line = take_line(&from->rest);
        from->line_number++;
        if (line.start < line.end && line.start[0] != '#')
            return line;
    }
    return from->rest;
}

static bool take_prefix(excerpt *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (memsys_excerpt_length(*text) < length || memcmp(text->start, prefix, length) != 0)
        return false;
    *text = trim((excerpt){text->start + length, text->end});
    return true;
}

static bool is_word(excerpt text, const char *word)
{
    return take_prefix(&text, word) && text.start == text.end;
}

static memsys_status refuse(const parser *from, const char *why)
{
    return memsys_fail(MEMSYS_INVALID_ARGUMENT, "%s, line %zu: %s", from->origin, from->line_number,
                       why);
}

static void add_step(parser *from, memsys_step_kind kind, excerpt pattern)
{
    if (kind == MEMSYS_STEP_PART || kind == MEMSYS_STEP_FUNCTION)
        pattern.end = pattern.start +
                      memsys_length_without_suffix(pattern.start, memsys_excerpt_length(pattern));
    memsys_list_push(&from->rules->steps, (&(memsys_step){kind, pattern}));
}

/* Every module's path has a slash, so that narrows nothing either. */
static bool matches_anything(const memsys_step *steps, size_t count)
{
    for (const memsys_step *step = steps; step < steps + count; step++)
        for (const char *at = step->pattern.start; at < step->pattern.end; at++)
            if (!strchr("*?^$/", *at))
                return false;
    return true;
}

/* Of the steps from rule.first_step on. Valgrind's users do suppress all that is reachable. */
static memsys_status add_rule(parser *from, memsys_rule rule)
{
    memsys_rules *rules = from->rules;
    rule.step_count = rules->steps.count - rule.first_step;
    if (rules->steps.failed || !memsys_list_push(&rules->rules, &rule))
        return memsys_snapshot_no_memory();
    if ((rule.subjects & (LOSSES | 1 << MEMSYS_SUBJECT_MISUSE)) &&
        matches_anything(&rules->steps.items[rule.first_step], rule.step_count))
        return refuse(from, "this matches every stack, so nothing could fail; name a function, a "
                            "file or a library");
    return MEMSYS_OK;
}

static memsys_status read_line(parser *from, excerpt line)
{
    memsys_rule rule = {line, .first_step = from->rules->steps.count};
    rule.subjects = take_prefix(&line, "leak:")     ? ALL_LEAKS
                    : take_prefix(&line, "misuse:") ? 1 << MEMSYS_SUBJECT_MISUSE
                                                    : 0;
    if (!rule.subjects || line.start == line.end ||
        memchr(line.start, '\0', memsys_excerpt_length(line)))
        return refuse(from, "expected leak:PATTERN, misuse:PATTERN, an entry of Valgrind's, a # "
                            "comment or nothing");
    if (!find_arrow(line)) {
        take_prefix(&line, "__interceptor_"); /* as a sanitizer calls libc's functions */
        add_step(from, MEMSYS_STEP_ANYWHERE, line);
        return add_rule(from, rule);
    }
    for (size_t parts = 0; line.start < line.end; parts++) {
        if (parts == MEMSYS_PATH_NAMES)
            return memsys_fail(MEMSYS_LIMIT,
                               "%s, line %zu: more than %d arrows; drop the outer callers",
                               from->origin, from->line_number, MEMSYS_PATH_NAMES - 1);
        add_step(from, MEMSYS_STEP_PART, trim(take_part(&line)));
    }
    return add_rule(from, rule);
}

/* What Valgrind calls possibly lost is reachable here. */
static bool read_leak_kinds(excerpt list, unsigned *subjects)
{
    static const struct {
        const char *name;
        unsigned subjects;
    } kinds[] = {{"definite", 1 << MEMSYS_KIND_LOST},
                 {"indirect", 1 << MEMSYS_KIND_INDIRECT},
                 {"possible", 1 << MEMSYS_KIND_REACHABLE},
                 {"reachable", 1 << MEMSYS_KIND_REACHABLE},
                 {"all", ALL_LEAKS},
                 {"none", 0}};
    enum { KINDS = sizeof kinds / sizeof *kinds };
    *subjects = 0;
    do {
        size_t i = 0;
        while (i < KINDS && !take_prefix(&list, kinds[i].name))
            i++;
        if (i == KINDS)
            return false;
        *subjects |= kinds[i].subjects;
    } while (take_prefix(&list, ","));
    return list.start == list.end;
}

static bool read_frame(parser *from, excerpt line)
{
    if (memchr(line.start, '\0', memsys_excerpt_length(line)))
        return false;
    if (is_word(line, "..."))
        add_step(from, MEMSYS_STEP_ANY_FRAMES, (excerpt){line.end, line.end});
    else if (take_prefix(&line, "fun:"))
        add_step(from, MEMSYS_STEP_FUNCTION, line);
    else if (take_prefix(&line, "obj:"))
        add_step(from, MEMSYS_STEP_MODULE, line);
    else if (take_prefix(&line, "src:"))
        add_step(from, MEMSYS_STEP_SOURCE, line);
    else
        return false;
    return true;
}

/* The line names some tools and then a kind of error, as in Memcheck,Other:Leak. */
static bool is_about_leaks(excerpt line)
{
    size_t length = memsys_excerpt_length(line);
    const char *colon = memchr(line.start, ':', length);
    return colon && memmem(line.start, length, "Memcheck", strlen("Memcheck")) &&
           is_word((excerpt){colon, line.end}, ":Leak");
}

/* After its opening brace. */
static memsys_status read_entry(parser *from)
{
    memsys_rule rule = {next_line(from), ALL_LEAKS, .first_step = from->rules->steps.count};
    excerpt line = next_line(from);
    if (is_word(rule.name, "}") || !memchr(line.start, ':', memsys_excerpt_length(line)))
        return refuse(from, "an entry starts with its name, and then a line such as Memcheck:Leak");
    bool is_leak = is_about_leaks(line);
    while (!is_word(line = next_line(from), "}")) {
        if (line.start == line.end || is_word(line, "{"))
            return refuse(from, "an entry has not ended; add its }");
        if (is_leak && take_prefix(&line, "match-leak-kinds:")) {
            if (!read_leak_kinds(line, &rule.subjects))
                return refuse(from, "the kinds are definite, indirect, possible, reachable, all "
                                    "and none");
        } else if (is_leak && !read_frame(from, line)) {
            return refuse(from, "expected fun:, obj:, src:, ... or }");
        }
    }
    if (is_leak && from->rules->steps.count == rule.first_step)
        return refuse(from, "the entry has no frames; add a line such as fun:NAME");
    return is_leak ? add_rule(from, rule) : MEMSYS_OK;
}

memsys_status memsys_rules_read(memsys_rules *rules, excerpt text, const char *origin)
{
    if (memsys_excerpt_length(text) > MEMSYS_MAX_SUPPRESSION_BYTES)
        return memsys_fail(MEMSYS_LIMIT, "%s: more than 1 MiB; use fewer, wider patterns", origin);
    if (is_utf16(text))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "%s: the text is UTF-16; save it as UTF-8",
                           origin);
    parser from = {rules, text, origin, 0};
    memsys_status status = MEMSYS_OK;
    for (excerpt line; status == MEMSYS_OK && memsys_excerpt_length(line = next_line(&from));)
        status = is_word(line, "{") ? read_entry(&from) : read_line(&from, line);
    return status;
}

void memsys_rules_free(memsys_rules *rules)
{
    memsys_list_free(&rules->rules);
    memsys_list_free(&rules->steps);
}
