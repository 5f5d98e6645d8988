/* For rows of `time`: what to deploy, and how. */
#include "base/quantity.h"
#include "benchmark/analysis/cell_metrics.h"
#include "benchmark/analysis/warnings.h"
#include "benchmark/analysis/winner.h"
#include "benchmark/present/summary.h"
#include "statistics/search.h"
#include "subjects/deploy.h"
#include "subjects/recipe.h"

#include <fnmatch.h>
#include <math.h>

/* Starting the processes takes a millisecond or two of every run. */
enum { SHORT_RUN_NS = 50 * MILLISECOND };

/* A file may lack `deploy_env` and `command`. If `params` is not exact, it ends in a checksum. */
static recipe recipe_of(const row *sample)
{
    const char *variables = text_unescaped(sample->deploy_env);
    if (!*variables) {
        const char *file = deploy_file(&(allocator){.file = sample->allocator_file});
        variables = arena_format("%s %s",
                                 text_equal(sample->allocator_name, "system")
                                     ? ""
                                     : text_shell_word(arena_format("LD_PRELOAD=%s", file)),
                                 text_unescaped(sample->allocator_env));
    }
    bool is_cut = fnmatch("* # ???????????????[0-9a-f]", sample->params, 0) == 0;
    return recipe_write(variables, *sample->command ? text_unescaped(sample->command)
                                   : is_cut         ? "YOUR-COMMAND"
                                                    : sample->params);
}

/* Nothing is wrapped, so that it can be pasted. The shell's line comes last, for scripts. */
static void write_recipe(const page *to, recipe how)
{
    if (how.dockerfile) {
        to->paragraph(to, TONE_PLAIN, "In a Dockerfile:");
        to->verbatim(to, how.dockerfile);
        to->paragraph(to, TONE_PLAIN, "In a systemd unit:");
        to->verbatim(to, how.systemd);
    } else {
        to->paragraph(to, TONE_WARNING,
                      "A value is not printable text, so there is no Dockerfile or systemd unit.");
    }
    if (how.package)
        page_format(to, TONE_PLAIN, "In a shell, with Debian's package %s:", how.package);
    else
        to->paragraph(to, TONE_PLAIN, "In a shell:");
    to->verbatim(to, how.shell);
}

/* For leaders of which the first is clearly ahead of the reference. The others need not be. */
static const char *describe_lead(const winner *best, const char *reference, const char *gain)
{
    const char *first = best->leaders.items[0];
    if (best->leaders.count == 1)
        return arena_format("The winner is %s, at %s.", first, gain);
    text_list unclear = {0};
    for (size_t i = 0; i < best->leaders.count; i++)
        if (!text_list_has(best->ahead, best->leaders.items[i]))
            text_list_add(&unclear, best->leaders.items[i]);
    return arena_format(
        "%s%s Take %s, at %s.",
        best->ahead.count == 1
            ? arena_format("Only %s is clearly ahead of %s.", first, reference)
            : arena_format("It is a tie ahead of %s: %s.", reference, text_join(best->ahead, ", ")),
        unclear.count
            ? arena_format(" More rounds are needed to place %s.", text_join(unclear, ", "))
            : "",
        first, gain);
}

static const char *describe_gain(const cell_group *group, const winner *best)
{
    metric_list metrics = cell_metrics_of_group(group);
    estimate shown =
        metrics.count ? cell_metrics_as_value(best->speed, metrics.items) : best->speed;
    return arena_format(
        "%s the %s of %s (%s)%s", summary_ratio(shown.centre),
        metrics.count ? metrics.items->name : "speed", baseline_label(group),
        summary_interval(shown),
        isnan(best->memory.centre)
            ? ""
            : arena_format(" and %s its peak RSS", summary_ratio(best->memory.centre)));
}

static void write_cautions(const page *to, const cell_group *group)
{
    const cell *reference = cells_reference(group);
    double usual_ns = cells_median(reference, ROW_FIELD(wall_ns));
    if (cell_metrics_of_group(group).count)
        return;
    if (!isnan(cells_median(reference, ROW_FIELD(processes))))
        page_format(to, TONE_WARNING,
                    "Speed goes by the time that the load takes, %s. If it runs for a fixed time, "
                    "give --metric.",
                    show_duration(usual_ns));
    else if (usual_ns < SHORT_RUN_NS)
        page_format(to, TONE_WARNING,
                    "A run takes only %s, so this compares start-up more than allocation. Give the "
                    "program more work.",
                    show_duration(usual_ns));
}

static void write_limit(const page *to, const cell_group *group, const winner *best)
{
    const cell *first = cells_find(group, best->leaders.items[0], "direct");
    estimate speed = speed_time_ratio(best->fastest, first);
    page_format(to, TONE_PLAIN, "The goal is the least memory within %d%% of the fastest, %s.%s",
                SEARCH_SLOWER_PERCENT, best->fastest->first->allocator,
                first == best->fastest
                    ? ""
                    : arena_format(" %s has %s its speed (%s).", first->first->allocator,
                                   summary_ratio(speed.centre), summary_interval(speed)));
}

static void advise(const page *to, const cell_group *group, bool is_tuned)
{
    if (group->unjudged) {
        page_format(to, TONE_BAD,
                    "No winner: a run on %s could not be judged, so nothing is ranked.",
                    group->unjudged->allocator);
        return;
    }
    winner best = winner_choose(group);
    const char *reference = baseline_label(group);
    if (best.leaders.count == 0 || row_is_search(group->first)) {
        page_format(to, TONE_BAD, "No winner: %s.",
                    best.leaders.count
                        ? "the search ended before its fresh rounds"
                        : arena_format("the program failed on %s, the reference", reference));
        return;
    }
    write_cautions(to, group);
    if (best.stalling.count)
        page_format(to, TONE_WARNING,
                    "Left out for long stalls, which make it too slow on average: %s. If the "
                    "machine caused them, raise --rounds.",
                    text_join(best.stalling, ", "));
    if (best.contenders + best.stalling.count == 1) {
        page_format(to, TONE_PLAIN, "No winner: only %s has figures from every round.", reference);
        return;
    }
    bool by_memory = row_wants_least_memory(group->first);
    if (by_memory)
        write_limit(to, group, &best);
    const cell *chosen = winner_to_deploy(group, &best);
    if (chosen) {
        to->paragraph(to, TONE_GOOD, describe_lead(&best, reference, describe_gain(group, &best)));
        write_recipe(to, recipe_of(chosen->first));
        return;
    }
    if (by_memory && best.memory.high < 1)
        page_format(to, TONE_PLAIN,
                    "%s has %s, but these rounds leave its size or its speed in doubt.",
                    best.leaders.items[0], describe_gain(group, &best));
    else if (!by_memory && best.speed.low > 1)
        page_format(to, TONE_PLAIN, "%s has %s, but the best of %zu can look that good by chance.",
                    best.leaders.items[0], describe_gain(group, &best), best.contenders);
    if (best.leaders.count == 1)
        page_format(to, TONE_PLAIN,
                    "The winner is %s: run the program as it is, with no LD_PRELOAD.", reference);
    else
        page_format(to, TONE_PLAIN, "It is a tie: %s. Keep %s, or raise --rounds%s.",
                    text_join(best.leaders, ", "), reference, is_tuned ? " and --budget" : "");
}

/* The group of the same program among those from `start` to `end`, or NULL. */
static const cell_group *same_program(const cell_group *group, const cell_group *start,
                                      const cell_group *end)
{
    while (start < end && !text_equal(start->first->params, group->first->params))
        start++;
    return start < end ? start : NULL;
}

static const cell_group *search_of(const cell_set *cells, const cell_group *group)
{
    return same_program(group, cells->groups + cells->count, cells_end(cells));
}

static bool is_trial(const cell_group *group)
{
    return row_is_program(group->first) && cells_reference(group);
}

static const char *heading_for(const cell_set *cells, const cell_group *group, const char *heading)
{
    return cells->count <= 1 ? heading : arena_format("%s for %s", heading, group->title);
}

static const char *best_of(const cell_group *group)
{
    winner best = winner_choose(group);
    return best.leaders.count == 0                              ? "-"
           : best.leaders.count == 1                            ? best.leaders.items[0]
           : text_list_has(best.leaders, baseline_label(group)) ? "none is clear"
                                                                : text_join(best.leaders, ", ");
}

/* Lines to deploy would take a screen for each program, and `time` on that one gives them. */
static void list_suite(const page *to, const cell_set *cells)
{
    table rows = table_new("lll", "program", "fastest", "command");
    text_list brief = {0};
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        if (!is_trial(group) || !text_after(group->first->workload, ROW_IN_SUITE))
            continue;
        const char *name = text_after(group->title, ROW_IN_SUITE);
        table_add(&rows, name);
        table_add(&rows, best_of(group));
        table_add(&rows, group->first->params);
        if (cell_metrics_of_group(group).count == 0 &&
            cells_median(cells_reference(group), ROW_FIELD(wall_ns)) < SHORT_RUN_NS)
            text_list_add(&brief, name);
    }
    if (page_section(to, "The programs", &rows) && brief.count)
        page_format(
            to, TONE_WARNING,
            "A run of under %s compares start-up more than allocation. Give more work to: %s.",
            show_duration(SHORT_RUN_NS), text_join(brief, ", "));
}

void summary_advice(const page *to, const cell_set *cells)
{
    list_suite(to, cells);
    for (const cell_group *group = cells->groups; group < cells_end(cells); group++) {
        bool has_final = row_is_search(group->first) &&
                         same_program(group, cells->groups, cells->groups + cells->count);
        if (!is_trial(group) || has_final || text_after(group->first->workload, ROW_IN_SUITE))
            continue;
        to->heading(to, heading_for(cells, group, "What to deploy"));
        advise(to, group, search_of(cells, group));
    }
}

static void describe_search(const page *to, const cell_group *tried, const cell_group *final)
{
    int64_t runs = 0;
    text_list stopped = {0};
    for (const cell *each = tried->cells; each < tried->cells + tried->count; each++) {
        runs += (int64_t)each->count;
        if (warnings_has(each->rows[each->count - 1], WARNING_TOO_SLOW))
            text_list_add(&stopped, each->first->allocator);
    }
    page_format(to, TONE_FAINT,
                "The search tried %zu contenders in %s runs. All figures are from %zu fresh rounds "
                "of these finalists.%s",
                tried->count, show_count(runs), cells_reference(final)->count,
                stopped.count ? arena_format(" Left out as far too slow, or hanging: %s.",
                                             text_join(stopped, ", "))
                              : "");
}

static void add_trade(table *rows, const cell *each, const cell *reference)
{
    estimate speed = speed_time_ratio(reference, each);
    estimate memory = statistics_ratio_interval(ranking_compare_peaks(each, reference));
    table_add(rows, each->first->allocator);
    summary_add_speed(rows, speed, speed, each == reference);
    table_add(rows, summary_ratio(memory.centre));
    table_add_toned(rows, TONE_FAINT, each == reference ? "" : summary_interval(memory));
}

void summary_trade(const page *to, const cell_set *cells)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        const cell_group *tried = search_of(cells, group);
        if (!is_trial(group) || !(tried || row_wants_least_memory(group->first)))
            continue;
        ranking order = ranking_of_group(group, NULL, NULL);
        table rows =
            table_new("lrrrr", "allocator", "speed", "95% interval", "peak RSS", "95% interval");
        for (size_t i = 0; i < order.count; i++)
            add_trade(&rows, baseline_main_cell(group, order.allocators[i].label),
                      cells_reference(group));
        if (page_section(to, heading_for(cells, group, "Speed against memory"), &rows) && tried)
            describe_search(to, tried, group);
    }
}

json_t *summary_deploy_to_json(const cell_set *cells)
{
    if (cells->count != 1 || !is_trial(cells->groups))
        return json_null();
    winner best = winner_choose(cells->groups);
    const cell *chosen = winner_to_deploy(cells->groups, &best);
    if (!chosen)
        return json_null();
    recipe how = recipe_of(chosen->first);
    return json_pack("{s:o,s:o,s:s?,s:s?,s:s?}", "allocator",
                     output_json_text(chosen->first->allocator), "shell",
                     output_json_text(how.shell), "dockerfile", how.dockerfile, "systemd",
                     how.systemd, "package", how.package);
}
