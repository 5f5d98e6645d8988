#include "program/collect/leaks_part.h"

#include "base/output.h"
#include "base/quantity.h"
#include "base/text_stream.h"
#include "profile/analyse/groups.h"
#include "profile/analyse/suppressions.h"
#include "program/collect/commands.h"
#include "program/report/program_claims.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Read once, because it may be a pipe. */
static const char *read_suppressions(const char *path)
{
    char *text = arena_alloc(MEMSYS_MAX_SUPPRESSION_BYTES + 2, 1);
    output_protect(path);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MEMSYS_MAX_SUPPRESSION_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        give_up("cannot read the suppressions in '%s': %s. Check the path", path, strerror(errno));
    fclose(file);
    memsys_profile *empty = memsys_snapshot_create();
    require_memory(empty);
    memsys_status status = memsys_profile_suppress(empty, text, length);
    memsys_profile_free(empty);
    if (status != MEMSYS_OK)
        give_up("%s: %s", path, memsys_last_error());
    return text;
}

static double read_budget(const char *option_name, const char *text, quantity_kind kind)
{
    double value = NAN;
    problem error;
    if (text && !quantity_parse(text, kind, 0, 1e15, &value, &error))
        give_up("--%s: %s", option_name, error.text);
    return floor(value);
}

leak_rules leaks_read_rules(text_list files, const char *most_blocks, const char *most_bytes)
{
    leak_rules rules = {.budget = {read_budget("budget-blocks", most_blocks, QUANTITY_COUNT),
                                   read_budget("budget-bytes", most_bytes, QUANTITY_BYTES)}};
    if (!most_blocks && !most_bytes)
        rules.budget.blocks = 0;
    const char *inherited = getenv("MEMSYS_SUPPRESSIONS");
    if (inherited && *inherited)
        text_list_add(&rules.suppressions, read_suppressions(inherited));
    for (size_t i = 0; i < files.count; i++)
        text_list_add(&rules.suppressions, read_suppressions(files.items[i]));
    return rules;
}

/* It holds blocks for each thread that still runs and each library that is still loaded. */
static bool is_the_loaders(const memsys_profile *profile, const memsys_record *record)
{
    const memsys_stack *stack = &profile->stacks.items[record->stack];
    return stack->frame_count &&
           text_after(basename(memsys_stack_frame(profile, stack, 0)->shown.module), "ld-linux");
}

static bool lacks_kinds(const shim_counts *counts, const shim_process *process)
{
    return !process->is_out_of_scope && process->unscanned && process->figures.live_blocks > 0 &&
           (process->ending == SHIM_EXITED || process->ending == SHIM_CUT_SHORT ||
            counts->is_of_scan);
}

static text_list explain_unknown(const shim_counts *counts)
{
    text_list causes = {0}, sentences = {0};
    const shim_process *end = counts->processes + counts->process_count;
    for (const shim_process *process = counts->processes; process < end; process++) {
        if (!lacks_kinds(counts, process) || text_list_has(causes, process->unscanned))
            continue;
        int64_t others = 0;
        for (const shim_process *other = process + 1; other < end; other++)
            others += lacks_kinds(counts, other) && other->unscanned == process->unscanned;
        text_list_add(&causes, process->unscanned);
        text_list_add(&sentences,
                      arena_format("%s (pid %d%s) was not scanned: %s",
                                   text_printable(basename(process->command.items[0])),
                                   (int)process->pid,
                                   others ? arena_format(", and %s more", show_count(others)) : "",
                                   process->unscanned));
    }
    return sentences;
}

/* The processes whose blocks are not even listed. Returns whether there are any. */
static bool explain_missing(const shim_counts *counts, text_list *sentences)
{
    int64_t running = 0;
    for (size_t i = 0; i < counts->process_count && !counts->is_of_scan; i++)
        running += counts->processes[i].ending == SHIM_RUNNING && counts->processes[i].unscanned;
    if (running)
        text_list_add(sentences, arena_format("Not scanned: %s that outlived the program; use "
                                              "--wait, or --duration",
                                              show_counted(running, "process", "processes")));
    if (counts->unseen_count)
        text_list_add(
            sentences,
            arena_format("Not scanned: %s that ran without the shim; run the program "
                         "that you want judged directly",
                         show_counted((int64_t)counts->unseen_count, "process", "processes")));
    const char *private_heap = shim_private_heap(counts);
    if (private_heap)
        text_list_add(sentences, arena_format("Not scanned: %s; judge a build that uses malloc, or "
                                              "use --watch",
                                              private_heap));
    return running || counts->unseen_count || private_heap;
}

static size_t number_of(intern_table *groups, const memsys_profile *unfreed,
                        const memsys_record *record)
{
    uint64_t parts[] = {unfreed->stacks.items[record->stack].route, (uintptr_t)record->tag,
                        record->kind};
    return intern_add(groups, parts, sizeof parts);
}

static void name_commands(report_groups groups, const memsys_groups *found,
                          const memsys_profile *unfreed, const shim_counts *counts)
{
    size_t *process_of = arena_alloc(counts->process_count + 1, sizeof *process_of);
    for (size_t i = 0; i < counts->process_count; i++)
        process_of[counts->processes[i].source] = i;
    intern_table numbers = {0};
    for (size_t i = 0; i < found->count; i++)
        number_of(&numbers, unfreed, found->items[i].first);
    command_lists commands = {0};
    for (size_t i = 0; i < unfreed->records.count; i++) {
        const memsys_record *record = &unfreed->records.items[i];
        if (i && record[-1].stack == record->stack && record[-1].kind == record->kind &&
            record[-1].tag == record->tag)
            continue;
        size_t number = number_of(&numbers, unfreed, record);
        size_t process = process_of[unfreed->stacks.items[record->stack].source + 1];
        commands_add(&commands, number, &groups.items[number].leak.commands,
                     &counts->processes[process]);
    }
}

static report_groups groups_of(const memsys_profile *unfreed, const shim_counts *counts)
{
    memsys_groups found = {0};
    memsys_groups_make(unfreed, MEMSYS_BY_ROUTE_AND_TAG, true, &found);
    require_memory(!found.failed);
    report_groups groups = {arena_alloc(found.count, sizeof *groups.items), found.count};
    for (size_t i = 0; i < found.count; i++) {
        const memsys_group *each = &found.items[i];
        const memsys_record *first = each->first;
        groups.items[i] = (report_group){
            unfreed, unfreed->stacks.items[first->stack], .count = (double)each->records,
            .bytes = (double)memsys_whole(each->live.bytes),
            .leak = {first->kind, first->thread, each->many_threads,
                     .tag = text_equal(first->tag, "unknown") ? "" : first->tag}};
    }
    name_commands(groups, &found, unfreed, counts);
    memsys_list_free(&found);
    return groups;
}

static report_amount amount_of(uint64_t blocks, uint64_t bytes)
{
    return (report_amount){(double)blocks, (double)bytes};
}

/* Returns how many blocks were the loader's. */
static int64_t remove_uncharged(memsys_profile *unfreed, const leak_rules *rules)
{
    size_t count = 0, all = unfreed->records.count;
    for (size_t i = 0; i < all; i++)
        if (!is_the_loaders(unfreed, &unfreed->records.items[i]))
            unfreed->records.items[count++] = unfreed->records.items[i];
    unfreed->records.count = count;
    memsys_snapshot_sum(unfreed);
    for (size_t i = 0; i < rules->suppressions.count; i++) {
        const char *text = rules->suppressions.items[i];
        require_memory(memsys_suppress(unfreed,
                                       rules->charge == CHARGES_LOST ? MEMSYS_SUPPRESS_LOST
                                                                     : MEMSYS_SUPPRESS_LIVE,
                                       text, strlen(text), "the suppressions") == MEMSYS_OK);
    }
    return (int64_t)(all - count);
}

void leaks_add_part(program_report *report, memsys_profile *unfreed, const leak_rules *rules)
{
    report_leaks *leaks = &report->leaks;
    *leaks = (report_leaks){true, rules->charge, .budget = rules->budget, .stopped_seconds = NAN};
    leaks->loader_blocks = remove_uncharged(unfreed, rules);
    const memsys_totals *totals = &unfreed->totals;
    bool only_lost = rules->charge == CHARGES_LOST;
    leaks->groups = groups_of(unfreed, &report->counts);
    report_add_suppressions(report, unfreed);
    leaks->charged = only_lost ? amount_of(totals->lost_blocks + totals->indirect_blocks,
                                           totals->lost_bytes + totals->indirect_bytes)
                               : amount_of(totals->live_blocks, totals->live_bytes);
    leaks->is_over_budget =
        leaks->charged.blocks > leaks->budget.blocks || leaks->charged.bytes > leaks->budget.bytes;
    leaks->unknown = amount_of(memsys_unknown_blocks(totals), memsys_unknown_bytes(totals));
    leaks->suppressed = amount_of(totals->suppressed_blocks, totals->suppressed_bytes);
    if (totals->dropped) /* which also keeps the scan from being made */
        text_list_add(&leaks->unscanned, "Not scanned: the table of live blocks was full; run a "
                                         "smaller job, or raise the limits (ulimit -v, -f)");
    else if (leaks->unknown.blocks > 0)
        leaks->unscanned = explain_unknown(&report->counts);
    bool misses_processes = explain_missing(&report->counts, &leaks->unscanned);
    bool has_kinds = !leaks->unscanned.count && leaks->unknown.blocks <= 0;
    leaks->is_incomplete = totals->dropped || misses_processes || (only_lost && !has_kinds);
    leaks->lost = amount_of(totals->lost_blocks, totals->lost_bytes);
    leaks->indirect = amount_of(totals->indirect_blocks, totals->indirect_bytes);
    leaks->reachable = amount_of(totals->reachable_blocks, totals->reachable_bytes);
    if (!has_kinds)
        leaks->lost = leaks->indirect = leaks->reachable = (report_amount){NAN, NAN};
    if (unfreed->lacks_libdw)
        text_list_add(
            &report->warnings,
            "names and lines need libdw.so.1 (Debian and Ubuntu: apt-get install libdw1)");
}

static int64_t count_lines_with(const char *text, const char *part)
{
    int64_t count = 0;
    for (; (text = strstr(text, part)); text = strchrnul(text + 1, '\n'))
        count++;
    return count;
}

void leaks_write_suppressions(output *file, const program_report *report, memsys_profile *unfreed,
                              const leak_rules *rules)
{
    const char *gap = program_claims_gap(report);
    memsys_bytes written = {0};
    FILE *draft = text_stream_open(&written);
    require_memory(draft &&
                   memsys_profile_write(unfreed,
                                        rules->charge == CHARGES_LOST
                                            ? MEMSYS_FORMAT_LOST_SUPPRESSIONS
                                            : MEMSYS_FORMAT_LEAKS_SUPPRESSIONS,
                                        0, draft) == MEMSYS_OK &&
                   text_stream_close(draft));
    const char *text = written.items;
    size_t size = written.count - 1;
    const char *path = text_printable(file->path);
    int64_t patterns = count_lines_with(text, "\nleak:"), unnamed = count_lines_with(text, "+0x");
    if (gap || size > MEMSYS_MAX_SUPPRESSION_BYTES) {
        complain("'%s' is not written: %s", path,
                 gap ? text_printable(arena_format("the run was not whole (%s)", gap))
                     : "it would pass 1 MiB; suppress whole functions or libraries with "
                       "--suppressions first");
        output_withhold(file);
    } else {
        fputs(text, file->stream);
        complain("%s for '%s'; give --suppressions=%s from now on%s",
                 show_counted(patterns, "pattern", "patterns"), path, path,
                 rules->suppressions.count ? ", beside the suppressions of this run" : "");
        if (unnamed)
            complain("%s code without symbols by its offset, which holds for this build alone; "
                     "build with -g, or put * for the offsets",
                     show_counted(unnamed, "pattern names", "patterns name"));
    }
    memsys_list_free(&written);
}
