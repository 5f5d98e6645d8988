/* Finds the figures that --metric names in a program's output. What could be read in two ways is
 * refused. */
#pragma once

#include "benchmark/rows/metrics.h"

#include <regex.h>

enum { METRIC_LONGEST_PATTERN = 1000 };

typedef struct metric_reader {
    metric_list wanted;
    regex_t patterns[METRICS_MOST];
    /* The units in the first output that it read, with which the rest must agree. */
    const char *words[METRICS_MOST];
} metric_reader;

/* Each is NAME:higher|lower:REGEX. After a success, the reader is to be closed. */
bool metric_reader_open(text_list specs, metric_reader *reader, problem *error);
void metric_reader_close(metric_reader *reader);
/* Takes each pattern's last match. */
bool metric_reader_read(metric_reader *reader, const char *output, metric_list *found,
                        problem *error);
/* Whether a line, without its end, holds a metric. It borrows the byte after the line. */
bool metric_reader_matches(const metric_reader *reader, char *line, size_t length);
