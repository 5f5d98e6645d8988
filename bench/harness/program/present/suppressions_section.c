/* What each pattern suppressed, so that a wide one shows and an idle one can be deleted. */
#include "program/present/sections.h"

#include "base/quantity.h"

#include <stdlib.h>

static int largest_first(const void *one, const void *other)
{
    const report_suppression *a = *(const report_suppression *const *)one;
    const report_suppression *b = *(const report_suppression *const *)other;
    double more = a->suppressed.bytes - b->suppressed.bytes;
    return more != 0 ? ORDER(0, more) : ORDER(a, b);
}

static const char *show_suppressed(const report_suppression *each)
{
    int64_t blocks = (int64_t)each->suppressed.blocks;
    if (!blocks)
        return "nothing";
    if (text_after(each->pattern, "misuse:"))
        return show_counted(blocks, "finding", "findings");
    return arena_format("%s in %s", show_counted((int64_t)each->suppressed.bytes, "byte", "bytes"),
                        show_counted(blocks, "block", "blocks"));
}

static void write_patterns(const page *to, const program_report *report, bool are_used)
{
    const report_suppression **chosen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < report->suppression_count; i++)
        if ((report->suppressions[i].suppressed.blocks > 0) == are_used)
            ARENA_APPEND(chosen, count, &report->suppressions[i]);
    if (!count)
        return;
    qsort(chosen, count, sizeof(const report_suppression *), largest_first);
    size_t shown = report_shown(report, count);
    text_list lines = {0};
    for (size_t i = 0; i < shown; i++)
        text_list_format(&lines, "Excused %s: %s", show_suppressed(chosen[i]),
                         text_printable(chosen[i]->pattern));
    if (shown < count)
        text_list_format(&lines, "Not shown: %s more that excused %s.",
                         show_count((int64_t)(count - shown)), are_used ? "less" : "nothing");
    to->verbatim(to, text_join(lines, "\n"));
}

void section_suppressions(const page *to, const program_report *report)
{
    if (report->suppression_count)
        to->heading(to, "Suppressions");
    write_patterns(to, report, true);
    write_patterns(to, report, false);
}
