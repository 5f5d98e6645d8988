/* What compare and gate have in common: the options of a comparison, and its outputs. */
#pragma once

#include "base/command.h"
#include "base/output.h"
#include "benchmark/analysis/comparison.h"
#include "render/page.h"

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

/* What one kind of comparison adds to the outputs that all have. */
typedef struct verdict_view {
    const char *things; /* that have the verdicts, as in "judged 8 of 10 cells" */
    const char *(*summary)(const comparison *whole); /* for the last line */
    const char *(*describe_side)(const comparison *whole, bool is_new);
    void (*write)(const page *to, const comparison *whole, bool every_cell);
    void (*write_html)(const page *to, const comparison *whole);  /* if NULL, `write` serves */
    json_t *(*to_json)(const comparison *whole, bool every_cell); /* its own keys */
} verdict_view;

extern const verdict_view verdict_view_of_rows;

comparison_rules verdict_rules(const verdict_settings *settings, bool paired);
/* Before the work starts. */
verdict_outputs verdict_open(const verdict_settings *settings);
void verdict_write_files(const verdict_outputs *to, const verdict_view *view,
                         const comparison *whole, const char *base_name, const char *new_name);
/* Writes those, JUnit and the screen, and returns the exit status. */
int verdict_write(const verdict_outputs *to, const verdict_view *view, const comparison *whole,
                  const char *base_name, const char *new_name);
