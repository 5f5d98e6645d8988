#include "base/quantity.h"
#include "benchmark/analysis/cell_metrics.h"
#include "benchmark/analysis/winner.h"
#include "benchmark/present/summary_sections.h"
#include "subjects/deploy.h"

#include <fnmatch.h>
#include <math.h>

/* Starting the processes takes a millisecond or two of every run. */
enum { SHORT_RUN_NS = 50 * MILLISECOND };

/* Without `command`, there is `params`. If that is not exact, it ends in a checksum. */
static const char *deploy_line(const row *sample)
{
    allocator which = {.name = sample->allocator_name,
                       .file = sample->allocator_file,
                       .tuning = text_shell_words(text_unescaped(sample->allocator_env))};
    bool is_cut = fnmatch("* # ???????????????[0-9a-f]", sample->params, 0) == 0;
    const char *words = *sample->command ? text_unescaped(sample->command)
                        : is_cut         ? "YOUR-COMMAND"
                                         : sample->params;
    return text_shell_pasteable(arena_format("%s%s", deploy_prefix(&which), words));
}

/* For leaders of which the first is clearly ahead of system. The others need not be. */
static const char *describe_lead(const winner *best, const char *gain)
{
    const char *first = best->leaders.items[0];
    if (best->leaders.count == 1)
        return arena_format("The winner is %s, at %s. Deploy it with:", first, gain);
    text_list unclear = {0};
    for (size_t i = 0; i < best->leaders.count; i++)
        if (!text_list_has(best->ahead, best->leaders.items[i]))
            text_list_add(&unclear, best->leaders.items[i]);
    return arena_format(
        "%s%s For %s, at %s:",
        best->ahead.count == 1
            ? arena_format("Only %s is clearly ahead of system.", first)
            : arena_format("It is a tie ahead of system: %s.", text_join(best->ahead, ", ")),
        unclear.count
            ? arena_format(" More rounds are needed to place %s.", text_join(unclear, ", "))
            : "",
        first, gain);
}

static void advise(const page *to, const cell_group *group)
{
    if (group->unjudged) {
        to->paragraph(to, TONE_BAD,
                      arena_format("No winner: a run on %s could not be judged, so nothing is "
                                   "ranked.",
                                   group->unjudged->allocator));
        return;
    }
    winner best = winner_choose(group);
    if (best.leaders.count == 0) {
        to->paragraph(to, TONE_BAD, "No winner: the program failed on system, the reference.");
        return;
    }
    const cell *reference = cells_find(group, "system", "direct");
    double usual_ns = cells_median(reference, ROW_FIELD(wall_ns));
    metric_list metrics = cell_metrics_of_group(group);
    if (metrics.count == 0 && !isnan(cells_median(reference, ROW_FIELD(processes))))
        to->paragraph(to, TONE_WARNING,
                      arena_format("Speed goes by the time that the load takes, %s. If it runs for "
                                   "a fixed time, give --metric.",
                                   show_duration(usual_ns)));
    else if (usual_ns < SHORT_RUN_NS && metrics.count == 0)
        to->paragraph(to, TONE_WARNING,
                      arena_format("A run takes only %s, so this compares start-up more than "
                                   "allocation. Give the program more work.",
                                   show_duration(usual_ns)));
    const char *first = best.leaders.items[0];
    const char *leaders = text_join(best.leaders, ", ");
    estimate shown = metrics.count ? cell_metrics_as_value(best.speed, metrics.items) : best.speed;
    const char *gain =
        arena_format("%s the %s of system (%s)", summary_ratio(shown.centre),
                     metrics.count ? metrics.items->name : "speed", summary_interval(shown));
    if (best.contenders == 1) {
        to->paragraph(to, TONE_PLAIN, "No winner: only system has figures from every round.");
    } else if (text_list_has(best.leaders, "system")) {
        if (best.speed.low > 1)
            to->paragraph(
                to, TONE_PLAIN,
                arena_format("%s has %s, but the best of %zu can look that good by chance.", first,
                             gain, best.contenders));
        to->paragraph(
            to, TONE_PLAIN,
            best.leaders.count == 1
                ? "The winner is system: run the program as it is, with no LD_PRELOAD."
                : arena_format("It is a tie: %s. Keep system, or raise --rounds.", leaders));
    } else {
        to->paragraph(to, TONE_GOOD, describe_lead(&best, gain));
        /* Never wrapped, so that it can be pasted. */
        to->verbatim(to, deploy_line(cells_find(group, first, "direct")->first));
    }
}

void summary_advice(const page *to, const cell_set *cells)
{
    for (const cell_group *group = cells->groups; group < cells->groups + cells->count; group++) {
        if (!row_is_program(group->first) || !cells_find(group, "system", "direct"))
            continue;
        to->heading(to, cells->count == 1 ? "What to deploy"
                                          : arena_format("What to deploy for %s", group->title));
        advise(to, group);
    }
}
