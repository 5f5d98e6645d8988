/* Commands and their options. Each option is one row, which drives parsing, range checks, --help,
 * the man page and completion. Adding a command takes a descriptor and a line in cli/commands.c. */
#pragma once

#include "base/quantity.h"
#include "base/text.h"

#include <stddef.h>

/* Each with the type of its field in the command's settings. */
typedef enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char *, NULL if not given */
    OPTION_FILE,     /* the same, and completed as a file name */
    OPTION_CHOICE,   /* int, the index in `choices` */
    OPTION_LIST,     /* text_list; split at commas, and may be repeated */
    OPTION_REPEATED, /* text_list; not split */
    OPTION_COUNT,    /* int64_t */
    OPTION_BYTES,    /* int64_t */
    OPTION_DURATION, /* int64_t, in nanoseconds */
    OPTION_REAL,     /* double */
    OPTION_PERCENT   /* double; 10 is 10% */
} option_type;

typedef struct option {
    const char *name;     /* without the dashes; NULL ends a table */
    const char *argument; /* as help shows it; NULL for a flag */
    option_type type;
    size_t offset;
    const char *help;
    /* Parsed as if typed. Without one, a field that is not given is 0, and a double is NaN. */
    const char *initial;
    double lowest, highest;
    const char *const *choices; /* ends with NULL */
    text_list (*suggest)(void); /* words to complete, where any text is allowed */
} option;

/* A table that several commands share, whose settings lie at `offset` in this command's. */
typedef struct borrowed_options {
    const option *table;
    size_t offset;
    /* Words: NAME leaves an option out, and NAME=VALUE gives it another default. May be NULL. */
    const char *changes;
} borrowed_options;

typedef struct command {
    const char *name;
    const char *summary; /* one line; NULL hides the command, as for a worker */
    /* What follows the options, as help shows it; NULL if nothing may. With "-- PROGRAM", the first
     * operand ends the options. With "[-- ...]", the two dashes are an operand themselves. */
    const char *operands;
    const char *description; /* a paragraph for --help and the man page; may be NULL */
    const char *example;     /* what follows the program's name */
    const option *options;   /* may be NULL */
    borrowed_options borrowed[3];
    size_t settings_size;
    /* Returns the exit status. */
    int (*run)(const void *settings, text_list operands);
    /* For a command that has --junit, but must not answer every refusal with a verdict; or NULL. */
    bool (*judges)(const void *settings);
} command;

/* Its own and the borrowed ones, as one table; NULL if there are none. */
const option *command_options(const command *which);
/* As the user called it: "./harness" or "memsys-harness". */
const char *command_program_name(void);
