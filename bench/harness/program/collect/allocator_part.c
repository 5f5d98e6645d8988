/* A process that links an allocator is served by that one, whichever was chosen. */
#include "program/collect/parts.h"

void parts_add_allocator(program_report *report)
{
    text_list served = {0};
    const shim_process *linked = NULL;
    for (size_t i = 0; i < report->counts.process_count; i++) {
        const shim_process *each = &report->counts.processes[i];
        /* A wrapper such as env has made way for the program. */
        if (each->ending == SHIM_REPLACED)
            continue;
        const char *name = *each->allocator ? each->allocator : report->allocator;
        if (!text_list_has(served, name))
            text_list_add(&served, name);
        if (!linked && *each->allocator)
            linked = each;
    }
    if (!linked)
        return;
    bool is_chosen = text_equal(report->allocator, linked->allocator);
    if (!is_chosen && !text_equal(report->allocator, "system"))
        text_list_add(
            &report->warnings,
            text_printable(arena_format(
                "%s links %s, which served it in place of %s; use time to try others",
                basename(linked->command.items[0]), linked->allocator, report->allocator)));
    report->allocator = text_join(served, " and ");
    report->allocator_version = served.count == 1 ? linked->allocator_version : "";
    if (served.count == 1 && !is_chosen)
        report->allocator_tuning = text_join(allocators_inherited_tuning(linked->allocator), " ");
}
