/* The sections that say what went wrong, and in what setting. */
#include "benchmark/present/summary_sections.h"

#include "base/quantity.h"

#include <inttypes.h>
#include <math.h>

/* Beyond so many, a list says nothing that its start does not. */
enum { MOST_LISTED = 40, MOST_SPELLED_OUT = 4 };

static void list_cells(const page *to, const cell_set *cells, const char *heading,
                       bool (*is_listed)(const row *sample))
{
    table rows = table_new("lrlrl", "workload", "threads", "allocator", "samples", "finding");
    const cell_group *latest = NULL;
    for (const cell_group *group = cells->groups; group < cells_end(cells); group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            const row *first = NULL;
            size_t count = 0;
            for (size_t i = 0; i < each->count; i++)
                if (is_listed(each->rows[i]) && count++ == 0)
                    first = each->rows[i];
            if (!first)
                continue;
            summary_add_group(&rows, group, &latest);
            table_add(&rows, summary_cell_name(each));
            table_add(&rows, arena_format("%zu of %zu", count, each->count));
            table_add_toned(&rows, TONE_BAD, row_describe_finding(first));
        }
    }
    page_section(to, heading, &rows);
}

void summary_findings(const page *to, const cell_set *cells)
{
    list_cells(to, cells, "Findings", row_is_finding);
    list_cells(to, cells, "Not judged", row_is_unjudged);
    summary_stacks(to, cells, true);
    summary_outputs(to, cells, true);
}

static const char *with_line_breaks(const char *stacks)
{
    char *text = arena_format("%s", stacks);
    char *end = text;
    for (const char *at = stacks; *at; end++) {
        const char *next_line = text_after(at, ROW_LINE_BREAK);
        *end = (char)(next_line ? '\n' : *at);
        at = next_line ? next_line : at + 1;
    }
    *end = '\0';
    return text;
}

void summary_stacks(const page *to, const cell_set *cells, bool of_leaks)
{
    for (const row *sample = cells->rows.items; sample < cells->rows.items + cells->rows.count;
         sample++) {
        if (!*sample->stacks || row_is_finding(sample) != of_leaks)
            continue;
        to->heading(to, arena_format("%s %s, %" PRId64 " thread%s",
                                     of_leaks ? "Leaks of" : "Top allocation sites of",
                                     sample->workload, sample->threads,
                                     sample->threads == 1 ? "" : "s"));
        to->verbatim(to, with_line_breaks(sample->stacks));
    }
}

static bool add_once(text_list *seen, const char *text)
{
    return seen->count < MOST_LISTED && text_list_add_once(seen, text);
}

static void add_allocator(table *rows, text_list *seen, const row *sample)
{
    bool renamed = *sample->allocator_name &&
                   !text_equal(sample->allocator_name, sample->allocator) &&
                   *sample->allocator_version;
    const char *version =
        renamed ? arena_format("%s %s", sample->allocator_name, sample->allocator_version)
        : *sample->allocator_version ? sample->allocator_version
                                     : "unknown";
    const char *file = *sample->allocator_env ? arena_format("%s with %s", sample->allocator_file,
                                                             sample->allocator_env)
                                              : sample->allocator_file;
    if (!add_once(seen, arena_format("%s\n%s\n%s", sample->allocator, version, file)))
        return;
    table_add(rows, sample->allocator);
    table_add(rows, version);
    table_add(rows, file);
}

static const char *describe_machine(const row *sample)
{
    text_list parts = {0};
    const char *const facts[] = {sample->cpu_model,
                                 sample->cpu_count == NOT_MEASURED
                                     ? ""
                                     : arena_format("%" PRId64 " usable CPU%s", sample->cpu_count,
                                                    sample->cpu_count == 1 ? "" : "s"),
                                 sample->kernel,
                                 *sample->thp_mode ? arena_format("huge pages %s", sample->thp_mode)
                                                   : "",
                                 sample->tool_version,
                                 sample->compiler};
    for (size_t i = 0; i < LENGTH(facts); i++)
        if (*facts[i])
            text_list_add(&parts, facts[i]);
    return text_join(parts, ", ");
}

/* A title shows only what sets a case apart from the others, so the rest is said here. A suite's
 * parameters would be a page of defaults. */
static void describe_work(const cell_set *cells, text_list *lines)
{
    text_list work = {0};
    text_list settings = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        const row *first = group->first;
        if (row_is_program(first))
            continue;
        if (*first->params)
            add_once(&work, arena_format("%s:%s", first->workload, first->params));
        if (!isnan(first->scale) && first->scale != 1)
            add_once(&settings, arena_format("--scale=%.15g", first->scale));
        if (first->seed != NOT_MEASURED && first->seed != 1)
            add_once(&settings, arena_format("--seed=%" PRId64, first->seed));
        if (row_unusual_placement(first))
            add_once(&settings, arena_format("--%s", row_unusual_placement(first)));
    }
    for (size_t i = 0; work.count <= MOST_SPELLED_OUT && i < work.count; i++)
        add_once(lines, arena_format("Workload: %s", work.items[i]));
    if (settings.count)
        add_once(lines, text_join(settings, " "));
}

void summary_setting(const page *to, const cell_set *cells)
{
    table rows = table_new("lll", "allocator", "version", "file");
    text_list allocators = {0};
    text_list lines = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        for (const cell *each = group->cells; each < group->cells + group->count; each++) {
            /* Joined runs may have had different libraries under one label, or other machines. */
            for (size_t i = 0; i < each->count; i++) {
                if (i > 0 && text_equal(each->rows[i]->run_id, each->rows[i - 1]->run_id))
                    continue;
                add_allocator(&rows, &allocators, each->rows[i]);
                add_once(&lines, describe_machine(each->rows[i]));
            }
        }
        if (group->first->verify == 1)
            add_once(&lines,
                     "Contents were verified, so the times are mostly those of verification.");
        if (text_equal(group->first->timer, "hyperfine") && !row_is_program(group->first))
            add_once(&lines,
                     isnan(cells_median(group->cells, ROW_FIELD(startup_ns)))
                         ? "hyperfine timed whole processes, with their start, warm-up and end."
                         : "hyperfine timed whole processes. Their start, warm-up and end are "
                           "taken out.");
    }
    describe_work(cells, &lines);
    if (!page_section(to, "Measured with", &rows))
        return;
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i])
            to->paragraph(to, TONE_FAINT, lines.items[i]);
}

void summary_verdict(const page *to, const cell_set *cells)
{
    int64_t findings = 0;
    int64_t unjudged = 0;
    int64_t balanced = 0;
    int64_t guarded = 0;
    int64_t retaken = 0;
    for (const row *sample = cells->rows.items; sample < cells->rows.items + cells->rows.count;
         sample++) {
        findings += row_is_finding(sample);
        unjudged += row_is_unjudged(sample);
        balanced += sample->live_blocks != NOT_MEASURED;
        guarded += *sample->swap_guard != '\0';
        retaken += sample->retakes > 0;
    }
    const char *samples = arena_format(
        "%s sample%s%s", show_count((int64_t)cells->rows.count), cells->rows.count == 1 ? "" : "s",
        retaken ? arena_format(" (%s retaken)", show_count(retaken)) : "");
    to->heading(to, "Verdict");
    const char *cost = summary_overall_cost(cells);
    if (cost)
        to->paragraph(to, TONE_PLAIN, cost);
    if (findings)
        page_format(to, TONE_BAD, "Findings in %s of %s; they are listed at the top.",
                    show_count(findings), samples);
    else if (unjudged)
        page_format(to, TONE_BAD, "%s of %s could not be judged; they are listed at the top.",
                    show_count(unjudged), samples);
    else if (guarded)
        page_format(to, TONE_GOOD,
                    "No finding in %s: all %s counted ones balanced, and the swap guard held.",
                    samples, show_count(balanced));
    else
        page_format(to, TONE_GOOD, "No finding in %s.", samples);
}
