/* The library's dictionary, in the arena: it needs no freeing, and never fails. It gives each
 * distinct key a number, counting from 0 in order of first sight, in constant time. */
#pragma once

#include "base/list.h"

#define INTERN_ABSENT SIZE_MAX

/* All zeros is an empty one. */
typedef struct intern_table {
    size_t count;
    memsys_dictionary dictionary;
} intern_table;

/* A key of several parts. Set `length` to 0 to use its memory again. */
typedef struct key {
    char *bytes;
    size_t length, capacity;
} key;

void key_add(key *whole, const void *part, size_t length);
void key_add_text(key *whole, const char *text);
void key_add_number(key *whole, int64_t number);

/* The key is new if the result equals the count before the call. */
size_t intern_add(intern_table *keys, const void *bytes, size_t length);
size_t intern_add_text(intern_table *keys, const char *text);
size_t intern_find(const intern_table *keys, const void *bytes, size_t length);
/* A lasting copy of the key, with a zero byte after it. */
const char *intern_key(const intern_table *keys, size_t number);
