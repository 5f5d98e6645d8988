/* Numbers as spreadsheets spell them: 1234567, 1.2E+07, 1,2E+07, 1,234,567, 1.234.567, 1 234,5. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What is known of a file's habits. Each number that shows its decimal mark adds to it. */
typedef struct number_style {
    char decimal_mark; /* '.', ',' or 0 */
    bool comma_separated;
} number_style;

typedef enum number_outcome {
    NUMBER_READ,
    NUMBER_EMPTY,     /* also NA, NaN and the like, which other tools write for an empty cell */
    NUMBER_AMBIGUOUS, /* 1.000, while the decimal mark is not known */
    NUMBER_MALFORMED,
    NUMBER_NOT_WHOLE,
    NUMBER_TOO_LARGE
} number_outcome;

typedef struct number {
    int64_t whole; /* only if a whole number was asked for */
    double real;
    double rounding; /* the share by which an exponent's missing digits may put it off */
} number;

number_outcome number_read(const char *text, bool whole, number_style *style, number *value);
