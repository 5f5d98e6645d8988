#include "cli/commands.h"

#include <math.h>

static bool is_number(const option *row)
{
    return row->type >= OPTION_COUNT;
}

static quantity_kind kind_of(const option *row)
{
    switch (row->type) {
    case OPTION_BYTES:
        return QUANTITY_BYTES;
    case OPTION_DURATION:
        return QUANTITY_DURATION;
    case OPTION_REAL:
        return QUANTITY_REAL;
    case OPTION_PERCENT:
        return QUANTITY_PERCENT;
    default:
        return QUANTITY_COUNT;
    }
}

static bool is_real(const option *row)
{
    return row->type == OPTION_REAL || row->type == OPTION_PERCENT;
}

static bool store_number(const option *row, const char *text, void *field, problem *error)
{
    double number;
    if (!quantity_parse(text, kind_of(row), row->lowest, row->highest, &number, error))
        return false;
    if (is_real(row))
        *(double *)field = number;
    else
        *(int64_t *)field = llround(number);
    return true;
}

static bool store_list(const char *text, text_list *list, problem *error)
{
    text_list items = text_split(text, ',');
    for (size_t i = 0; i < items.count; i++) {
        if (!*items.items[i])
            return problem_set(error, "'%.100s' has an empty item; give names with commas between",
                               text);
        text_list_add(list, items.items[i]);
    }
    return true;
}

static bool store(const option *row, const char *text, void *settings, problem *error)
{
    void *field = (char *)settings + row->offset;
    if (is_number(row))
        return store_number(row, text, field, error);
    if (row->type == OPTION_LIST)
        return store_list(text, field, error);
    if (row->type == OPTION_CHOICE) {
        for (int i = 0; row->choices[i]; i++)
            if (text_equal(text, row->choices[i])) {
                *(int *)field = i;
                return true;
            }
        return text_unknown(error, "value", text, text_list_of(row->choices));
    }
    if (row->type == OPTION_REPEATED)
        text_list_add(field, text);
    else
        *(const char **)field = text;
    return true;
}

static bool reject_unknown(const command *which, const char *word, problem *error)
{
    text_list names = {0};
    text_list_add(&names, "help");
    for (const option *row = command_options(which); row && row->name; row++)
        text_list_add(&names, row->name);
    const char *name = word + strspn(word, "-");
    const char *nearest = text_nearest(arena_copy(name, strcspn(name, "=")), names);
    return problem_set(error, "unknown option '%.100s'%s '%s %s --help' lists them all",
                       arena_copy(word, strcspn(word, "=")),
                       nearest ? arena_format("; did you mean '--%s'?", nearest) : ".",
                       command_program_name(), which->name);
}

static const option *find_option(const command *which, const char *word)
{
    const char *name = text_after(word, "--");
    for (const option *row = command_options(which); name && row && row->name; row++) {
        const char *rest = text_after(name, row->name);
        if (rest && (*rest == '\0' || *rest == '='))
            return row;
    }
    return NULL;
}

/* Takes --name=VALUE or --name VALUE at words[*at], and moves *at to the last word that it used. */
static bool take_option(const option *row, text_list words, size_t *at, void *settings,
                        problem *error)
{
    const char *value = strchr(words.items[*at], '=');
    if (row->type == OPTION_FLAG) {
        *(bool *)((char *)settings + row->offset) = true;
        return !value || problem_set(error, "--%s takes no value", row->name);
    }
    if (value)
        value++;
    else if (*at + 1 < words.count && !text_after(words.items[*at + 1], "--"))
        value = words.items[++*at];
    if (!value || (!*value && !is_number(row)))
        return problem_set(error, "--%s needs a value, as in --%s=%s", row->name, row->name,
                           row->argument);
    return store(row, value, settings, error) || problem_prefix(error, "--%s: ", row->name);
}

static bool is_list(const option *row)
{
    return row->type == OPTION_LIST || row->type == OPTION_REPEATED;
}

/* A list's default comes last, because what is given replaces it and does not add to it. */
static bool store_defaults(const command *which, void *settings, bool lists, problem *error)
{
    for (const option *row = command_options(which); row && row->name; row++) {
        void *field = (char *)settings + row->offset;
        if (is_list(row) != lists || (lists && ((text_list *)field)->count))
            continue;
        if (is_real(row))
            *(double *)field = NAN;
        if (row->initial && !store(row, row->initial, settings, error))
            return false;
    }
    return true;
}

bool options_parse(const command *which, text_list words, void *settings, text_list *operands,
                   bool *wants_help, problem *error)
{
    if (!store_defaults(which, settings, false, error))
        return false;
    bool options_ended = false;
    for (size_t at = 0; at < words.count; at++) {
        const char *word = words.items[at];
        const option *row = find_option(which, word);
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            if (!which->operands)
                return problem_set(
                    error, "unexpected '%.100s'; '%s' takes only options, such as --name=value",
                    word, which->name);
            text_list_add(operands, word);
            options_ended |= text_after(which->operands, "--") != NULL;
        } else if (text_equal(word, "--")) {
            if (which->operands && strstr(which->operands, "[-- "))
                text_list_add(operands, word);
            options_ended = true;
        } else if (text_equal(word, "--help") || text_equal(word, "-h")) {
            *wants_help = true;
            return true;
        } else if (!row) {
            return reject_unknown(which, word, error);
        } else if (!take_option(row, words, &at, settings, error)) {
            return false;
        }
    }
    return store_defaults(which, settings, true, error);
}

const char *option_explain(const option *row)
{
    text_list notes = {0};
    if (row->choices)
        text_list_add(&notes, text_join(text_list_of(row->choices), ", "));
    if (is_number(row))
        text_list_add(&notes, quantity_spell_range(kind_of(row), row->lowest, row->highest));
    if (row->initial)
        text_list_format(&notes, "default %s", row->initial);
    return notes.count ? arena_format("%s (%s)", row->help, text_join(notes, "; ")) : row->help;
}
