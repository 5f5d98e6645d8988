/* The two pages: the answer first, then the charts, then every figure. */
#include "benchmark/present/html_documents.h"

#include "base/quantity.h"
#include "benchmark/analysis/stats_cost.h"
#include "benchmark/present/changes.h"
#include "benchmark/present/charts/charts.h"
#include "benchmark/present/summary.h"
#include "render/outcome_line.h"

#include <math.h>

static void write_contents(FILE *stream, chart_list charts)
{
    fputs("<nav>", stream);
    for (const chart *each = charts.items; each < charts.items + charts.count; each++)
        if (each->count > 0)
            fprintf(stream, "<a href=\"#%s\">%s</a>", each->name, each->title);
    fputs("<a href=\"#tables\">Tables</a></nav>\n", stream);
}

static void write_charts_and_open_tables(FILE *stream, chart_list charts)
{
    for (const chart *each = charts.items; each < charts.items + charts.count; each++)
        if (each->count > 0)
            chart_write_html(stream, each);
    fputs("<section id=\"tables\"><h2>Tables</h2>\n", stream);
}

const char *html_describe_machine(const cell_set *cells)
{
    if (cells->count == 0)
        return "no samples";
    const row *first = cells->groups[0].first;
    for (size_t i = 0; i < cells->rows.count; i++)
        if (!text_equal(cells->rows.items[i].cpu_model, first->cpu_model))
            return "several CPU models";
    text_list parts = {0};
    const char *const facts[] = {first->cpu_model,
                                 first->cpu_count > 0
                                     ? arena_format("%s CPU%s", show_count(first->cpu_count),
                                                    first->cpu_count == 1 ? "" : "s")
                                     : "",
                                 first->kernel, first->tool_version};
    for (size_t i = 0; i < LENGTH(facts); i++)
        if (*facts[i])
            text_list_add(&parts, facts[i]);
    return parts.count ? text_join(parts, " \u00b7 ") : "machine not named";
}

static void write_winner(FILE *stream, const ranking *ranks, ranking_measure by,
                         const char *baseline)
{
    text_list winners = {0};
    double ratio = NAN;
    for (size_t i = 0; ranks->count > 1 && i < ranks->count; i++) {
        const standing *own = &ranks->allocators[i].by[by];
        if (own->place == 1 && isfinite(own->ratio.centre)) {
            text_list_add(&winners, ranks->allocators[i].name);
            ratio = own->ratio.centre;
        }
    }
    if (winners.count > 0)
        html_write_card(
            stream, by == RANK_BY_SPEED ? "Fastest" : "Least memory", "", text_join(winners, ", "),
            winners.count > 1 ? "noise cannot tell these apart"
                              : arena_format("%s\u00d7 the %s of %s", show_three_digits(ratio),
                                             by == RANK_BY_SPEED ? "speed" : "peak RSS", baseline));
}

static void write_stats_cost(FILE *stream, const cell_set *cells)
{
    overall_cost overall = stats_cost_overall(stats_cost_find(cells), NULL);
    estimate cost = overall.ratio;
    if (overall.is_fault || (cost.count == 0 && overall.faults)) {
        html_write_card(stream, "Cost of stats", "warning", "Unknown",
                        "clearly negative, which is a fault of measurement");
    } else if (cost.count > 0) {
        const char *interval =
            isnan(cost.low) ? "too few rounds for an interval"
                            : arena_format("95%% interval %s to %s", changes_percent(cost.low - 1),
                                           changes_percent(cost.high - 1));
        html_write_card(stream, "Cost of stats", "", changes_percent(cost.centre - 1),
                        overall.faults ? arena_format("%s; faults of measurement left out: %zu",
                                                      interval, overall.faults)
                                       : interval);
    }
}

void html_write_results(FILE *stream, const cell_set *cells, const char *against,
                        const claim_list *claims)
{
    page to = html_begin_document(stream, "memsys results", NULL);
    to.paragraph(&to, TONE_FAINT, html_describe_machine(cells));
    page_write_outcome(&to, claims, NULL);
    if (cells->count == 1 && row_is_program(cells->groups->first))
        to.paragraph(&to, TONE_PLAIN, cells->groups->first->params);
    int64_t findings = 0, warned = 0;
    for (size_t i = 0; i < cells->rows.count; i++) {
        findings += row_is_finding(&cells->rows.items[i]);
        warned += *cells->rows.items[i].warnings != '\0';
    }
    ranking ranks = ranking_make(cells, against);
    fputs("<div class=\"cards\">", stream);
    write_winner(stream, &ranks, RANK_BY_SPEED, baseline_name(cells, against));
    write_winner(stream, &ranks, RANK_BY_MEMORY, baseline_name(cells, against));
    write_stats_cost(stream, cells);
    html_write_card(
        stream, "Findings", findings ? "bad" : "", findings ? show_count(findings) : "None",
        arena_format("in %s samples%s", show_count((int64_t)cells->rows.count),
                     warned ? arena_format("; %s carry a warning", show_count(warned)) : ""));
    fputs("</div>\n", stream);
    chart_list charts = charts_of_results(cells, against);
    write_contents(stream, charts);
    summary_findings(&to, cells);
    summary_replay(&to, cells, against, true);
    summary_advice(&to, cells);
    summary_ranking(&to, cells, against, false);
    summary_timers_verdict(&to, cells, against);
    write_charts_and_open_tables(stream, charts);
    summary_write(&to, cells, against);
    fputs("</section>", stream);
    html_end_document(stream);
}

void html_write_changes(const page *to, const comparison *whole)
{
    chart_list charts = charts_of_changes(whole);
    write_contents(to->stream, charts);
    changes_write_failures(to, whole);
    write_charts_and_open_tables(to->stream, charts);
    changes_write(to, whole, true);
    fputs("</section>", to->stream);
}
