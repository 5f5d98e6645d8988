/* The column `functions`: the instructions that ran in each function itself, as NAME=COUNT words,
 * the largest first. */
#pragma once

#include "base/intern_table.h"

/* All zeros is an empty one. */
typedef struct function_counts {
    intern_table names;
    struct function_count {
        const char *name;
        int64_t instructions;
    } * items;
    size_t count;
} function_counts;

/* A name that comes again adds up. The number may be negative, to make a difference. */
void functions_add(function_counts *counts, const char *name, int64_t instructions);
/* Adds the words of a column, times the sign. It skips what is no such word. */
void functions_add_column(function_counts *counts, const char *column, int sign);
/* The largest first, whatever the sign. Nothing can be added afterwards. */
void functions_sort(function_counts *counts);
/* Those with under a ten-thousandth of all are left out, and any beyond the largest 64. */
const char *functions_spell(function_counts counts);
