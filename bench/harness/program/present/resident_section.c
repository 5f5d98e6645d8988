/* The parts of RSS, the largest first, each with the sites that account for most of it. */
#include "program/present/sections.h"

#include "base/quantity.h"

#include <math.h>
#include <stdlib.h>

/* A site with less of the whole is left out, unless --top=0 asks for all. */
static const double LEAST_SITE_SHARE = 0.01;
/* The kernel's counters lag by some pages, and a running program moves on while it is read. */
static const double USUAL_MISMATCH = 0.02;

static int largest_first(const void *one, const void *other, void *bytes)
{
    resident_part a = *(const resident_part *)one, b = *(const resident_part *)other;
    double more = ((const double *)bytes)[a] - ((const double *)bytes)[b];
    return more != 0 ? ORDER(0, more) : ORDER(a, b);
}

static void add_row(table *rows, const char *part, double bytes, double whole, const char *what)
{
    tone emphasis = *part ? TONE_PLAIN : TONE_FAINT;
    table_add(rows, part);
    table_add_toned(rows, emphasis, show_bytes(bytes));
    table_add_toned(rows, emphasis, arena_format("%.1f%%", whole > 0 ? 100 * bytes / whole : 0));
    table_add_toned(rows, emphasis, what);
}

static void add_sites(table *rows, const program_report *report, resident_part part)
{
    const report_resident *all = &report->resident;
    double least = report->top ? LEAST_SITE_SHARE * all->bytes : 0;
    size_t left = report_shown(report, all->sites.count);
    for (size_t i = 0; left && i < all->sites.count; i++) {
        const report_group *site = &all->sites.items[i];
        if (site->part != part || site->bytes < least)
            continue;
        add_row(rows, "", site->bytes, all->bytes, arena_format("in %s", report_show_site(site)));
        left--;
    }
}

static void write_whole(const page *to, const program_report *report)
{
    const report_resident *all = &report->resident;
    const char *when = report->is_running || isnan(all->seconds)
                           ? ""
                           : arena_format(" after %s", show_duration(all->seconds * SECOND));
    const char *swapped =
        all->swapped > 0 ? arena_format(", and %s more in swap", show_bytes(all->swapped)) : "";
    double sum = report_parts_sum(&all->parts);
    page_format(to, TONE_PLAIN, "The kernel counts %s resident%s%s. The parts add up to %s.",
                show_bytes(all->bytes), when, swapped, show_bytes(sum));
    if (fabs(sum - all->bytes) > USUAL_MISMATCH * all->bytes)
        page_format(to, TONE_WARNING,
                    "The two differ by %s, so trust no part more closely than that. "
                    "Memory that changes while it is read is the usual cause.",
                    show_bytes(fabs(sum - all->bytes)));
}

void section_resident(const page *to, const program_report *report)
{
    const report_resident *all = &report->resident;
    write_whole(to, report);
    resident_part order[RESIDENT_PARTS];
    size_t count = 0;
    for (resident_part part = 0; part < RESIDENT_PARTS; part++)
        if (all->parts.of[part] > 0)
            order[count++] = part;
    qsort_r(order, count, sizeof *order, largest_first, (void *)all->parts.of);
    table rows = table_new("lrrl", "part", "bytes", "share", "what");
    for (size_t i = 0; i < count; i++) {
        add_row(&rows, resident_part_names[order[i]], all->parts.of[order[i]], all->bytes,
                resident_part_meanings[order[i]]);
        add_sites(&rows, report, order[i]);
    }
    if (count)
        to->table(to, &rows);
    if (all->has_quarantine)
        to->paragraph(to, TONE_FAINT,
                      "This run holds freed blocks back for a while, which adds to pinned and "
                      "retained. With --watch or --html alone it would not.");
}
