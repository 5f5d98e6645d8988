/* The blocks that were not freed, by site, and the verdict on them. */
#include "program/present/sections.h"

#include "base/quantity.h"
#include "profile/export/formats.h"
#include "program/present/frames.h"

#include <math.h>

/* So many stacks are made into text at a time, which bounds the memory that it takes. */
enum { STACKS_AT_ONCE = 1000 };
enum { COMMANDS_SHOWN = 3 };

static const char *describe_budget(report_amount most)
{
    text_list budget = {0};
    if (!isnan(most.blocks))
        text_list_add(&budget, show_counted((int64_t)most.blocks, "block", "blocks"));
    if (!isnan(most.bytes))
        text_list_add(&budget, show_counted((int64_t)most.bytes, "byte", "bytes"));
    return text_join(budget, " and ");
}

static const char *describe(const report_leaks *leaks, const memsys_totals *totals)
{
    const char *budget = describe_budget(leaks->budget);
    if (leaks->is_over_budget)
        return arena_format("Over the budget of %s. %s", budget,
                            leaks->charge == CHARGES_ALL && totals->reachable_blocks
                                ? "--lost charges only the blocks that nothing points to."
                                : "To fail only on new leaks, use --write-suppressions=FILE once, "
                                  "and then --suppressions=FILE.");
    if (!report_judges_all(leaks))
        return "No verdict: not every block could be judged.";
    if (leaks->charged.blocks > 0)
        return arena_format("Within the budget of %s.", budget);
    return arena_format("Nothing is %s%s.", leaks->charge == CHARGES_LOST ? "lost" : "left",
                        totals->suppressed_blocks ? " but what is suppressed" : "");
}

static memsys_totals sum_by_kind(const report_leaks *leaks)
{
    uint64_t blocks[MEMSYS_KIND_REACHABLE + 1] = {0}, bytes[MEMSYS_KIND_REACHABLE + 1] = {0};
    memsys_totals totals = {.suppressed_blocks = (uint64_t)leaks->suppressed.blocks,
                            .suppressed_bytes = (uint64_t)leaks->suppressed.bytes};
    for (size_t i = 0; i < leaks->groups.count; i++) {
        const report_group *each = &leaks->groups.items[i];
        blocks[each->leak.kind] += (uint64_t)each->count;
        bytes[each->leak.kind] += (uint64_t)each->bytes;
        totals.live_blocks += (uint64_t)each->count;
        totals.live_bytes += (uint64_t)each->bytes;
    }
    totals.lost_blocks = blocks[MEMSYS_KIND_LOST];
    totals.lost_bytes = bytes[MEMSYS_KIND_LOST];
    totals.indirect_blocks = blocks[MEMSYS_KIND_INDIRECT];
    totals.indirect_bytes = bytes[MEMSYS_KIND_INDIRECT];
    totals.reachable_blocks = blocks[MEMSYS_KIND_REACHABLE];
    totals.reachable_bytes = bytes[MEMSYS_KIND_REACHABLE];
    return totals;
}

const char *section_show_commands(const program_report *report, text_list commands)
{
    if (report->counts.process_count < 2)
        return "";
    size_t shown = report->top && commands.count > COMMANDS_SHOWN ? COMMANDS_SHOWN : commands.count;
    text_list lines = {0};
    for (size_t i = 0; i < shown; i++)
        text_list_format(&lines, "  In: %s\n", text_printable(commands.items[i]));
    if (shown < commands.count)
        text_list_format(
            &lines, "  And in %s.\n",
            show_counted((int64_t)(commands.count - shown), "more command", "more commands"));
    return text_join(lines, "");
}

static void write_group(const program_report *report, const report_group *group, FILE *out)
{
    memsys_record first = {.tag = *group->leak.tag ? group->leak.tag : "unknown",
                           .thread = group->leak.thread,
                           .kind = group->leak.kind};
    memsys_write_leak(group->frames, &group->stack,
                      &(memsys_group){&first, .live = {group->count, group->bytes},
                                      .many_threads = group->leak.has_other_threads},
                      out);
    if (group->leak.stacks > 1)
        fprintf(out, "  This is the largest of %s stacks to this site; --top=0 lists each.\n",
                show_count(group->leak.stacks));
    fprintf(out, "%s\n", section_show_commands(report, group->leak.commands));
}

static void write_stacks(const page *to, const program_report *report, const memsys_totals *totals)
{
    const report_leaks *leaks = &report->leaks;
    report_groups groups = report->top ? report_leak_sites(leaks->groups) : leaks->groups;
    size_t most = report_shown(report, groups.count), charged = 0;
    memsys_amount rest = {0};
    frames_text text;
    frames_begin_text(&text);
    for (size_t i = 0; i < groups.count; i++) {
        const report_group *each = &groups.items[i];
        if (leaks->charge == CHARGES_LOST && each->leak.kind == MEMSYS_KIND_REACHABLE)
            continue;
        if (charged++ >= most) {
            rest = (memsys_amount){rest.blocks + each->count, rest.bytes + each->bytes};
            continue;
        }
        write_group(report, each, text.stream);
        if (charged % STACKS_AT_ONCE == 0) {
            arena_mark mark = arena_set_mark();
            to->verbatim(to, frames_finish_text(&text));
            arena_release_to(mark);
            frames_begin_text(&text);
        }
    }
    memsys_write_hidden(charged > most ? charged - most : 0, "group", rest, text.stream);
    memsys_write_unfreed(&(memsys_profile){.totals = *totals}, text.stream);
    to->verbatim(to, frames_finish_text(&text));
}

void section_leaks(const page *to, const program_report *report)
{
    const report_leaks *leaks = &report->leaks;
    memsys_totals totals = sum_by_kind(leaks);
    to->heading(
        to, arena_format("%s, by %s",
                         leaks->charge == CHARGES_LOST ? "Lost blocks" : "Blocks not freed at exit",
                         report->top ? "site" : "stack"));
    write_stacks(to, report, &totals);
    if (leaks->loader_blocks)
        to->verbatim(to, arena_format("Not charged: %s that the dynamic loader holds.",
                                      show_counted(leaks->loader_blocks, "block", "blocks")));
    if (!isnan(leaks->stopped_seconds))
        to->verbatim(to, arena_format("%s stood still for at most %s.",
                                      report->counts.process_count > 1 ? "Each process in turn"
                                                                       : "The program",
                                      show_duration(leaks->stopped_seconds * SECOND)));
    for (size_t i = 0; i < leaks->unscanned.count; i++)
        to->verbatim(to, arena_format("%s.", leaks->unscanned.items[i]));
    to->paragraph(to, leaks->is_over_budget || !report_judges_all(leaks) ? TONE_BAD : TONE_GOOD,
                  describe(leaks, &totals));
}
