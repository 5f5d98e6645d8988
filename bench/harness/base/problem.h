/* Errors. A function that can fail on the user's input returns false and fills a problem, with the
 * cause and the remedy. Commands turn that into exit status 2. */
#pragma once

#include <stdbool.h>

enum exit_status { EXIT_WELL = 0, EXIT_FINDING = 1, EXIT_TROUBLE = 2 };

typedef struct problem {
    char text[2048];
} problem;

/* Both return false, for `return problem_set(...)`. The second puts words before what is there. */
__attribute__((format(printf, 2, 3))) bool problem_set(problem *error, const char *format, ...);
__attribute__((format(printf, 2, 3))) bool problem_prefix(problem *error, const char *format, ...);

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
/* give_up calls it once, in this process alone, with its message. NULL is none. */
void problem_set_last_word(void (*say)(const char *cause));
/* give_up puts these words, such as a file and a line, before its message. NULL is none. */
void problem_set_place(const char *words);
/* Complains, and exits with EXIT_TROUBLE. */
__attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...);

static inline void require_memory(bool is_there)
{
    if (!is_there)
        give_up("out of memory; raise the limit (ulimit -v) or give the command less to do");
}
