#include "base/problem.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 4096 };

static void (*last_word)(const char *cause);
static pid_t last_word_process;
static const char *place;

bool problem_set(problem *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool problem_prefix(problem *error, const char *format, ...)
{
    problem cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->text);
    snprintf(error->text + used, sizeof error->text - used, "%s", cause.text);
    return false;
}

void complain(const char *format, ...)
{
    char line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* Messages quote the user's files, which must not drive the terminal. */
    for (char *at = line; *at;) {
        size_t length = *at == '\n' ? 1 : memsys_printable_length((unsigned char *)at);
        if (!length)
            *at = '?';
        at += length ? length : 1;
    }
    fprintf(stderr, "harness: %s\n", line);
}

void problem_set_last_word(void (*say)(const char *cause))
{
    last_word = say;
    last_word_process = getpid();
}

void problem_set_place(const char *words)
{
    place = words;
}

void give_up(const char *format, ...)
{
    char cause[LONGEST_LINE];
    int used = place ? snprintf(cause, sizeof cause, "%.1000s: ", place) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause + used, sizeof cause - (size_t)used, format, arguments);
    va_end(arguments);
    complain("%s", cause);
    void (*say)(const char *) = last_word;
    last_word = NULL; /* it may have to give up itself */
    if (say && getpid() == last_word_process)
        say(cause);
    exit(EXIT_TROUBLE);
}
