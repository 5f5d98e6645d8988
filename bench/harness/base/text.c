#include "base/text.h"

#include "base/utf8.h"

#include <ctype.h>

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

void text_list_add(text_list *list, const char *item)
{
    ARENA_APPEND(list->items, list->count, item);
}

void text_list_format(text_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_list_add(list, arena_format_list(format, arguments));
    va_end(arguments);
}

bool text_list_has(text_list list, const char *item)
{
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.items[i], item))
            return true;
    return false;
}

bool text_list_add_once(text_list *list, const char *item)
{
    bool is_new = !text_list_has(*list, item);
    if (is_new)
        text_list_add(list, item);
    return is_new;
}

text_list text_list_of(const char *const *items)
{
    text_list list = {0};
    for (; *items; items++)
        text_list_add(&list, *items);
    return list;
}

text_list text_split(const char *text, char separator)
{
    text_list list = {0};
    for (;;) {
        const char *end = strchrnul(text, separator);
        text_list_add(&list, arena_copy(text, (size_t)(end - text)));
        if (!*end)
            return list;
        text = end + 1;
    }
}

const char *text_join(text_list list, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < list.count; i++)
        size += strlen(list.items[i]) + strlen(separator);
    char *joined = arena_alloc(size, 1);
    char *end = joined;
    for (size_t i = 0; i < list.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list.items[i]);
    return joined;
}

enum { LONGEST_COMPARED = 64 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours, without regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *text_nearest(const char *word, text_list candidates)
{
    const char *nearest = NULL;
    size_t least = strlen(word) / 3 + 2;
    for (size_t i = 0; i < candidates.count; i++) {
        bool abbreviated = strlen(word) >= 3 && text_after(candidates.items[i], word);
        size_t distance = abbreviated ? 1 : edit_distance(word, candidates.items[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates.items[i];
        }
    }
    return nearest;
}

bool text_unknown(problem *error, const char *what, const char *word, text_list candidates)
{
    const char *nearest = text_nearest(word, candidates);
    return problem_set(error, "unknown %s '%.200s'%s The choices are: %s", what, word,
                       nearest ? arena_format("; did you mean '%s'?", nearest) : ".",
                       candidates.count ? text_join(candidates, ", ") : "none");
}

void text_require_known(const char *flag, const char *what, const char *word, text_list candidates)
{
    problem error;
    if (!text_list_has(candidates, word) && !text_unknown(&error, what, word, candidates))
        give_up("--%s: %s", flag, text_printable(error.text));
}

text_list text_shell_words(const char *line)
{
    text_list words = {0};
    char *end = arena_alloc(strlen(line) + 1, 1);
    while (*(line += strspn(line, " "))) {
        text_list_add(&words, end);
        for (bool quoted = false; *line && (quoted || *line != ' '); line++)
            if (*line == '\'')
                quoted = !quoted;
            else
                *end++ = (char)(!quoted && *line == '\\' && line[1] ? *++line : *line);
        end++;
    }
    return words;
}

const char *text_shell_word(const char *text)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=,+@%";
    if (*text && text[strspn(text, safe)] == '\0')
        return text;
    return arena_format("'%s'", text_join(text_split(text, '\''), "'\\''"));
}

const char *text_printable(const char *text)
{
    char *copy = NULL;
    for (size_t at = 0; text[at];) {
        size_t length = memsys_printable_length((const unsigned char *)text + at);
        if (length == 0) {
            copy = copy ? copy : arena_copy(text, strlen(text));
            copy[at] = '?';
        }
        at += length ? length : 1;
    }
    return copy ? copy : text;
}

/* Each byte that is not printable, or is among `also`, becomes what `spell` gives. */
static const char *respelt(const char *text, const char *also, const char *(*spell)(unsigned char))
{
    text_list parts = {0};
    for (size_t at = 0;;) {
        size_t length =
            strchr(also, text[at]) ? 0 : memsys_printable_length((const unsigned char *)text + at);
        at += length;
        if (length)
            continue;
        text_list_add(&parts, arena_copy(text, at));
        if (!text[at])
            return text_join(parts, "");
        text_list_add(&parts, spell((unsigned char)text[at]));
        text += at + 1;
        at = 0;
    }
}

static const char *spell_escape(unsigned char byte)
{
    return byte == '\n' ? "\\n" : byte == '\\' ? "\\\\" : arena_format("\\%03o", byte);
}

const char *text_escaped(const char *text)
{
    return respelt(text, "\\", spell_escape);
}

const char *text_unescaped(const char *text)
{
    char *plain = arena_alloc(strlen(text) + 1, 1);
    for (char *end = plain; *text; end++) {
        *end = *text++;
        if (*end == '\\' && strspn(text, "01234567") >= 3) {
            *end = (char)((text[0] - '0') << 6 | (text[1] - '0') << 3 | (text[2] - '0'));
            text += 3;
        } else if (*end == '\\' && (*text == 'n' || *text == '\\')) {
            *end = *text++ == 'n' ? '\n' : '\\';
        }
    }
    return plain;
}

/* Such a byte stands within single quotes. $'...' would not do for every sh. */
static const char *spell_for_shell(unsigned char byte)
{
    return byte == '\n' ? "\n" : arena_format("'\"$(printf '\\%03o')\"'", byte);
}

const char *text_shell_pasteable(const char *line)
{
    return respelt(line, "", spell_for_shell);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}
