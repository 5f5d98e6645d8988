#include "program/report/report.h"

#include "base/intern_table.h"
#include "base/quantity.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

const char *const report_endings[] = {[SHIM_EXITED] = "exit",
                                      [SHIM_REPLACED] = "exec",
                                      [SHIM_CUT_SHORT] = "cut short",
                                      [SHIM_RUNNING] = "running",
                                      NULL};
const char *const report_trends[] = {[GROWTH_TOO_SHORT] = "too short",
                                     [GROWTH_STEADY] = "steady",
                                     [GROWTH_GROWING] = "growing",
                                     NULL};

const char *const report_misuse_kinds[] = {[SEGMENT_DOUBLE_FREE] = "double free",
                                           [SEGMENT_INVALID_FREE] = "invalid free",
                                           [SEGMENT_MISMATCH] = "mismatched free",
                                           [SEGMENT_OVERRUN] = "overrun",
                                           [SEGMENT_WRITE_AFTER_FREE] = "write after free",
                                           [SEGMENT_OTHER_MISUSE] = "other",
                                           NULL};

report_parts report_parts_of(const double *bytes)
{
    report_parts parts = {.is_measured = true};
    memcpy(parts.of, bytes, sizeof parts.of);
    return parts;
}

double report_parts_sum(const report_parts *parts)
{
    double sum = 0;
    for (size_t part = 0; part < RESIDENT_PARTS; part++)
        sum += fmax(parts->of[part], 0);
    return sum;
}

const process_outcome *report_ending(const program_report *report)
{
    process_outcome *outcome = arena_alloc(1, sizeof *outcome);
    outcome->wall_ns = (int64_t)(fmax(report->seconds, 0) * SECOND);
    if (!report->is_running) {
        outcome->ending = isnan(report->signal) ? PROCESS_EXITED : PROCESS_SIGNALLED;
        outcome->code = (int)(isnan(report->signal) ? report->exit_status : report->signal);
    }
    return outcome;
}

bool report_has_failed(const program_report *report)
{
    const process_outcome *outcome = report_ending(report);
    if (!report->was_ended)
        return outcome->code != 0;
    return outcome->ending == PROCESS_SIGNALLED && outcome->code != SIGTERM &&
           outcome->code != SIGKILL;
}

size_t report_shown(const program_report *report, size_t count)
{
    return report->top && (size_t)report->top < count ? (size_t)report->top : count;
}

const memsys_frame *report_site(const report_group *group)
{
    return group->stack.site ? memsys_stack_site(group->frames, &group->stack) : NULL;
}

const char *report_show_site(const report_group *group)
{
    const memsys_frame *site = report_site(group);
    if (!site)
        return "(within the runtime libraries)";
    char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
    const char *name = memsys_short_name(memsys_frame_label(site, label), room);
    return text_printable(
        site->line          ? arena_format("%s at %s:%u", name, basename(site->file), site->line)
        : site->function[0] ? arena_format("%s in %s", name, basename(site->module))
                            : arena_format("%s", name));
}

size_t *report_number_sites(report_groups groups, size_t *count)
{
    intern_table places = {0};
    size_t *sites = arena_alloc(groups.count, sizeof *sites);
    for (size_t i = 0; i < groups.count; i++) {
        const memsys_frame *site = report_site(&groups.items[i]);
        uint64_t place[3] = {0};
        if (site)
            memsys_frame_place(site, place);
        sites[i] = intern_add(&places, place, sizeof place);
    }
    *count = places.count;
    return sites;
}

void report_add_group(report_group *sum, const report_group *more)
{
    if (!sum->frames) {
        *sum = *more;
        return;
    }
    sum->count += more->count;
    sum->bytes += more->bytes;
    sum->temporary += more->temporary;
}

static int by_place(const memsys_frame *a, const memsys_frame *b)
{
    if (!a || !b)
        return ORDER(!a, !b);
    return strcmp(a->file, b->file)
               ?: ORDER(a->line, b->line)
               ?: strcmp(a->function, b->function)
               ?: strcmp(a->module, b->module) ?: ORDER(a->offset, b->offset);
}

/* A stack's number depends on when the running program was read, so it decides last. */
static int largest_first(const void *one, const void *other, void *by_count)
{
    const report_group *a = one, *b = other;
    double more = report_value(a, *(bool *)by_count) - report_value(b, *(bool *)by_count);
    return ORDER(0, more)
               ?: ORDER(b->bytes, a->bytes)
               ?: by_place(report_site(a), report_site(b)) ?: ORDER(a->number, b->number);
}

report_groups report_rank(report_groups groups, bool by_count)
{
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++)
        if (report_value(&groups.items[i], by_count) > 0)
            groups.items[count++] = groups.items[i];
    if (count)
        qsort_r(groups.items, count, sizeof *groups.items, largest_first, &by_count);
    return (report_groups){groups.items, count};
}

report_groups report_sum_by_site(report_groups groups, bool by_count)
{
    report_groups sites;
    const size_t *numbers = report_number_sites(groups, &sites.count);
    sites.items = arena_alloc(sites.count, sizeof *sites.items);
    for (size_t i = 0; i < groups.count; i++)
        report_add_group(&sites.items[numbers[i]], &groups.items[i]);
    return report_rank(sites, by_count);
}

/* The kinds keep the order in which they came. */
static int by_kind_and_size(const void *one, const void *other)
{
    const report_group *a = one, *b = other;
    return a->leak.kind != b->leak.kind ? ORDER(a->number, b->number)
                                        : largest_first(one, other, &(bool){false});
}

static void add_to_site(report_group *site, size_t number, const report_group *group,
                        intern_table *commands)
{
    site->count += group->count;
    site->bytes += group->bytes;
    site->leak.stacks++;
    site->leak.has_other_threads |=
        group->leak.has_other_threads || group->leak.thread != site->leak.thread;
    for (size_t i = 0; i < group->leak.commands.count; i++) {
        /* Equal command lines have one address. */
        size_t pair[] = {number, (uintptr_t)group->leak.commands.items[i]}, known = commands->count;
        if (intern_add(commands, pair, sizeof pair) == known)
            text_list_add(&site->leak.commands, group->leak.commands.items[i]);
    }
}

report_groups report_leak_sites(report_groups groups)
{
    intern_table places = {0}, commands = {0};
    report_groups sites = {arena_alloc(groups.count, sizeof *sites.items), 0};
    for (size_t i = 0; i < groups.count; i++) {
        const report_group *each = &groups.items[i];
        uint64_t place[5] = {
            [2] = i, each->leak.kind, *each->leak.tag ? (uintptr_t)each->leak.tag : 0};
        if (report_site(each))
            memsys_frame_place(report_site(each), place);
        size_t number = intern_add(&places, place, sizeof place);
        if (number == sites.count)
            sites.items[sites.count++] =
                (report_group){each->frames, each->stack, number,
                               .leak = {each->leak.kind, each->leak.thread, .tag = each->leak.tag}};
        add_to_site(&sites.items[number], number, each, &commands);
    }
    if (sites.count)
        qsort(sites.items, sites.count, sizeof *sites.items, by_kind_and_size);
    return sites;
}

void report_add_suppressions(program_report *report, const memsys_profile *profile)
{
    for (size_t i = 0; i < profile->suppressions.count; i++) {
        const memsys_suppression *each = &profile->suppressions.items[i];
        ARENA_APPEND(
            report->suppressions, report->suppression_count,
            (report_suppression){each->pattern, {each->suppressed.blocks, each->suppressed.bytes}});
    }
}

size_t report_count_in_scope(const program_report *report)
{
    size_t count = report->counts.unlisted_count;
    for (size_t i = 0; i < report->counts.process_count; i++)
        count += !report->counts.processes[i].is_out_of_scope;
    return count;
}

const char *report_rise_kind(const report_group *group)
{
    return group->rise.lost > group->rise.reachable ? "lost"
           : group->rise.reachable > 0              ? "reachable"
                                                    : "";
}

bool report_is_lost(const report_group *group)
{
    return group->leak.kind == MEMSYS_KIND_LOST || group->leak.kind == MEMSYS_KIND_INDIRECT;
}

bool report_has_unknown(const report_leaks *leaks)
{
    for (size_t i = 0; i < leaks->groups.count; i++)
        if (leaks->groups.items[i].leak.kind == MEMSYS_KIND_UNKNOWN)
            return true;
    return false;
}

bool report_lacks_blocks(const report_leaks *leaks)
{
    double listed = 0;
    for (size_t i = 0; i < leaks->groups.count; i++)
        if (leaks->charge == CHARGES_ALL || report_is_lost(&leaks->groups.items[i]))
            listed += leaks->groups.items[i].count;
    /* Unknown blocks are a cause of their own for --lost to be incomplete. */
    return listed < leaks->charged.blocks ||
           (leaks->is_incomplete && !(leaks->charge == CHARGES_LOST && report_has_unknown(leaks)));
}

bool report_judges_all(const report_leaks *leaks)
{
    return !report_lacks_blocks(leaks) &&
           !(leaks->charge == CHARGES_LOST && report_has_unknown(leaks));
}
