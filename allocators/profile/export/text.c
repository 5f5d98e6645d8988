/* The formats that are text. No number here depends on the locale. */
#include "profile/export/formats.h"

#include "base/utf8.h"
#include "profile/analyse/names.h"

#include <inttypes.h>
#include <string.h>

enum { NUMBER_SIZE = 32 };

const char *memsys_frame_label(const memsys_frame *frame, char label[MEMSYS_LABEL_SIZE])
{
    if (frame->function[0])
        return frame->function;
    snprintf(label, MEMSYS_LABEL_SIZE, "%.255s%s0x%" PRIx64, basename(frame->module),
             frame->module[0] ? "+" : "", frame->offset);
    return label;
}

/* A name from a program must not break a line, steer a terminal or split a folded frame. */
static void put_name(FILE *out, const char *name, char separator)
{
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        size_t length = memsys_printable_length(at);
        if (length && *at != (unsigned char)separator)
            fwrite(at, 1, length, out);
        else
            putc('?', out);
        at += length ? length : 1;
    }
}

static void put_frame(FILE *out, const memsys_frame *frame)
{
    char room[MEMSYS_SHORT_NAME_SIZE];
    put_name(out,
             !frame->function[0] ? "??"
             : frame->guest      ? frame->function
                                 : memsys_short_name(frame->function, room),
             0);
    if (frame->line) {
        fputs(" at ", out);
        put_name(out, frame->file, 0);
        fprintf(out, ":%" PRIu32, frame->line);
    } else if (frame->guest) {
        fputs(frame->file[0] ? " in " : "", out);
        put_name(out, frame->file, 0);
    } else {
        fputs(" in ", out);
        put_name(out, frame->module, 0);
        fprintf(out, "%s0x%" PRIx64, frame->module[0] ? "+" : "", frame->offset);
    }
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_amount(FILE *out, uint64_t bytes, uint64_t blocks)
{
    fprintf(out, "%" PRIu64 " byte%s in %" PRIu64 " block%s", bytes, plural(bytes), blocks,
            plural(blocks));
}

void memsys_write_hidden(size_t hidden, const char *kind, memsys_amount rest, FILE *out)
{
    if (hidden) {
        fprintf(out, "Not shown: %zu more %s%s, with ", hidden, kind, plural(hidden));
        put_amount(out, memsys_whole(rest.bytes), memsys_whole(rest.blocks));
        fputs(".\n", out);
    }
}

static void put_rest(const memsys_report *report, const char *kind)
{
    memsys_amount rest = {0};
    for (size_t i = report->shown; i < report->groups.count; i++) {
        rest.bytes += report->groups.items[i].allocated.bytes;
        rest.blocks += report->groups.items[i].allocated.blocks;
    }
    memsys_write_hidden(report->groups.count - report->shown, kind, rest, report->out);
}

static void put_notes(const memsys_profile *profile, FILE *out)
{
    const memsys_totals *totals = &profile->totals;
    if (totals->suppressed_blocks) {
        fputs("Suppressed: ", out);
        put_amount(out, totals->suppressed_bytes, totals->suppressed_blocks);
        fputs(".\n", out);
    }
    if (totals->dropped)
        fprintf(out, "Dropped for lack of room, and missing above: %" PRIu64 " record%s.%s\n",
                totals->dropped, plural(totals->dropped),
                profile->is_sampled ? " Sample less often, or raise the limit." : "");
    if (profile->lacks_libdw)
        fputs("Names and lines need libdw.so.1 (Debian and Ubuntu: apt-get install libdw1).\n",
              out);
}

static void put_basis(const memsys_profile *profile, FILE *out)
{
    if (profile->is_sampled)
        fprintf(out, ", estimated from %" PRIu64 " sample%s%s", profile->totals.records,
                plural(profile->totals.records),
                profile->method == MEMSYS_SAMPLING_EVERY ? " at a fixed stride (biased)" : "");
    fputs(".\n", out);
}

static const memsys_stack *stack_of(const memsys_report *report, const memsys_group *group)
{
    return &report->profile->stacks.items[group->first->stack];
}

static const char *const kind_phrases[] = {[MEMSYS_KIND_UNKNOWN] = "unknown",
                                           [MEMSYS_KIND_LOST] = "lost",
                                           [MEMSYS_KIND_INDIRECT] = "lost through another",
                                           [MEMSYS_KIND_REACHABLE] = "reachable"};

static void put_kind(FILE *out, memsys_block_kind kind, uint64_t bytes, uint64_t blocks)
{
    if (!blocks && kind != MEMSYS_KIND_LOST)
        return;
    fprintf(out, "    %s: ", kind_phrases[kind]);
    put_amount(out, bytes, blocks);
    putc('\n', out);
}

static void put_kinds(FILE *out, const memsys_totals *totals)
{
    if (memsys_unknown_blocks(totals) == totals->live_blocks)
        return;
    put_kind(out, MEMSYS_KIND_LOST, totals->lost_bytes, totals->lost_blocks);
    put_kind(out, MEMSYS_KIND_INDIRECT, totals->indirect_bytes, totals->indirect_blocks);
    put_kind(out, MEMSYS_KIND_UNKNOWN, memsys_unknown_bytes(totals), memsys_unknown_blocks(totals));
    put_kind(out, MEMSYS_KIND_REACHABLE, totals->reachable_bytes, totals->reachable_blocks);
}

void memsys_write_stack(const memsys_profile *profile, const memsys_stack *stack, FILE *out)
{
    if (stack->frame_count == 0)
        fputs("    (no stack)\n", out);
    for (size_t depth = 0; depth < stack->frame_count; depth++) {
        const memsys_frame *frame = &memsys_stack_frame(profile, stack, depth)->shown;
        fprintf(out, "    #%zu ", depth);
        put_frame(out, frame);
        fputs(frame->inlined ? " (inlined)\n" : "\n", out);
        if (!frame->guest && strcmp(frame->function, "main") == 0)
            break;
    }
}

void memsys_write_leak(const memsys_profile *profile, const memsys_stack *stack,
                       const memsys_group *group, FILE *out)
{
    put_amount(out, memsys_whole(group->live.bytes), memsys_whole(group->live.blocks));
    if (strcmp(group->first->tag, "unknown") != 0) {
        fputs(" tagged ", out);
        put_name(out, group->first->tag, 0);
    }
    if (group->first->kind != MEMSYS_KIND_UNKNOWN)
        fprintf(out, ", %s", kind_phrases[group->first->kind]);
    if (group->first->thread)
        fprintf(out, ", allocated by thread %" PRIu32 "%s", group->first->thread,
                group->many_threads ? " and others" : "");
    fputs(":\n", out);
    memsys_write_stack(profile, stack, out);
}

void memsys_write_unfreed(const memsys_profile *profile, FILE *out)
{
    fputs("Not freed: ", out);
    put_amount(out, profile->totals.live_bytes, profile->totals.live_blocks);
    put_basis(profile, out);
    put_kinds(out, &profile->totals);
    put_notes(profile, out);
}

bool memsys_write_leaks(const memsys_report *report)
{
    const memsys_group *groups = report->groups.items;
    for (size_t i = 0; i < report->shown; i++) {
        memsys_write_leak(report->profile, stack_of(report, &groups[i]), &groups[i], report->out);
        putc('\n', report->out);
    }
    put_rest(report, "group");
    memsys_write_unfreed(report->profile, report->out);
    return true;
}

bool memsys_write_lost(const memsys_report *report)
{
    memsys_report lost = *report;
    while (lost.groups.count &&
           lost.groups.items[lost.groups.count - 1].first->kind == MEMSYS_KIND_REACHABLE)
        lost.groups.count--;
    lost.shown = lost.shown < lost.groups.count ? lost.shown : lost.groups.count;
    return memsys_write_leaks(&lost);
}

static const char *in_units(double bytes, char text[NUMBER_SIZE])
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    uint64_t tenths = memsys_whole(bytes * 10);
    if (unit == 0)
        snprintf(text, NUMBER_SIZE, "%" PRIu64 " B", memsys_whole(bytes));
    else
        snprintf(text, NUMBER_SIZE, "%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10,
                 units[unit]);
    return text;
}

static void put_figures(const memsys_report *report, const memsys_group *site)
{
    char allocated[NUMBER_SIZE], live[NUMBER_SIZE];
    double total = (double)report->profile->totals.allocated_bytes;
    uint64_t share = total > 0 ? memsys_whole(1000 * site->allocated.bytes / total) : 0;
    fprintf(report->out, "%10s %4" PRIu64 ".%" PRIu64 "%% %11" PRIu64 " %10s %8" PRIu64 "  ",
            in_units(site->allocated.bytes, allocated), share / 10, share % 10,
            memsys_whole(site->allocated.blocks), in_units(site->live.bytes, live), site->records);
}

static void put_tag(const memsys_report *report, const memsys_group *tag)
{
    put_name(report->out, tag->first->tag, 0);
    putc('\n', report->out);
}

static void put_site(const memsys_report *report, const memsys_group *site)
{
    const memsys_frame *frame = memsys_stack_site(report->profile, stack_of(report, site));
    if (frame)
        put_frame(report->out, frame);
    fputs(frame ? "\n" : "(no stack)\n", report->out);
}

static bool put_table(const memsys_report *report, const char *kind,
                      void (*put_subject)(const memsys_report *, const memsys_group *))
{
    const memsys_totals *totals = &report->profile->totals;
    if (report->shown)
        fprintf(report->out, "%10s %7s %11s %10s %8s  %s\n", "allocated", "share", "blocks", "live",
                report->profile->is_sampled ? "samples" : "records", kind);
    for (size_t i = 0; i < report->shown; i++) {
        put_figures(report, &report->groups.items[i]);
        put_subject(report, &report->groups.items[i]);
    }
    put_rest(report, kind);
    char allocated[NUMBER_SIZE], live[NUMBER_SIZE];
    fprintf(report->out, "In all: %s allocated in %" PRIu64 " block%s, %s live",
            in_units((double)totals->allocated_bytes, allocated), totals->allocated_blocks,
            plural(totals->allocated_blocks), in_units((double)totals->live_bytes, live));
    put_basis(report->profile, report->out);
    put_notes(report->profile, report->out);
    return true;
}

bool memsys_write_top(const memsys_report *report)
{
    return put_table(report, "site", put_site);
}

bool memsys_write_tags(const memsys_report *report)
{
    return put_table(report, "tag", put_tag);
}

/* Viewers add up lines that read the same. */
bool memsys_write_folded(const memsys_report *report)
{
    for (size_t i = 0; i < report->groups.count; i++) {
        const memsys_group *group = &report->groups.items[i];
        const memsys_stack *stack = stack_of(report, group);
        for (size_t depth = stack->frame_count; depth-- > 0;) {
            char label[MEMSYS_LABEL_SIZE];
            const memsys_frame *frame = &memsys_stack_frame(report->profile, stack, depth)->shown;
            put_name(report->out, memsys_frame_label(frame, label), ';');
            fputs(depth ? ";" : "", report->out);
        }
        fprintf(report->out, "%s %" PRIu64 "\n", stack->frame_count ? "" : "[no stack]",
                memsys_whole(group->allocated.bytes));
    }
    return true;
}
