/* One figure as a program prints it: a number with its unit, or a duration in several parts. The
 * text around a pattern's brackets is read too, so that a part is never taken for the whole. */
#pragma once

#include "benchmark/rows/metrics.h"

/* Places in the output: the whole match, its first brackets, and the end of its first two. */
typedef struct figure_match {
    const char *start, *figure, *figure_end, *brackets_end, *end;
} figure_match;

/* Sets the figure's value and unit. `word` becomes that unit, or else the word after the number,
 * which may be a unit that we do not know. Two figures can be compared only if theirs are equal. */
bool printed_figure_read(const char *output, figure_match found, metric *figure, const char **word,
                         problem *error);
