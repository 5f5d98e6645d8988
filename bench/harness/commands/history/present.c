#include "commands/history/present.h"

#include "base/intern_table.h"
#include "base/output.h"
#include "base/quantity.h"
#include "benchmark/present/changes.h"
#include "render/chart/chart.h"
#include "render/html.h"
#include "render/outcome_line.h"

#include <math.h>

static const char *describe_runs(const past *all)
{
    intern_table machines = {0};
    for (size_t i = 0; i < all->run_count; i++)
        intern_add(&machines, &all->runs[i]->machine, sizeof all->runs[i]->machine);
    return arena_format(
        "%s on %s, from %s to %s.", show_counted((int64_t)all->run_count, "run", "runs"),
        show_counted((int64_t)machines.count, "machine", "machines"), past_short_name(all->runs[0]),
        past_short_name(all->runs[all->run_count - 1]));
}

static bool is_creep(const past_change *change)
{
    return change->last != change->first;
}

static const char *show_level(const past_change *change, double level)
{
    const figure *what = change->series->figure;
    return what->show && isfinite(level) ? what->show(level) : "-";
}

static void add_row(table *rows, const past_change *change)
{
    const past_series *own = change->series;
    tone emphasis = change->fails ? TONE_BAD : change->change < 0 ? TONE_GOOD : TONE_PLAIN;
    table_add(rows, past_suspects(change));
    table_add(rows, own->title);
    table_add(rows, row_subject(own->first));
    table_add(rows, own->figure->name);
    table_add(rows, show_level(change, change->before));
    table_add(rows, show_level(change, change->after));
    table_add_toned(rows, emphasis, changes_percent(change->change));
    table_add_toned(rows, emphasis,
                    arena_format("%s%s%s",
                                 change->fails         ? "fails"
                                 : change->change < 0  ? "better"
                                 : change->is_accepted ? "accepted"
                                                       : "worse",
                                 is_creep(change) ? ", a creep until " : "",
                                 is_creep(change) ? past_short_name(change->last) : ""));
}

/* The last line has room for one reason only. */
static void write_doubts(const page *to, const claim_list *claims, size_t most)
{
    table rows = table_new("ll", "check", "why");
    size_t count = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const claim *each = claims->items[i];
        if (each->state != CLAIM_IN_DOUBT || count++ >= most)
            continue;
        table_add(&rows, each->group ? arena_format("%s %s", each->group, each->name) : each->name);
        table_add(&rows, each->reason);
    }
    page_section(to, "Not judged", &rows);
    if (count > most)
        page_format(to, TONE_FAINT, "--html and --json have the other %zu.", count - most);
}

void past_write(const page *to, const past *all, const past_verdict *found, size_t most)
{
    page_format(to, TONE_PLAIN, "%s%s", describe_runs(all),
                found->count ? "" : " No step was found.");
    bool *is_shown = arena_alloc(found->count, sizeof *is_shown);
    size_t shown = 0;
    for (int any = 0; any < 2; any++) {
        for (size_t i = found->count; shown < most && i-- > 0;) {
            shown += !is_shown[i] && (any || found->changes[i].fails);
            is_shown[i] |= any || found->changes[i].fails;
        }
    }
    table rows = table_new("llllrrrl", "commit", "case", "allocator", "figure", "before", "after",
                           "change", "verdict");
    for (size_t i = 0; i < found->count; i++)
        if (is_shown[i])
            add_row(&rows, &found->changes[i]);
    if (shown > 0)
        to->table(to, &rows);
    if (shown < found->count)
        page_format(to, TONE_FAINT, "--html and --json have the other %zu.", found->count - shown);
    write_doubts(to, &found->claims, most / 5);
    for (size_t i = 0; i < found->notes.count; i++)
        to->paragraph(to, TONE_FAINT, text_printable(found->notes.items[i]));
}

/* An axis gives its ticks no context. */
static const past *charted;

static const char *show_run(double place)
{
    bool is_run = place == floor(place) && place >= 0 && place < (double)charted->run_count;
    return is_run ? past_short_name(charted->runs[(size_t)place]) : "";
}

static void add_point(chart_line *line, const past_run *run, double logarithm)
{
    ARENA_APPEND(line->points, line->count,
                 (chart_point){.x = {(double)run->place, NAN, NAN, 1},
                               .y = {expm1(logarithm), NAN, NAN, 1}});
}

/* Each value has its machine's own level taken out, so a change of machine does not show. */
static chart_line line_of_values(const past_series *own, size_t ink)
{
    chart_line line = {row_subject(own->first), .ink = ink};
    for (size_t i = 0; i < own->count; i++)
        if (!isnan(own->steps.levels[i]))
            add_point(&line, own->readings[i].run,
                      own->logarithms[i] - own->steps.levels[i] + own->steps.path[i]);
    return line;
}

/* It also keeps the scale from making a step of the last digit. */
static chart_line line_of_threshold(const past *all, const past_series *own)
{
    chart_line line = {"the threshold", .ink = INK_UNSURE, .dotted = true};
    add_point(&line, all->runs[0], own->threshold);
    add_point(&line, all->runs[all->run_count - 1], own->threshold);
    return line;
}

static void mark_changes(chart *drawing, panel *to, const past_series *own,
                         const past_verdict *found)
{
    size_t at = 0;
    for (const past_change *each = found->changes; each < found->changes + found->count; each++) {
        if (each->series != own)
            continue;
        while (own->readings[at].run != each->first)
            at++;
        chart_line mark = {each->change > 0 ? "worse from here" : "better from here",
                           .ink = each->change > 0 ? INK_BAD : INK_GOOD};
        add_point(&mark, each->first, own->steps.path[at]);
        chart_add_line(drawing, to, mark);
    }
}

/* For one figure of the series from `first` up to `end`, which share a title. */
static void add_panel(chart *drawing, const past *all, const past_verdict *found,
                      const past_series *first, const past_series *end, intern_table *inks)
{
    panel *to = NULL;
    const past_series *strictest = NULL;
    for (const past_series *each = first; each < end; each++) {
        if (!text_equal(each->figure->check, drawing->name))
            continue;
        chart_line line =
            line_of_values(each, intern_add_text(inks, row_subject(each->first)) % INK_SERIES);
        if (line.count == 0)
            continue;
        if (!strictest)
            to = chart_add_panel(drawing,
                                 (panel){PANEL_LINES, first->title,
                                         .x = {.show = show_run, .kind = AXIS_TIGHT},
                                         .y = {.show = chart_show_change, .has_mark = true}});
        strictest = strictest && strictest->threshold <= each->threshold ? strictest : each;
        chart_add_line(drawing, to, line);
    }
    if (!strictest)
        return;
    chart_add_line(drawing, to, line_of_threshold(all, strictest));
    for (const past_series *each = first; each < end; each++)
        if (each->figure == strictest->figure)
            mark_changes(drawing, to, each, found);
}

static chart chart_of_figure(const past *all, const past_verdict *found, const figure *what,
                             intern_table *inks)
{
    chart drawing = {what->check, arena_format("Trend of %s", what->name),
                     "The change since the first runs, with each machine's own level taken out. "
                     "Lower is better. The upper dotted line is the size of the threshold.",
                     .columns = 2};
    const past_series *last = all->series + all->count;
    for (const past_series *first = all->series, *end = first; first < last; first = end) {
        while (end < last && end->title == first->title)
            end++;
        add_panel(&drawing, all, found, first, end, inks);
    }
    return drawing;
}

void past_write_html(FILE *stream, const past *all, const past_verdict *found)
{
    page to = html_begin_document(stream, "memsys history", NULL);
    page_write_outcome(&to, &found->claims, NULL);
    past_write(&to, all, found, SIZE_MAX);
    charted = all;
    intern_table inks = {0};
    for (size_t f = 0; f < past_figure_count; f++) {
        chart drawing = chart_of_figure(all, found, &past_figures[f], &inks);
        if (drawing.count > 0)
            chart_write_html(stream, &drawing);
    }
    charted = NULL;
    html_end_document(stream);
}

static json_t *change_to_json(const past_change *change)
{
    const row *first = change->series->first;
    const figure *what = change->series->figure;
    return json_pack(
        "{so so so so so ss so so sI so so ss so so so sb sb}", "commit",
        output_json_text(change->first->commit), "date", json_text_or_null(change->first->date),
        "previous_commit", output_json_text(change->previous->commit), "earliest_commit",
        output_json_text(change->earliest->commit), "last_commit",
        output_json_text(change->last->commit), "kind", is_creep(change) ? "creep" : "step",
        "workload", output_json_text(first->workload), "params", output_json_text(first->params),
        "threads", (json_int_t)first->threads, "allocator", output_json_text(first->allocator),
        "mode", output_json_text(first->mode), "check", what->check, "change",
        json_number_or_null(change->change), "before",
        what->show ? json_number_or_null(change->before) : json_null(), "after",
        what->show ? json_number_or_null(change->after) : json_null(), "accepted",
        change->is_accepted, "fails", change->fails);
}

json_t *past_to_json(const past *all, const past_verdict *found)
{
    json_t *changes = json_array();
    for (size_t i = 0; i < found->count; i++)
        json_array_append_new(changes, change_to_json(&found->changes[i]));
    return json_pack("{si so sI so so}", "format", 1, "outcome", outcome_to_json(&found->claims),
                     "runs", (json_int_t)all->run_count, "latest_commit",
                     output_json_text(all->runs[all->run_count - 1]->commit), "changes", changes);
}
