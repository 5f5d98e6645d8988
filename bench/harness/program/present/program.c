#include "program/present/program.h"

#include "base/output.h"
#include "base/quantity.h"
#include "benchmark/rows/saved_exec.h"
#include "program/analysis/program_claims.h"

#include <stdlib.h>

enum { MOST_PROCESS_ROWS = 10, MOST_NAMED = 5, COMMAND_WIDTH = 40, JSON_FORMAT = 1 };

static const char *short_command(text_list words)
{
    text_list quoted = {0};
    for (size_t i = 0; i < words.count; i++)
        text_list_add(&quoted, text_shell_word(i ? words.items[i] : basename(words.items[i])));
    const char *line = text_join(quoted, " ");
    return text_printable(
        strlen(line) > COMMAND_WIDTH ? arena_format("%.*s...", COMMAND_WIDTH - 3, line) : line);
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
    bool is_running = report->outcome.ending == PROCESS_RUNNING;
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
    if (table_is_empty(&rows))
        return;
    to->heading(to, "Sizes");
    to->table(to, &rows);
}

static int busiest_first(const void *one, const void *other)
{
    const shim_process *a = one;
    const shim_process *b = other;
    if (a->figures.allocs != b->figures.allocs)
        return a->figures.allocs > b->figures.allocs ? -1 : 1;
    return (a->slot > b->slot) - (a->slot < b->slot);
}

static void write_processes(const shim_counts *counts, const page *to)
{
    size_t count = counts->process_count;
    shim_process *sorted = arena_alloc(count, sizeof *sorted);
    qsort(memcpy(sorted, counts->processes, count * sizeof *sorted), count, sizeof *sorted,
          busiest_first);
    table rows = table_new("rlrrrl", "pid", "command", "allocs", "requested", "not freed", "end");
    for (size_t i = 0; i < count && i < MOST_PROCESS_ROWS; i++) {
        const shim_process *process = &sorted[i];
        table_add(&rows, arena_format("%d", (int)process->pid));
        table_add(&rows, arena_format("%s%s", process->is_forked ? "fork of " : "",
                                      short_command(process->command)));
        table_add(&rows, show_count(process->figures.allocs));
        table_add(&rows, show_bytes((double)process->figures.bytes_requested));
        table_add(&rows, show_count(process->figures.live_blocks));
        table_add(&rows, saved_exec_endings[process->ending]);
    }
    to->heading(to, "Processes");
    to->table(to, &rows);
    if (count > MOST_PROCESS_ROWS)
        to->paragraph(to, TONE_FAINT,
                      arena_format("--json lists the other %s too.",
                                   show_count((int64_t)count - MOST_PROCESS_ROWS)));
    if (counts->unlisted_count)
        to->paragraph(to, TONE_FAINT,
                      arena_format("The totals include %s more that have ended.",
                                   show_count((int64_t)counts->unlisted_count)));
}

const char *program_report_title(const program_report *report)
{
    const allocator *which = report->allocator;
    return arena_format("%s on %s%s%s: %s%s", short_command(report->command), which->label,
                        *which->version ? " " : "", which->version,
                        report->was_ended ? "ended on request, " : "",
                        ending_describe(&report->outcome));
}

bool program_report_has_failed(const program_report *report)
{
    return program_has_failed(&report->outcome, report->was_ended);
}

void program_report_write(const program_report *report, const page *to)
{
    to->heading(to, program_report_title(report));
    write_totals(report, to);
    write_sizes(&report->counts.total, to);
    if (report->counts.process_count > 1)
        write_processes(&report->counts, to);
}

static void add_problems(const program_report *report, text_list *warnings)
{
    const shim_counts *counts = &report->counts;
    for (size_t i = 0; i < counts->problem_count && i < MOST_NAMED; i++)
        text_list_add(warnings, text_printable(program_describe_problem(&counts->problems[i])));
    if (counts->problem_count > MOST_NAMED)
        text_list_add(warnings,
                      arena_format("--json lists %s of that sort",
                                   show_counted((int64_t)counts->problem_count - MOST_NAMED,
                                                "more problem", "more problems")));
}

static void add_backends(const program_report *report, text_list *warnings)
{
    text_list named = {0};
    text_list_add(&named, report->allocator->label);
    for (size_t i = 0; i < report->counts.process_count; i++) {
        const shim_process *process = &report->counts.processes[i];
        if (!process->backend || text_list_has(named, process->backend))
            continue;
        text_list_add(&named, process->backend);
        text_list_add(
            warnings,
            text_printable(arena_format(
                "%s chose the backend %s for its own memsys, but %s served "
                "those blocks, so that they are counted; choose with --allocator",
                basename(process->command.items[0]), process->backend, report->allocator->label)));
    }
}

text_list program_report_warnings(const program_report *report)
{
    const shim_counts *counts = &report->counts;
    text_list warnings = {0};
    if (counts->total.allocs == 0)
        text_list_add(&warnings, "the program made no allocation through malloc, so nothing is "
                                 "known of its memory");
    for (size_t i = 0; i < counts->unseen_count && i < MOST_NAMED; i++)
        text_list_add(&warnings, text_printable(arena_format(
                                     "%s (pid %d) was not counted: %s", counts->unseen[i].program,
                                     (int)counts->unseen[i].pid, counts->unseen[i].cause)));
    if (counts->unseen_count > MOST_NAMED)
        text_list_add(&warnings,
                      arena_format("%s went uncounted; --json lists them",
                                   show_counted((int64_t)counts->unseen_count - MOST_NAMED,
                                                "more process", "more processes")));
    add_problems(report, &warnings);
    add_backends(report, &warnings);
    int64_t running = 0;
    int64_t untold = 0;
    int64_t sandboxed = 0;
    for (size_t i = 0; i < counts->process_count; i++) {
        const shim_process *process = &counts->processes[i];
        running += process->ending == SHIM_RUNNING && process->unscanned;
        if (process->ending != SHIM_RUNNING && !process->found_kept && process->figures.live_blocks)
            ++*(process->is_sandboxed ? &sandboxed : &untold);
    }
    if (running && report->outcome.ending != PROCESS_RUNNING)
        text_list_add(&warnings, arena_format("%s outlived the program: those figures are of this "
                                              "moment, and their blocks are not judged; use --wait",
                                              show_counted(running, "process", "processes")));
    if (untold && (report->charges_all || !report->was_ended))
        text_list_add(&warnings,
                      arena_format("%s did not end in an orderly exit, so the blocks not freed may "
                                   "include those that libc and libstdc++ keep for themselves",
                                   show_counted(untold, "process", "processes")));
    if (sandboxed)
        text_list_add(&warnings,
                      arena_format("%s ran in a seccomp sandbox, so the blocks not freed may "
                                   "include those that libc and libstdc++ keep for themselves",
                                   show_counted(sandboxed, "process", "processes")));
    if (report->lacks_rss)
        text_list_add(&warnings, "a process is in a pid namespace of its own, so RSS is not known "
                                 "and not judged; start exec inside the namespace");
    if (report->lacks_stacks)
        text_list_add(&warnings, "there was no room for all stacks, so the figures by stack leave "
                                 "some blocks out; raise the limits (ulimit -v, -f)");
    return warnings;
}

static json_t *texts_to_json(text_list texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(list, output_json_text(texts.items[i]));
    return list;
}

static json_t *integer_if(bool known, int64_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *with_figures(json_t *object, const shim_figures *figures, bool has_peak)
{
#define X(name) json_object_set_new(object, #name, json_integer(figures->name));
    SHIM_FIGURES(X)
#undef X
    json_object_set_new(object, "live_bytes", integer_if(has_peak, figures->live_bytes));
    json_object_set_new(object, "peak_live_bytes", integer_if(has_peak, figures->peak_bytes));
    json_t *sizes = json_array();
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS - 1; bucket++)
        if (figures->sizes[bucket])
            json_array_append_new(sizes, json_pack("{sI sI}", "up_to", (json_int_t)1 << bucket,
                                                   "allocs", (json_int_t)figures->sizes[bucket]));
    json_object_set_new(object, "sizes", sizes);
    return object;
}

static json_t *process_to_json(const shim_process *process, bool has_peak)
{
    return with_figures(
        json_pack("{si si so sb ss sb}", "pid", (int)process->pid, "parent", (int)process->parent,
                  "command", texts_to_json(process->command), "forked", process->is_forked, "end",
                  saved_exec_endings[process->ending], "runtime_blocks_known", process->found_kept),
        &process->figures, has_peak);
}

json_t *program_report_to_json(const program_report *report)
{
    const shim_counts *counts = &report->counts;
    bool exited = report->outcome.ending == PROCESS_EXITED;
    json_t *all =
        json_pack("{si ss so so so so so so}", "format", JSON_FORMAT, "tool_version",
                  memsys_version(), "command", texts_to_json(report->command), "allocator",
                  output_json_text(report->allocator->label), "allocator_version",
                  output_json_text(report->allocator->version), "allocator_tuning",
                  output_json_text(report->allocator->tuned_by), "exit_status",
                  integer_if(exited, report->outcome.code), "signal",
                  integer_if(report->outcome.ending == PROCESS_SIGNALLED, report->outcome.code));
    json_object_set_new(all, "running", json_boolean(report->outcome.ending == PROCESS_RUNNING));
    json_object_set_new(all, "ended_by_duration", json_boolean(report->was_ended));
    json_object_set_new(all, "lacks_stacks", json_boolean(report->lacks_stacks));
    with_figures(all, &counts->total, report->has_peak);
    json_object_set_new(all, "warnings", texts_to_json(program_report_warnings(report)));

    json_t *processes = json_array();
    for (size_t i = 0; i < counts->process_count; i++)
        json_array_append_new(processes, process_to_json(&counts->processes[i], report->has_peak));
    json_object_set_new(all, "processes", processes);
    json_object_set_new(all, "unlisted_processes",
                        json_integer((json_int_t)counts->unlisted_count));
    json_t *unseen = json_array();
    for (size_t i = 0; i < counts->unseen_count; i++)
        json_array_append_new(unseen,
                              json_pack("{si so so}", "pid", (int)counts->unseen[i].pid, "program",
                                        output_json_text(counts->unseen[i].program), "cause",
                                        output_json_text(counts->unseen[i].cause)));
    json_object_set_new(all, "not_counted", unseen);
    json_t *problems = json_array();
    for (size_t i = 0; i < counts->problem_count; i++) {
        const shim_problem *found = &counts->problems[i];
        json_array_append_new(
            problems, json_pack("{ss si so so}", "kind", saved_exec_problems[found->kind], "pid",
                                (int)found->pid, "program", output_json_text(found->program),
                                "message", output_json_text(found->message)));
    }
    json_object_set_new(all, "problems", problems);
    return all;
}
