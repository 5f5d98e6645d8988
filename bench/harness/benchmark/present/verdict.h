/* What compare and gate have in common: the options of a comparison, and its outputs. */
#pragma once

#include "base/command.h"
#include "base/output.h"
#include "benchmark/analysis/comparison.h"

typedef struct verdict_settings {
    double threshold, overall_threshold, latency_threshold, max_overhead;
    int64_t memory_floor;
    bool absolute, allow_missing, strict, all;
    const char *markdown, *html, *json, *junit;
} verdict_settings;

extern const option verdict_options[];

typedef struct verdict_outputs {
    output *markdown, *html, *json, *junit;
    bool every_cell;
    bool is_quiet; /* the screen has only the failures and the outcome */
} verdict_outputs;

comparison_rules verdict_rules(const verdict_settings *settings, bool paired);
/* Before the work starts. */
verdict_outputs verdict_open(const verdict_settings *settings);
/* Writes the files and the screen, and returns the exit status. */
int verdict_write(const verdict_outputs *to, const comparison *whole, const char *base_name,
                  const char *new_name);
