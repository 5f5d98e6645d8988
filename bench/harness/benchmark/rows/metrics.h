/* Figures that a program or its load printed. The `metrics` column has a word for each,
 * NAME:higher|lower:VALUE[:UNIT], and the first one ranks. Nothing here but metrics_spell and
 * metrics_show uses the arena. */
#pragma once

#include "base/text.h"
#include "benchmark/rows/row.h"

enum { METRICS_MOST = 16, METRIC_LONGEST_NAME = 31, METRIC_LONGEST_UNIT = 15 };
#define METRIC_LARGEST 1e30
#define METRIC_NAME_LETTERS TEXT_VARIABLE_LETTERS ".-/%"
#define METRIC_UNIT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ/%"

typedef struct metric {
    char name[METRIC_LONGEST_NAME + 1];
    bool higher_is_better;
    double value;                       /* from 0 to METRIC_LARGEST */
    char unit[METRIC_LONGEST_UNIT + 1]; /* a time is in "ns", and a size in "B" */
} metric;

typedef struct metric_list {
    metric items[METRICS_MOST];
    size_t count;
} metric_list;

/* Reads "NAME:higher:" or "NAME:lower:", and returns what follows; NULL if it is neither. */
const char *metrics_parse_heading(const char *text, metric *parsed);
bool metrics_parse(const char *column, metric_list *parsed);
const char *metrics_spell(const metric_list *all);
/* The sample's value of that name, direction and unit; NaN if it has none, or is not ok. */
double metrics_value(const row *sample, const metric *which);
/* For reading: "1.23 ms", "45.6 k". */
const char *metrics_show(double value, const metric *which);
