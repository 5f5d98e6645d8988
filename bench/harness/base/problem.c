#include "base/problem.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static __attribute__((format(printf, 1, 0))) void print_line(const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    /* Messages quote the user's files, which must not drive the terminal. */
    for (char *at = line; *at;) {
        size_t length = *at == '\n' ? 1 : memsys_printable_length((unsigned char *)at);
        if (!length)
            *at = '?';
        at += length ? length : 1;
    }
    fprintf(stderr, "harness: %s\n", line);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(EXIT_TROUBLE);
}
