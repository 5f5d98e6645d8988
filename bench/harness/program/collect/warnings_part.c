/* What a report's figures leave out or cannot tell. */
#include "program/collect/parts.h"

#include "base/quantity.h"
#include "program/report/program_claims.h"

enum { MOST_NAMED = 5 };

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
    text_list_add(&named, report->allocator);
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
                basename(process->command.items[0]), process->backend, report->allocator)));
    }
}

void parts_add_warnings(program_report *report)
{
    const shim_counts *counts = &report->counts;
    text_list warnings = report->warnings;
    if (counts->total.allocs == 0 && !report->is_from_outside)
        text_list_add(&warnings, "the program made no allocation through malloc, so it has no "
                                 "blocks to count or to check");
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
    if (shim_private_heap(counts))
        text_list_add(&warnings,
                      arena_format("%s; their memory shows as mapped", shim_private_heap(counts)));
    int64_t running = 0;
    int64_t untold = 0;
    int64_t sandboxed = 0;
    for (size_t i = 0; i < counts->process_count; i++) {
        const shim_process *process = &counts->processes[i];
        running += process->ending == SHIM_RUNNING && process->unscanned;
        if (process->ending != SHIM_RUNNING && !process->found_kept && process->figures.live_blocks)
            ++*(process->is_sandboxed ? &sandboxed : &untold);
    }
    if (running && !report->is_running)
        text_list_add(&warnings, arena_format("%s outlived the program: those figures are of this "
                                              "moment, and their blocks are not judged; use --wait",
                                              show_counted(running, "process", "processes")));
    bool charges_all = report->leaks.is_measured && report->leaks.charge == CHARGES_ALL;
    if (untold && (charges_all || !report->was_ended))
        text_list_add(&warnings,
                      arena_format("%s did not end in an orderly exit, so the blocks not freed may "
                                   "include those that libc and libstdc++ keep for themselves",
                                   show_counted(untold, "process", "processes")));
    if (sandboxed)
        text_list_add(&warnings,
                      arena_format("%s ran in a seccomp sandbox, so the blocks not freed may "
                                   "include those that libc and libstdc++ keep for themselves",
                                   show_counted(sandboxed, "process", "processes")));
    if (report->profile.is_measured && !report->profile.samples && counts->total.allocs)
        text_list_add(&warnings,
                      "no allocation was sampled; use a lower --sample-bytes, or --sample-rate=1");
    if (report->lacks_rss)
        text_list_add(&warnings, "a process is in a pid namespace of its own, so RSS is not known "
                                 "and not judged; start exec inside the namespace");
    if (report->lacks_stacks)
        text_list_add(&warnings, "there was no room for all stacks, so the figures by stack leave "
                                 "some blocks out; raise the limits (ulimit -v, -f)");
    report->warnings = warnings;
}
