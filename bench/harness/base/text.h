/* Small work on text. What is returned is in the arena (arena.h). */
#pragma once

#include "base/arena.h"
#include "base/problem.h"

#include <string.h>

#define TEXT_VARIABLE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

static inline bool text_equal(const char *a, const char *b)
{
    return a == b || strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
void text_list_add(text_list *list, const char *item);
__attribute__((format(printf, 2, 3))) void text_list_format(text_list *list, const char *format,
                                                            ...);
bool text_list_has(text_list list, const char *item);
/* Adds it, and returns true, unless the list has it. */
bool text_list_add_once(text_list *list, const char *item);
/* The list of an array that ends with NULL. */
text_list text_list_of(const char *const *items);
text_list text_split(const char *text, char separator);
const char *text_join(text_list list, const char *separator);

/* The candidate that the word is most likely a slip for, or NULL. */
const char *text_nearest(const char *word, text_list candidates);
/* Sets "unknown WHAT 'WORD'", with the nearest match and the choices. Returns false. */
bool text_unknown(problem *error, const char *what, const char *word, text_list candidates);
/* Gives up with those words, after the flag's name, unless the word is a candidate. */
void text_require_known(const char *flag, const char *what, const char *word, text_list candidates);

/* One word of a shell command, quoted only if it must be. hyperfine splits words the same way. */
const char *text_shell_word(const char *text);
/* The words of a line that was joined from such words. */
text_list text_shell_words(const char *line);
/* With control characters and bytes that are not UTF-8 replaced by '?'. */
const char *text_printable(const char *text);
/* Any bytes as one printable line, and back: \n, \\ and \OOO in octal. */
const char *text_escaped(const char *text);
const char *text_unescaped(const char *text);
/* A line of shell words with printf in place of what cannot be shown. Line breaks stay. */
const char *text_shell_pasteable(const char *line);
/* In terminal columns, taking each character as one. */
size_t text_width(const char *text);
