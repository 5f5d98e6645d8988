/* Where a program's memory goes: by site for people, and by stack as JSON. */
#pragma once

#include "program/analysis/history.h"
#include "program/collect/stack_totals.h"
#include "render/page.h"

#include <jansson.h>

typedef struct memory_report {
    stack_totals *stacks; /* NULL if none were taken, and then nothing is written */
    const history *past;
    const growth *growth; /* NULL unless the program is watched */
    bool is_running;
    bool was_cut_short; /* by a signal, before --duration had passed */
    size_t top;         /* 0 is all */
} memory_report;

/* memory.c */
/* The number of each stack's site, from 0 and below *count. */
size_t *memory_number_sites(stack_totals *stacks, size_t *count);
const char *memory_show_resident(const memory_report *report);
/* Each writes one table, with the sentences that go with it and no heading. */
void memory_write_live(const memory_report *report, const page *to);
void memory_write_peak(const memory_report *report, const page *to);
void memory_write_allocations(const memory_report *report, const page *to);
/* All of them, and the plots. */
void memory_write(const memory_report *report, const page *to);
/* Adds `peak`, `allocations`, `timeline`, and where they apply `live` and `growth`. */
void memory_add_to_json(const memory_report *report, json_t *document);
/* Gives the group a `site` and a `stack`, and returns it. */
json_t *memory_with_stack(json_t *group, stack_totals *stacks, size_t stack);

/* growing.c. Each needs the report's `growth`. */
tone growing_tone(const memory_report *report);
/* The verdict with its rate and its place, in a few words. */
const char *growing_in_brief(const memory_report *report);
void growing_write(const memory_report *report, const page *to);
/* As the JSON has them: "growing", "steady" or "too short", and the sentences of the report. */
const char *growing_verdict_name(const memory_report *report);
const char *growing_explain(const memory_report *report);
json_t *growing_to_json(const memory_report *report);
