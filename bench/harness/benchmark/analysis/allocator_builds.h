/* Joined runs can have different builds of an allocator under one label: a library that was
 * compiled again, another version, or other tuning. Their figures must not be pooled. */
#pragma once

#include "benchmark/rows/row.h"

typedef struct label_clash {
    const char *label;
    const char *new_label; /* "LABEL#2" */
    const char *account;   /* a clause that names the label and both builds */
} label_clash;

typedef struct label_clashes {
    label_clash *items;
    size_t count;
} label_clashes;

/* The first build keeps the label, and the rows of each other one get a label of their own. */
label_clashes allocator_builds_separate(row_list rows);
