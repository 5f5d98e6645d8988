#include "base/command.h"
#include "base/intern_table.h"
#include "base/output.h"
#include "benchmark/analysis/allocator_builds.h"
#include "benchmark/analysis/outputs.h"
#include "benchmark/analysis/row_claims.h"
#include "benchmark/present/benchfmt.h"
#include "benchmark/present/charts/charts.h"
#include "benchmark/present/html_documents.h"
#include "benchmark/present/summary.h"
#include "benchmark/rows/read.h"
#include "outcome/outcome.h"
#include "program/present/document.h"
#include "program/present/report_text.h"
#include "program/report/report_json.h"
#include "render/markdown.h"
#include "render/outcome_line.h"
#include "render/terminal.h"

typedef struct report_settings {
    const char *html, *markdown, *json, *junit, *svg, *benchfmt, *against;
    int chart;
    bool details, allow_missing;
} report_settings;

#define FIELD(name) offsetof(report_settings, name)
static const option options[] = {
    {"html", "FILE", OPTION_FILE, FIELD(html), .help = "Write one self-contained page with charts"},
    {"markdown", "FILE", OPTION_FILE, FIELD(markdown), .help = "Write the tables as Markdown"},
    {"json", "FILE", OPTION_FILE, FIELD(json),
     .help = "Write the samples, each cell's figures and the ranking"},
    OUTCOME_JUNIT_OPTION(report_settings),
    {"benchfmt", "FILE", OPTION_FILE, FIELD(benchfmt),
     .help = "Write the samples in Go's benchmark format, for benchstat or Bencher"},
    {"svg", "FILE", OPTION_FILE, FIELD(svg), .help = "Write one of the page's charts"},
    {"chart", "NAME", OPTION_CHOICE, FIELD(chart), "The chart for --svg", "ranking",
     .choices = chart_names},
    {"against", "LABEL", OPTION_TEXT, FIELD(against),
     .help = "Give ratios to this allocator, not to system/direct"},
    {"details", NULL, OPTION_FLAG, FIELD(details),
     .help = "Print every table or stack, not just one screen"},
    {"allow-missing", NULL, OPTION_FLAG, FIELD(allow_missing),
     .help = "Leave out absent shards and empty files"},
    {0},
};

static void require_label(const cell_set *cells, const char *label)
{
    intern_table seen = {0};
    text_list labels = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++)
        for (const cell *each = group->cells; each < group->cells + group->count; each++)
            if (intern_add_text(&seen, each->first->allocator) == labels.count)
                text_list_add(&labels, each->first->allocator);
    text_require_known("against", "label", label, labels);
}

static void write_chart(FILE *stream, const cell_set *cells, const report_settings *settings)
{
    chart_list charts = charts_of_results(cells, settings->against);
    const chart *wanted = &charts.items[settings->chart];
    text_list possible = {0};
    for (size_t i = 0; i < charts.count; i++)
        if (charts.items[i].count > 0)
            text_list_add(&possible, charts.items[i].name);
    if (wanted->count == 0)
        give_up("--chart: these results have nothing for '%s'. They can give: %s", wanted->name,
                possible.count ? text_join(possible, ", ") : "none");
    chart_write_svg(stream, wanted);
}

static int report_exec(program_report *saved, const report_settings *settings, output *html,
                       output *markdown, FILE *junit)
{
    if (settings->json || settings->svg || settings->benchfmt || settings->against)
        give_up("--json, --svg, --benchfmt and --against are for CSV results; a report of exec "
                "gives --html "
                "and --markdown");
    if (settings->details)
        saved->top = 0;
    if (html)
        document_write(html->stream, saved);
    if (markdown) {
        page to = markdown_page(markdown->stream, "memsys: where the memory goes");
        report_write_outcome(&to, saved);
        report_write_text(&to, saved);
    }
    page screen = terminal_page(output_for_people());
    (html || markdown ? report_write_findings : report_write_text)(&screen, saved);
    int status = report_conclude(saved, screen.stream, junit);
    return report_has_failed(saved) ? EXIT_FINDING : status;
}

static int report(const void *untyped, text_list operands)
{
    const report_settings *settings = untyped;
    if (operands.count == 0)
        give_up("report needs results: a CSV file as `run --csv=FILE` writes it, or a folder");
    output *html = output_open(settings->html), *markdown = output_open(settings->markdown);
    output *json = output_open(settings->json), *svg = output_open(settings->svg);
    output *junit = output_open(settings->junit), *benchfmt = output_open(settings->benchfmt);

    results saved;
    problem error;
    if (!results_read(operands, &saved, &error))
        give_up("%s", error.text);
    if (saved.exec)
        return report_exec(report_load(saved.exec, operands.items[0]), settings, html, markdown,
                           junit ? junit->stream : NULL);
    for (size_t i = 0; i < saved.notes.count; i++)
        complain("%s", saved.notes.items[i]);
    label_clashes clashes = allocator_builds_separate(saved.rows);
    for (const label_clash *each = clashes.items; each < clashes.items + clashes.count; each++)
        complain("%s. The second is shown as '%s'", each->account, each->new_label);
    outputs_compare_saved(saved.rows); /* joined runs can show what none of them did alone */
    cell_set cells = cells_group(saved.rows);
    if (settings->against)
        require_label(&cells, settings->against);
    claim_list claims = row_claims("report", &cells);
    row_claims_add_files(&claims, NULL, &saved, settings->allow_missing);

    if (benchfmt && !benchfmt_write(benchfmt->stream, &cells))
        give_up("--benchfmt: no sample here is a timing that is ok; `report` alone says why");
    if (svg)
        write_chart(svg->stream, &cells, settings);
    if (html)
        html_write_results(html->stream, &cells, settings->against, &claims);
    if (markdown) {
        page to = markdown_page(markdown->stream, "memsys results");
        page_write_outcome(&to, &claims, NULL);
        summary_write(&to, &cells, settings->against);
    }
    summary_write_json(json, &cells, settings->against, &claims);

    page screen = terminal_page(output_for_people());
    if (html || markdown || json || svg || benchfmt)
        summary_findings(&screen, &cells);
    else
        summary_show(&screen, &cells, settings->against, settings->details);
    return outcome_conclude(&claims, NULL, screen.stream, junit ? junit->stream : NULL);
}

const command report_command = {
    .name = "report",
    .summary = "Turn saved results into tables, Markdown or a page with charts",
    .operands = "RESULTS...",
    .description = "Reads CSV files, or folders of them, as one result, or one JSON file of "
                   "exec. With no file to write, it "
                   "prints the tables that the run printed. Like the run, it exits with 1 if the "
                   "results hold a finding, and with 2 if some of them could not be judged.",
    .example = "report results/latest.csv --html=results/latest.html",
    .options = options,
    .settings_size = sizeof(report_settings),
    .run = report,
};
