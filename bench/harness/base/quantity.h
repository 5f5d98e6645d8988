/* Numbers as people type and read them. The harness never sets a locale, so the decimal mark is
 * always a point. */
#pragma once

#include "base/problem.h"

#include <stdint.h>

typedef enum quantity_kind {
    QUANTITY_COUNT,   /* whole; k, M and G are powers of 1000, KiB, MiB and GiB of 1024 */
    QUANTITY_BYTES,   /* the same */
    QUANTITY_REAL,    /* no unit */
    QUANTITY_PERCENT, /* a % may follow */
    QUANTITY_DURATION /* ms, s, m or h, and seconds without a unit; the value is in nanoseconds */
} quantity_kind;

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* The problem names the allowed range, for which both ends count. */
bool quantity_parse(const char *text, quantity_kind kind, double lowest, double highest,
                    double *value, problem *error);
/* As it would be typed, with nothing lost: 64KiB, 100k, 30s. */
const char *quantity_spell(double value, quantity_kind kind);
const char *quantity_spell_range(quantity_kind kind, double lowest, double highest);

/* For reading, to three digits: "12.3 MiB", "4.56 M", "7.89 ms". NaN is "-". */
const char *show_bytes(double bytes);
const char *show_rate(double count);
const char *show_duration(double nanoseconds);
const char *show_three_digits(double value);
/* Exact: "1,234,567". */
const char *show_count(int64_t count);
/* "1 block", "2 blocks". */
const char *show_counted(int64_t count, const char *one, const char *many);
