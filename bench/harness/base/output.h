/* Output files. One is written beside its target and renamed at the end, so a half-written file
 * never replaces a good one. "-" is standard output; a device or a pipe is written in place. */
#ifndef HARNESS_OUTPUT_H
#define HARNESS_OUTPUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct output {
    FILE *stream;
    const char *path;
    const char *target;    /* the path with links resolved */
    const char *temporary; /* NULL if written in place */
    struct output *next;
} output;

/* Call it before the work starts: it gives up if the path cannot be written, or is already taken
 * by another output. A NULL path gives NULL. An output that is not finished vanishes at exit. */
output *output_open(const char *path);
/* These complain and return false if anything could not be written. NULL is finished at once. */
bool output_finish(output *file);
/* Leaves an earlier file of that name alone, and returns through *kept_as where this one went. */
bool output_finish_beside(output *file, const char **kept_as);
/* Writes the value, takes it over, and finishes. */
bool output_finish_json(output *file, json_t *value);

/* For a program that ends without calling exit. */
void output_remove_unfinished(void);

/* Where tables for people go: standard output, or standard error if an output has taken that. */
FILE *output_for_people(void);

/* A JSON string even of bytes that are not UTF-8. */
json_t *output_json_text(const char *text);

#endif
