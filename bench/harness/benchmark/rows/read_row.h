/* From a record's fields to a checked row. For the reader's own use. */
#pragma once

#include "base/intern_table.h"
#include "benchmark/rows/read.h"
#include "benchmark/rows/read_number.h"

typedef struct field {
    char *text; /* ends with a zero byte, and may be changed */
    size_t length;
} field;

typedef struct record {
    field *fields;
    size_t count;
} record;

/* What a header row says. */
typedef struct layout {
    const row_column **columns; /* for each field; NULL where the name is not one of ours */
    size_t count;
    size_t known;
    const row_column *repeated; /* a column that is named twice */
    const char *absent;         /* a needed column that is not named */
    number_style numbers;
} layout;

/* All that has been read so far, from any number of files. Starts as zeros. */
typedef struct collection {
    results found;
    intern_table texts;   /* each distinct text is kept once */
    intern_table samples; /* numbered like the rows */
    bool is_stray;        /* the latest file has no header of a results file */
    bool is_empty;        /* it has nothing, or nothing but such a header */
    bool may_be_exec;     /* there is only one file, and it was named */
} collection;

layout layout_of(record header);
/* Not the header of a timeline, say, which shares some columns. */
bool layout_is_of_results(const layout *header);
/* On failure *at is the index of the field at fault. */
bool row_from_record(collection *all, layout *header, record source, row *sample, size_t *at,
                     problem *error);
/* Passes over an exact repeat, and refuses another row for the same sample. */
bool collection_add(collection *all, const row *sample, problem *error);

/* Adds one file's rows. */
bool reader_parse(collection *all, const char *name, const char *bytes, size_t length,
                  problem *error);
