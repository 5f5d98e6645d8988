/* The sections of a report, which the text and the page share. Each needs its part to be measured.
 */
#pragma once

#include "program/report/report.h"
#include "render/page.h"

/* The command, the allocator and the end. */
const char *section_title(const program_report *report);
void section_counts(const page *to, const program_report *report);

void section_leaks(const page *to, const program_report *report);

void section_suppressions(const page *to, const program_report *report);
/* A line that names some of them, or "" if the run had one process. */
const char *section_show_commands(const program_report *report, text_list commands);

/* These have no heading. */
void section_misuse(const page *to, const program_report *report);
void section_resident(const page *to, const program_report *report);
void section_live(const page *to, const program_report *report);
void section_peak(const page *to, const program_report *report);
void section_allocations(const page *to, const program_report *report);
void section_growth(const page *to, const program_report *report);
/* These two are for a report from outside. The first needs more than one process. */
void section_family(const page *to, const program_report *report);
void section_next_step(const page *to, const program_report *report);

void section_plots(const page *to, const program_report *report);
const char *section_show_resident(const program_report *report);
/* The verdict with its part, its rate and its place, in a few words. */
const char *section_growth_in_brief(const report_growth *found);
