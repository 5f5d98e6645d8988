/* Reduces what a run printed on one stream to what outputs.h compares. */
#pragma once

#include "benchmark/measure/metric_reader.h"
#include "benchmark/rows/row.h"
#include "process/capture.h"

/* Takes the lines that hold a metric out of the stream, for those are meant to differ, and returns
 * the digest of the rest, or "" if the stream was too long for that. `lines` has those of an
 * earlier run, or NULL, and gets this run's; NULL if they are too many to keep. */
const char *printed_lines_reduce(const metric_reader *metrics, capture_whole stream,
                                 const row_lines **lines);
