#include "commands/time/suite.h"

#include <errno.h>
#include <stdio.h>

#define BLANKS " \t"
#define NAME_LETTERS TEXT_VARIABLE_LETTERS "-+."

static const char byte_order_mark[] = "\xef\xbb\xbf";

/* What a word processor or a web page puts in place of a space, a quote or two dashes. */
static bool is_typographic(const char *at)
{
    static const char *const marks[] = {"\u00a0", "\u2018", "\u2019", "\u201c",
                                        "\u201d", "\u2013", "\u2014"};
    for (size_t i = 0; i < LENGTH(marks); i++)
        if (text_after(at, marks[i]))
            return true;
    return false;
}

/* Copies the word at *line to *end, and moves both on. */
static bool read_word(const char **line, char **end, problem *error)
{
    const char *at = *line;
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS "<", *at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"')
            quote = (char)(quote ? 0 : *at);
        else if (*at == '\\' && !at[1] && !quote)
            return problem_set(error, "it ends in a backslash; put the command on one line");
        else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            *(*end)++ = *++at;
        else if ((quote != '\'' && strchr(quote ? "$`" : "$`|&;>()*?", *at)) ||
                 (at == *line && *at == '~'))
            return problem_set(
                error,
                "no shell runs the command, so '%c' would not work; put it in single "
                "quotes, or write sh -c 'COMMAND'",
                *at);
        else if (!quote && is_typographic(at))
            return problem_set(error, "it has a typographic quote, dash or space; type the plain "
                                      "one, or put it in single quotes");
        else
            *(*end)++ = *at;
    }
    *(*end)++ = '\0';
    *line = at;
    return !quote || problem_set(error, "a quote (%c) is never closed", quote);
}

static bool read_words(const char *line, text_list *words, const char **input, problem *error)
{
    char *end = arena_alloc(strlen(line) + 1, 1);
    while (*(line += strspn(line, BLANKS)) && *line != '#') {
        bool is_input = *line == '<';
        line += is_input ? 1 + strspn(line + 1, BLANKS) : 0;
        const char *word = end;
        if (!read_word(&line, &end, error))
            return false;
        if (is_input && (!*word || *input))
            return problem_set(error, "'<' takes one file");
        if (is_input)
            *input = word;
        else
            text_list_add(words, word);
    }
    return true;
}

static bool read_option(const char *word, trial_settings *settings, problem *error)
{
    const char *value;
    if ((value = text_after(word, "--metric=")))
        text_list_add(&settings->metrics, value);
    else if ((value = text_after(word, "--input=")) && !settings->input)
        settings->input = value;
    else if ((value = text_after(word, "--load=")) && !settings->load)
        settings->load = value;
    else if ((value = text_after(word, "--ready=")) && !settings->ready)
        settings->ready = value;
    else
        return problem_set(error,
                           "'%.60s' is unknown or repeated; a line takes --metric=, and one each "
                           "of --input=, --load= and --ready=",
                           text_printable(word));
    return true;
}

static bool read_command(const char *line, suite_program *program, problem *error)
{
    text_list words = {0};
    if (!read_words(line, &words, &program->settings.input, error))
        return false;
    size_t at = 0;
    for (; at < words.count && text_after(words.items[at], "--"); at++)
        if (words.items[at][2] && !read_option(words.items[at], &program->settings, error))
            return false;
    size_t first = at;
    while (first < words.count &&
           words.items[first][strspn(words.items[first], TEXT_VARIABLE_LETTERS)] == '=')
        first++;
    if (first == words.count)
        return problem_set(error, "'%s' has no command; write it after the colon, on the same line",
                           program->name);
    if (first > at)
        text_list_add(&program->arguments, "env");
    for (; at < words.count; at++)
        text_list_add(&program->arguments, words.items[at]);
    return true;
}

/* The name ends at a colon, or at a tab, as when two columns are pasted from a spreadsheet. */
static bool read_program(const char *line, size_t number, suite *found, problem *error)
{
    size_t length = strspn(line, NAME_LETTERS);
    const char *after = line + length + strspn(line + length, BLANKS);
    if (length == 0 || (*after != ':' && line[length] != '\t'))
        return problem_set(error,
                           "'%.60s' is not NAME: COMMAND. A name has ASCII letters, digits and "
                           "_-+. alone, and a comment starts with #",
                           text_printable(line));
    suite_program program = {arena_copy(line, length), .line = number};
    if (length > SUITE_LONGEST_NAME)
        return problem_set(error, "the name is longer than %d characters", SUITE_LONGEST_NAME);
    if (found->count == SUITE_MOST_PROGRAMS)
        return problem_set(error, "a suite has at most %d programs; split the file",
                           SUITE_MOST_PROGRAMS);
    for (size_t i = 0; i < found->count; i++)
        if (text_equal(found->items[i].name, program.name))
            return problem_set(error, "'%s' is the name of line %zu too; choose another",
                               program.name, found->items[i].line);
    if (!read_command(after + (*after == ':'), &program, error))
        return false;
    ARENA_APPEND(found->items, found->count, program);
    return true;
}

/* A program that lost its colon must not pass for a title, so a title stands apart: the line below
 * it is empty, or underlines it. */
static bool is_title(const char *line, const char *below)
{
    size_t length = strspn(line, NAME_LETTERS);
    const char *after = line + length + strspn(line + length, BLANKS);
    return !(length && (*after == ':' ? after[1] : line[length] == '\t' && *after)) &&
           !below[strspn(below, BLANKS "=-")];
}

static text_list lines_of(const char *bytes, size_t length)
{
    text_list lines = {0};
    for (char *at = arena_copy(bytes, length); *at;) {
        char *end = at + strcspn(at, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        const char *unmarked = text_after(at, byte_order_mark);
        const char *line = unmarked ? unmarked : at;
        text_list_add(&lines, line + strspn(line, BLANKS));
        at = next;
    }
    return lines;
}

bool suite_parse(const char *bytes, size_t length, suite *found, problem *error)
{
    *found = (suite){0};
    if (length > SUITE_MOST_BYTES)
        return problem_set(error, "it is larger than 1 MiB; give a list of NAME: COMMAND lines");
    if (memchr(bytes, '\0', length))
        return problem_set(error, "it is UTF-16, or no text; save it as UTF-8");
    text_list lines = lines_of(bytes, length);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (*line == '#' || !line[strspn(line, BLANKS "=-")])
            continue;
        if (!found->count && !found->title && i + 1 < lines.count &&
            is_title(line, lines.items[i + 1]))
            found->title = line;
        else if (!read_program(line, i + 1, found, error))
            return problem_prefix(error, "line %zu: ", i + 1);
    }
    return found->count || problem_set(error, "it names no program; add lines of NAME: COMMAND");
}

suite suite_read(const char *path)
{
    char *bytes = arena_alloc(SUITE_MOST_BYTES + 1, 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(bytes, 1, SUITE_MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        give_up("--suite: cannot read '%s': %s", text_printable(path), strerror(errno));
    fclose(file);
    suite found;
    problem error;
    if (!suite_parse(bytes, length, &found, &error))
        give_up("%s: %s", text_printable(path), error.text);
    if (found.title)
        complain("%s: '%.60s' is taken for a title; a # before it makes it a comment",
                 text_printable(path), text_printable(found.title));
    return found;
}
