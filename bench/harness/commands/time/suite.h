/* The file of `time --suite`. Each line is NAME: [OPTION]... [VARIABLE=VALUE]... COMMAND [< FILE],
 * with a shell's quotes and comments, but nothing that a shell would expand. */
#pragma once

#include "benchmark/measure/trial_options.h"

enum { SUITE_MOST_PROGRAMS = 200, SUITE_LONGEST_NAME = 40, SUITE_MOST_BYTES = 1 << 20 };

typedef struct suite_program {
    const char *name;
    size_t line;
    text_list arguments;
    trial_settings settings; /* its input, load, readiness and metrics alone */
} suite_program;

typedef struct suite {
    suite_program *items;
    size_t count;
    const char *title; /* a first line that was taken for one, or NULL */
} suite;

/* An error starts with the line's number, if it has one. */
bool suite_parse(const char *bytes, size_t length, suite *found, problem *error);
/* Gives up on a file that cannot be read or parsed. */
suite suite_read(const char *path);
