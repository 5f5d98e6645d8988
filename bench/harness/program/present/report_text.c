#include "program/present/report_text.h"

#include "base/quantity.h"
#include "program/present/sections.h"
#include "program/report/program_claims.h"
#include "render/outcome_line.h"

static void write_trace(const page *to, const report_trace *trace)
{
    const trace_totals *totals = &trace->totals;
    to->heading(to, *trace->file ? arena_format("Recorded in %s", trace->file) : "Recorded");
    page_format(to, TONE_PLAIN, "%s allocs, %s reallocs and %s frees by %s, in %s",
                show_count((int64_t)totals->allocs), show_count((int64_t)totals->reallocs),
                show_count((int64_t)totals->frees),
                show_counted((int64_t)totals->threads, "thread", "threads"),
                show_bytes((double)totals->file_bytes));
    if (totals->program_ns)
        page_format(to, TONE_PLAIN, "Without the recorder, the program takes about %s of CPU time.",
                    show_duration((double)totals->program_ns));
    else
        to->paragraph(
            to, TONE_WARNING,
            "The trace has no time of the program. That needs a recording without stacks, "
            "of a program that does more than allocate, and whose processes all end.");
}

static void write_memory(const page *to, const program_report *report)
{
    to->heading(to, "The sites that allocate most often");
    section_allocations(to, report);
    to->heading(to, "Live at the peak, by site");
    section_peak(to, report);
    if (report->live.is_measured) {
        to->heading(to, "Live now, by site");
        section_live(to, report);
    }
    section_plots(to, report);
}

static void write_verdicts(const page *to, const program_report *report, bool in_full)
{
    const report_leaks *leaks = &report->leaks;
    const report_growth *growth = &report->growth;
    if (report->misuse.count) {
        to->heading(to, "Misuse of the heap");
        section_misuse(to, report);
    }
    if (in_full)
        section_suppressions(to, report);
    if (leaks->is_measured && (leaks->is_over_budget || !report_judges_all(leaks) ||
                               (in_full && report->counts.total.allocs)))
        section_leaks(to, report);
    if (growth->is_measured && (in_full || growth->verdict != GROWTH_STEADY)) {
        to->heading(to, "Growth");
        section_growth(to, report);
    } else if (in_full && report->is_running && !report->is_from_outside) {
        to->heading(to, "Growth");
        to->paragraph(to, TONE_FAINT, "Not judged; start the program with exec --watch=1s.");
    }
    if (report->is_from_outside &&
        (growth->is_measured ? growth->verdict != GROWTH_STEADY : in_full)) {
        to->heading(to, "Next");
        section_next_step(to, report);
    }
    /* Not wrapped, so that a search of a log finds each on one line. */
    for (size_t i = 0; i < report->warnings.count; i++)
        to->verbatim(to, arena_format("Warning: %s.", report->warnings.items[i]));
}

static void write_from_outside(const page *to, const program_report *report)
{
    to->heading(to, section_title(report));
    if (report->resident.is_measured)
        section_resident(to, report);
    if (report->counts.process_count > 1) {
        to->heading(to, "Processes");
        section_family(to, report);
    }
    section_plots(to, report);
    write_verdicts(to, report, true);
}

void report_write_text(const page *to, const program_report *report)
{
    if (report->is_from_outside) {
        write_from_outside(to, report);
        return;
    }
    section_counts(to, report);
    if (report->trace.is_measured)
        write_trace(to, &report->trace);
    if (report->profile.is_measured && *report->profile.summary) {
        to->heading(to, "Sampled allocations, by site");
        to->verbatim(to, report->profile.summary);
    }
    if (report->resident.is_measured) {
        to->heading(to, "Resident memory, by part");
        section_resident(to, report);
    }
    if (report->allocations.count > 0)
        write_memory(to, report);
    write_verdicts(to, report, true);
}

void report_write_findings(const page *to, const program_report *report)
{
    write_verdicts(to, report, false);
}

void report_write_outcome(const page *to, const program_report *report)
{
    claim_list claims = program_claims(report);
    if (claims.count)
        page_write_outcome(to, &claims, program_claims_summary(report, &claims));
}

int report_conclude(const program_report *report, FILE *screen, FILE *junit)
{
    claim_list claims = program_claims(report);
    return outcome_conclude(&claims, program_claims_summary(report, &claims), screen, junit);
}
