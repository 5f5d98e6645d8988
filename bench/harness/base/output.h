/* The owner of every output. A command opens its files before the work, writes to their streams,
 * and returns; main finishes them all. Until then a file has no name, so a command that is killed
 * leaves nothing behind, and a half-written file never replaces a good one. "-" is standard output;
 * a device or a pipe is written in place. */
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdio.h>

typedef struct output {
    FILE *stream; /* NULL once it is finished or abandoned */
    const char *path;
    const char *target; /* the path with links resolved */
    bool is_staged;     /* false if it is written in place */
    struct output *next;
} output;

/* Gives up if the path cannot be written, or is an input or another output. A NULL path gives NULL.
 * An output that is not finished vanishes at exit. */
output *output_open(const char *path);
/* Names an input, before or after the outputs are opened; gives up if one of them would replace it,
 * by whatever link. What is no regular file is passed over. */
void output_protect(const char *path);
/* The same for a program, as PATH finds it, and for the files that its arguments name. */
void output_protect_command(text_list words);

/* From now on, JSON is not written once any part of any document has found no memory. */
void output_begin_json(void);
bool output_json_lacked_memory(void);
/* Takes the value over. False if memory ran out, and then the stream may have a part of it. */
bool output_print_json(FILE *stream, json_t *value);
/* The same, but it complains and abandons the file. The file may be NULL. */
void output_write_json(output *file, json_t *value);
/* For an output whose content could not be made, once the user has been told: any earlier file
 * stays, and the command fails. The file may be NULL. */
void output_abandon(output *file);
/* The same where no write has failed, and so the caller decides the exit status. */
void output_withhold(output *file);

/* Finishes every open output, and standard output. Returns the command's exit status: the one
 * given, or EXIT_TROUBLE if anything has failed since the last call. */
int output_finish_all(int status);
/* For a command that gives up: no output that is open replaces its file. */
void output_drop_all(void);
/* After that, or after output_finish_all, an output for what the command has left to say. It never
 * gives up. As the command may not have named its inputs yet, it replaces only a file that begins
 * with `start`, and is none of the `others`. NULL if it cannot be had, or the path is empty. */
output *output_reopen(const char *path, const char *start, text_list others);
/* For a partial result. Leaves an earlier file alone; *kept_as says where this one went. */
bool output_finish_beside(output *file, const char **kept_as);
/* An early version of an output, which replaces the file when it is finished; the output itself
 * stays open. NULL if `file` is, or after a complaint. A draft that fails does not fail the
 * command. */
output *output_open_draft(const output *file);
void output_finish_draft(output *draft);
void output_discard_draft(output *draft);

/* Where tables for people go: standard output, or standard error if an output has taken that. */
FILE *output_for_people(void);

/* A JSON string even of bytes that are not UTF-8. */
json_t *output_json_text(const char *text);
json_t *output_json_texts(text_list texts);
/* These two give null for "", and for what is not finite. */
json_t *json_text_or_null(const char *text);
json_t *json_number_or_null(double value);
