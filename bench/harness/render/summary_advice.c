#include "analysis/winner.h"
#include "base/quantity.h"
#include "render/summary.h"
#include "subjects/deploy.h"

#include <fnmatch.h>

/* Starting the processes takes a millisecond or two of every run. */
enum { SHORT_RUN_NS = 50 * MILLISECOND };

/* A command that a row could not hold whole ends in a checksum. Half of it must not be pasted. */
static const char *deploy_line(const row *sample)
{
    allocator which = {.name = sample->allocator_name,
                       .file = sample->allocator_file,
                       .tuning = text_shell_words(sample->allocator_env)};
    bool is_cut = fnmatch("* # ???????????????[0-9a-f]", sample->params, 0) == 0;
    return arena_format("%s%s", deploy_prefix(&which), is_cut ? "YOUR-COMMAND" : sample->params);
}

static void advise(const page *to, const cell_group *group)
{
    winner best = winner_choose(group);
    if (best.leaders.count == 0) {
        to->paragraph(to, TONE_BAD, "No winner: the program failed on system, the reference.");
        return;
    }
    double usual_ns = figures_median(cells_find(group, "system", "direct"), ROW_FIELD(wall_ns));
    if (usual_ns < SHORT_RUN_NS)
        to->paragraph(to, TONE_WARNING,
                      arena_format("A run takes only %s, so this compares start-up more than "
                                   "allocation. Give the program more work.",
                                   show_duration(usual_ns)));
    const char *first = best.leaders.items[0];
    const char *leaders = text_join(best.leaders, ", ");
    const char *gain = arena_format("%s the speed of system (%s)", summary_ratio(best.speed.centre),
                                    summary_interval(best.speed));
    if (best.contenders == 1) {
        to->paragraph(to, TONE_PLAIN, "No winner: only system has figures from every round.");
    } else if (text_list_has(best.leaders, "system")) {
        to->paragraph(
            to, TONE_PLAIN,
            best.leaders.count == 1
                ? "The winner is system: run the program as it is, with no LD_PRELOAD."
                : arena_format("It is a tie: %s. Keep system, or raise --rounds.", leaders));
    } else {
        to->paragraph(to, TONE_GOOD,
                      best.leaders.count == 1
                          ? arena_format("The winner is %s, at %s. Deploy it with:", first, gain)
                          : arena_format("It is a tie ahead of system: %s. For %s, at %s:", leaders,
                                         first, gain));
        /* Never wrapped, so that it can be pasted. */
        to->verbatim(to, text_printable(deploy_line(cells_find(group, first, "direct")->first)));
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
