/* What a scan has found in a program that runs on: its lost blocks, and which growth is a leak. */
#include "program/collect/leaks_part.h"

#include "base/intern_table.h"
#include "base/quantity.h"

/* Two profiles share no numbers, and each process has its modules at addresses of its own. */
static void spell(key *name, const memsys_profile *profile, const memsys_stack *stack)
{
    name->length = 0;
    key_add_number(name, (int64_t)stack->call_count);
    for (size_t i = 0; i < stack->call_count; i++) {
        memsys_call call = profile->calls.items[stack->first_call + i];
        const memsys_module *module =
            call.module < profile->modules.count ? &profile->modules.items[call.module] : NULL;
        key_add_text(name, module ? module->path : "");
        key_add_number(name, (int64_t)(call.address - (module ? module->bias : 0)));
    }
}

typedef struct scanned_bytes {
    double lost, reachable;
} scanned_bytes;

static void mark_growth(report_groups growing, const memsys_profile *blocks)
{
    intern_table names = {0};
    key name = {0};
    size_t *number_of_group = arena_alloc(growing.count, sizeof(size_t));
    for (size_t i = 0; i < growing.count; i++) {
        spell(&name, growing.items[i].frames, &growing.items[i].stack);
        number_of_group[i] = intern_add(&names, name.bytes, name.length);
    }
    size_t *number_of_stack = arena_alloc(blocks->stacks.count, sizeof(size_t));
    for (size_t i = 0; i < blocks->stacks.count; i++) {
        spell(&name, blocks, &blocks->stacks.items[i]);
        number_of_stack[i] = intern_find(&names, name.bytes, name.length);
    }
    scanned_bytes *sums = arena_alloc(growing.count, sizeof *sums);
    for (size_t i = 0; i < blocks->records.count; i++) {
        const memsys_record *record = &blocks->records.items[i];
        size_t number = number_of_stack[record->stack];
        if (number != INTERN_ABSENT && record->kind == MEMSYS_KIND_REACHABLE)
            sums[number].reachable += (double)record->size;
        else if (number != INTERN_ABSENT && record->kind != MEMSYS_KIND_UNKNOWN)
            sums[number].lost += (double)record->size;
    }
    for (size_t i = 0; i < growing.count; i++) {
        growing.items[i].rise.lost = sums[number_of_group[i]].lost;
        growing.items[i].rise.reachable = sums[number_of_group[i]].reachable;
    }
}

void leaks_add_running(program_report *report, shim_session *session, shim_scan scan,
                       leak_rules rules)
{
    memsys_profile *blocks = shim_read_profile(session, &scan.counts, false);
    if (report->growth.groups.count)
        mark_growth(report->growth.groups, blocks);
    shim_counts all = report->counts;
    report->counts = scan.counts;
    rules.charge = CHARGES_LOST;
    leaks_add_part(report, blocks, &rules);
    report->counts = all;
    report->leaks.stopped_seconds = (double)scan.longest_stop_ns / SECOND;
    if (!scan.counts.process_count) {
        text_list_add(&report->leaks.unscanned,
                      "Not scanned: no process that is judged still runs");
        report->leaks.is_incomplete = true;
    }
}
