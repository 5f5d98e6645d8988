/* The counters: their totals, the sizes, and each process. */
#include "program/present/sections.h"

#include "base/quantity.h"

#include <stdlib.h>

enum { MOST_PROCESS_ROWS = 10, COMMAND_WIDTH = 40 };

static const char *short_command(text_list words)
{
    text_list quoted = {0};
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        /* A title, such as "redis-server unixsocket:/run/redis", is no path. */
        bool is_path = i == 0 && word[strcspn(word, " /")] == '/';
        text_list_add(&quoted, text_shell_word(is_path ? basename(word) : word));
    }
    const char *line = text_join(quoted, " ");
    if (strlen(line) <= COMMAND_WIDTH)
        return text_printable(line);
    bool is_quoted = false;
    for (size_t i = 0; i < COMMAND_WIDTH - 3; i++)
        if (line[i] == '\\' && !is_quoted)
            i++;
        else
            is_quoted ^= line[i] == '\'';
    return text_printable(arena_format("%.*s...%s", COMMAND_WIDTH - 3, line, is_quoted ? "'" : ""));
}

static void add_row(table *rows, const char *name, const char *value, const char *remark)
{
    table_add(rows, name);
    table_add(rows, value);
    table_add_toned(rows, TONE_FAINT, remark);
}

static void write_totals(const program_report *report, const page *to)
{
    const shim_figures *total = &report->counts.total;
    bool is_running = report->is_running;
    table rows = table_new("lrl", "count", "value", "note");
    add_row(&rows, "allocs", show_count(total->allocs), "");
    add_row(&rows, "frees", show_count(total->frees),
            total->runtime_blocks
                ? arena_format("with %s that libc and libstdc++ keep for themselves",
                               show_count(total->runtime_blocks))
                : "");
    add_row(&rows, "reallocs", show_count(total->reallocs), "");
    if (total->failed)
        add_row(&rows, "failed", show_count(total->failed), "");
    add_row(&rows, "requested", show_bytes((double)total->bytes_requested),
            total->reallocs ? "with the whole new size of each realloc" : "");
    add_row(&rows, "threads", show_count(total->threads), "");
    if (total->blocks_at_exec)
        add_row(&rows, "discarded by exec", show_count(total->blocks_at_exec), "blocks");
    add_row(&rows, is_running ? "live" : "not freed at exit", show_count(total->live_blocks),
            total->live_blocks == 1 ? "block" : "blocks");
    if (report->has_peak) {
        add_row(&rows, is_running ? "live" : "live at exit", show_bytes((double)total->live_bytes),
                "usable size");
        add_row(&rows, "peak", show_bytes((double)total->peak_bytes),
                report->counts.process_count > 1 ? "usable size, in the largest process"
                                                 : "usable size");
    }
    to->table(to, &rows);
}

static void write_sizes(const shim_figures *total, const page *to)
{
    table rows = table_new("rrr", "size up to", "allocs", "share");
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++) {
        if (!total->sizes[bucket])
            continue;
        unsigned unit = (unsigned)bucket / 10;
        table_add(&rows, arena_format("%u %.*s%s", 1u << bucket % 10, unit != 0, &" KMGTPE"[unit],
                                      unit ? "iB" : "B"));
        table_add(&rows, show_count(total->sizes[bucket]));
        table_add(&rows, arena_format("%.1f%%", 100.0 * (double)total->sizes[bucket] /
                                                    (double)total->allocs));
    }
    page_section(to, "Sizes", &rows);
}

static int busiest_first(const void *one, const void *other)
{
    const shim_process *a = *(const shim_process *const *)one,
                       *b = *(const shim_process *const *)other;
    return ORDER(b->figures.allocs, a->figures.allocs) ?: ORDER(a, b);
}

static void write_processes(const shim_counts *counts, const page *to)
{
    size_t count = counts->process_count;
    const shim_process **sorted = arena_alloc(count, sizeof(shim_process *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &counts->processes[i];
    qsort((void *)sorted, count, sizeof(shim_process *), busiest_first);
    table rows = table_new("rlrrrl", "pid", "command", "allocs", "requested", "not freed", "end");
    for (size_t i = 0; i < count && i < MOST_PROCESS_ROWS; i++) {
        const shim_process *process = sorted[i];
        table_add(&rows, arena_format("%d", (int)process->pid));
        table_add(&rows, arena_format("%s%s", process->is_forked ? "fork of " : "",
                                      short_command(process->command)));
        table_add(&rows, show_count(process->figures.allocs));
        table_add(&rows, show_bytes((double)process->figures.bytes_requested));
        table_add(&rows, show_count(process->figures.live_blocks));
        table_add(&rows, report_endings[process->ending]);
    }
    page_section(to, "Processes", &rows);
    if (count > MOST_PROCESS_ROWS)
        page_format(to, TONE_FAINT, "--json lists the other %s too.",
                    show_count((int64_t)count - MOST_PROCESS_ROWS));
    if (counts->unlisted_count)
        page_format(to, TONE_FAINT, "The totals include %s more that have ended.",
                    show_count((int64_t)counts->unlisted_count));
}

static int largest_first(const void *one, const void *other)
{
    const shim_process *a = one, *b = other;
    return a->resident != b->resident ? ORDER(b->resident, a->resident) : ORDER(a->pid, b->pid);
}

void section_family(const page *to, const program_report *report)
{
    size_t count = report->counts.process_count, shown = report_shown(report, count);
    shim_process *sorted = memcpy(arena_alloc(count, sizeof *sorted), report->counts.processes,
                                  count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, largest_first);
    table rows = table_new("rrl", "pid", "RSS", "command");
    for (size_t i = 0; i < shown; i++) {
        table_add(&rows, arena_format("%d", (int)sorted[i].pid));
        table_add(&rows, show_bytes((double)sorted[i].resident));
        table_add(&rows, short_command(sorted[i].command));
    }
    to->table(to, &rows);
    page_format(to, TONE_FAINT,
                "%sA page that several share is in the RSS of each, but only once in the parts.",
                shown < count ? arena_format("Not shown: %zu smaller ones. ", count - shown) : "");
}

void section_next_step(const page *to, const program_report *report)
{
    page_format(to, TONE_PLAIN,
                "%sThe kernel's files do not tell which code took the memory. To find the line, "
                "start the program again with the same environment:",
                report->growth.is_measured ? "" : "To see which part grows, add --watch=1s. ");
    to->verbatim(to, report->exec_command);
}

const char *section_title(const program_report *report)
{
    if (report->is_from_outside)
        return arena_format("%s, seen from outside%s", short_command(report->command),
                            report->seconds > 0
                                ? arena_format(" for %s", show_duration(report->seconds * SECOND))
                                : "");
    return arena_format("%s on %s%s%s: %s%s", short_command(report->command), report->allocator,
                        *report->allocator_version ? " " : "", report->allocator_version,
                        report->was_ended ? "ended on request, " : "",
                        ending_describe(report_ending(report)));
}

void section_counts(const page *to, const program_report *report)
{
    to->heading(to, section_title(report));
    write_totals(report, to);
    write_sizes(&report->counts.total, to);
    if (report->counts.process_count > 1)
        write_processes(&report->counts, to);
}
