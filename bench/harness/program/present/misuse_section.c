/* Bad frees and bad writes, each with the stacks that allocated, freed and misused the block. */
#include "program/present/sections.h"

#include "base/quantity.h"
#include "program/present/frames.h"

static const char *show_stack(const char *title, const report_group *stack)
{
    return stack->stack.frame_count ? arena_format("  %s:\n%s", title, frames_show_stack(stack))
                                    : "";
}

void section_misuse(const page *to, const program_report *report)
{
    const report_misuses *all = &report->misuse;
    size_t shown = report_shown(report, all->count);
    for (size_t i = 0; i < shown; i++) {
        const report_misuse *each = &all->items[i];
        bool is_write = each->kind == SEGMENT_OVERRUN || each->kind == SEGMENT_WRITE_AFTER_FREE;
        to->verbatim(to, arena_format("%s, %s: %s\n%s%s%s%s", report_misuse_kinds[each->kind],
                                      show_counted((int64_t)each->count, "time", "times"),
                                      text_printable(each->detail),
                                      is_write ? "" : show_stack("Where it happened", &each->at),
                                      show_stack("Where the block was allocated", &each->allocated),
                                      show_stack("Where it was freed", &each->freed),
                                      section_show_commands(report, each->commands)));
    }
    if (shown < all->count)
        to->verbatim(
            to, arena_format("Not shown: %s more.", show_count((int64_t)(all->count - shown))));
}
