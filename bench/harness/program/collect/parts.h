/* From what was collected to the parts of a report. */
#pragma once

#include "program/collect/history.h"
#include "program/collect/stack_totals.h"
#include "program/report/report.h"

/* Each costs more than the one before it, and includes it. */
typedef enum report_detail {
    DETAIL_TOTALS,
    DETAIL_SITES,  /* enough for text */
    DETAIL_STACKS, /* the largest */
    DETAIL_GRAPHS  /* enough for a page, which needs the frames of every stack */
} report_detail;

/* `live` while it runs, `peak`, `allocations` and the timeline. They point into the totals. */
void parts_add_memory(program_report *report, stack_totals *stacks, const history *past,
                      report_detail detail);
/* The timeline alone. */
void parts_add_timeline(program_report *report, const history *past);
/* `resident`, from a split that was made so many seconds into the run. */
void parts_add_resident(program_report *report, stack_totals *stacks, const resident_split *split,
                        double seconds, report_detail detail);
/* `was_cut_short` by a signal, before --duration had passed. `stacks` is NULL if there are none. */
void parts_add_growth(program_report *report, stack_totals *stacks, const growth *found,
                      bool was_cut_short);
/* For that reason, which is a clause, the verdict can only be `growing` or none. */
void parts_doubt_growth(program_report *report, const char *blind_spot);
/* Once the counts are there: labels the report with the allocators that really served. */
void parts_add_allocator(program_report *report);
/* Once the other parts are there. */
void parts_add_warnings(program_report *report);
