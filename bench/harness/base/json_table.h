/* Structs to and from JSON, as a stream. One table of keys serves both ways, so that what is
 * written is read back. Neither holds the document in memory; Jansson has only single values. */
#pragma once

#include "base/intern_table.h"
#include "base/text.h"

#include <jansson.h>
#include <stdio.h>

/* Sums of a few such numbers still fit in 63 bits. */
#define JSON_LARGEST_NUMBER 0x1p60
#define JSON_UNKNOWN INT64_MIN
enum { JSON_DEEPEST = 64, JSON_LONGEST_VALUE = 1 << 24 };

typedef enum json_key_kind {
    KEY_INTEGER, /* of 4 or 8 bytes */
    KEY_NUMBER,  /* a double */
    KEY_FLAG,
    KEY_TEXT,   /* never NULL once it is read; equal texts then have one address */
    KEY_CHOICE, /* an enum, which indexes `choices` */
    KEY_OBJECT, /* a struct, whose keys are `inner` */
    KEY_PART,   /* the same, and its first member is a bool that says whether it is there */
    KEY_LIST,   /* a pointer and then a count, as in text_list; `inner` describes one item */
    KEY_CUSTOM
} json_key_kind;

typedef enum json_key_rule {
    KEY_REQUIRED = 1, /* any other key that is absent or null is read as 0 or "" */
    KEY_SIGNED = 2,
    KEY_NULLABLE = 4, /* null stands for NaN, for "", or for an integer's 0 */
    KEY_SPARSE = 8,   /* left out if it is false, "" or an empty list */
    KEY_NEGATED = 16, /* the flag means the opposite of the key, and so absence means true */
    KEY_ONE_LINE = 32,
    KEY_OR_UNKNOWN = 64 /* null stands for JSON_UNKNOWN, in an integer of 8 bytes */
} json_key_rule;

typedef struct json_writer json_writer;
typedef struct json_reader json_reader;

/* A table ends with a row that has no name, and has at most 64 rows. */
typedef struct json_key {
    const char *name;
    size_t offset, size;
    json_key_kind kind;
    unsigned rules;
    const struct json_key *inner;
    const char *const *choices; /* ends with NULL */
    double most;                /* 0 for JSON_LARGEST_NUMBER */
    /* For KEY_CUSTOM, in terms of the functions below. Without `read`, it is passed over. */
    void (*write)(json_writer *out, const char *name, const void *member);
    void (*read)(json_reader *in, void *member);
} json_key;

/* The start of a row. */
#define KEY_AT(spelling, type, member)                                                             \
    .name = spelling, offsetof(type, member), sizeof(((type *)0)->member)
/* For a list's `inner`. Custom items of size 0 are read, but take no room. */
#define KEY_ITEM(type, ...) (&(const json_key){.size = sizeof(type), __VA_ARGS__})

struct json_writer {
    FILE *stream;
    const void *context;
    int depth;
    bool is_first, is_one_line, lacked_memory;
};

/* False if memory ran out. An error of the stream is the stream's to tell. */
bool json_write_document(FILE *stream, const json_key *keys, const void *whole);
void json_write(json_writer *out, const json_key *row, const void *whole);
/* Takes the value over. */
void json_write_value(json_writer *out, const char *name, json_t *value);

struct json_reader {
    FILE *stream;
    void *context;
    problem *error;
    bool is_broken;  /* it is not JSON, and reading has stopped */
    bool is_refused; /* a value is not what its key needs; the first such is reported */
    int next;
    size_t line, depth;
    struct {
        const char *name;
        size_t index;
    } path[JSON_DEEPEST];
    const char *replay;
    key token;
    intern_table texts;
};

/* Whether the stream starts as JSON does. It takes nothing from the stream. */
bool json_is_next(FILE *stream);
/* The caller sets `stream`, `context` and `error`, and zeroes `whole`. Unknown keys are passed
 * over. What is read is in the arena. It never exits on bad input. */
bool json_read_document(json_reader *in, const json_key *keys, void *whole);
/* Returns false for null. A NULL row passes over the value. */
bool json_read(json_reader *in, const json_key *row, void *whole);
/* For small objects that recur. Returns the number of this one's text in `seen`, and reads it only
 * if that is new. Null gives INTERN_ABSENT. */
size_t json_read_once(json_reader *in, const json_key *row, void *whole, intern_table *seen);
void json_refuse(json_reader *in, const char *wanted);
