#include "program/present/leaks.h"

#include "base/output.h"
#include "base/quantity.h"
#include "base/text_stream.h"
#include "profile/analyse/groups.h"
#include "profile/analyse/suppressions.h"
#include "program/present/frames.h"

#include <errno.h>
#include <stdlib.h>

static void require(bool enough_memory)
{
    if (!enough_memory)
        give_up("no memory for the program's stacks");
}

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
    require(empty);
    memsys_status status = memsys_profile_suppress(empty, text, length);
    memsys_profile_free(empty);
    if (status != MEMSYS_OK)
        give_up("%s: %s", path, memsys_last_error());
    return text;
}

static int64_t read_budget(const char *option_name, const char *text, quantity_kind kind)
{
    double value = LEAKS_UNLIMITED;
    problem error;
    if (text && !quantity_parse(text, kind, 0, 1e15, &value, &error))
        give_up("--%s: %s", option_name, error.text);
    return (int64_t)value;
}

leak_rules leaks_read_rules(text_list files, const char *most_blocks, const char *most_bytes)
{
    leak_rules rules = {.most_blocks = read_budget("budget-blocks", most_blocks, QUANTITY_COUNT),
                        .most_bytes = read_budget("budget-bytes", most_bytes, QUANTITY_BYTES)};
    if (!most_blocks && !most_bytes)
        rules.most_blocks = 0;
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

static bool exceeds(uint64_t amount, int64_t most)
{
    return most != LEAKS_UNLIMITED && amount > (uint64_t)most;
}

static bool lacks_kinds(const shim_process *process)
{
    return process->unscanned && process->figures.live_blocks > 0 &&
           (process->ending == SHIM_EXITED || process->ending == SHIM_CUT_SHORT);
}

static text_list explain_unknown(const shim_counts *counts)
{
    text_list causes = {0}, sentences = {0};
    const shim_process *end = counts->processes + counts->process_count;
    for (const shim_process *process = counts->processes; process < end; process++) {
        if (!lacks_kinds(process) || text_list_has(causes, process->unscanned))
            continue;
        int64_t others = 0;
        for (const shim_process *other = process + 1; other < end; other++)
            others += lacks_kinds(other) && other->unscanned == process->unscanned;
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

static bool lacks_any_kind(const leak_verdict *verdict)
{
    return verdict->unscanned.count || memsys_unknown_blocks(&verdict->profile->totals);
}

/* The processes whose blocks are not even listed. Returns whether there are any. */
static bool explain_missing(const shim_counts *counts, text_list *sentences)
{
    int64_t running = 0;
    for (size_t i = 0; i < counts->process_count; i++)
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
    return running || counts->unseen_count;
}

leak_verdict leaks_judge(memsys_profile *unfreed, const shim_counts *counts,
                         const leak_rules *rules)
{
    leak_verdict verdict = {.profile = unfreed};
    size_t count = 0;
    for (size_t i = 0; i < unfreed->records.count; i++)
        if (!is_the_loaders(unfreed, &unfreed->records.items[i]))
            unfreed->records.items[count++] = unfreed->records.items[i];
    verdict.loader_blocks = (int64_t)(unfreed->records.count - count);
    unfreed->records.count = count;
    memsys_snapshot_sum(unfreed);

    for (size_t i = 0; i < rules->suppressions.count; i++) {
        const char *text = rules->suppressions.items[i];
        require(memsys_profile_suppress(unfreed, text, strlen(text)) == MEMSYS_OK);
    }
    const memsys_totals *totals = &unfreed->totals;
    bool only_lost = rules->only_lost;
    verdict.blocks =
        only_lost ? totals->lost_blocks + totals->indirect_blocks : totals->live_blocks;
    verdict.bytes = only_lost ? totals->lost_bytes + totals->indirect_bytes : totals->live_bytes;
    verdict.is_over_budget =
        exceeds(verdict.blocks, rules->most_blocks) || exceeds(verdict.bytes, rules->most_bytes);
    if (totals->dropped) /* which also keeps the scan from being made */
        text_list_add(&verdict.unscanned, "Not scanned: the table of live blocks was full; run a "
                                          "smaller job, or raise the limits (ulimit -v, -f)");
    else if (memsys_unknown_blocks(totals))
        verdict.unscanned = explain_unknown(counts);
    bool misses_processes = explain_missing(counts, &verdict.unscanned);
    verdict.is_whole =
        !totals->dropped && !misses_processes && !(only_lost && lacks_any_kind(&verdict));
    return verdict;
}

leak_evidence leaks_evidence(const leak_verdict *verdict, const leak_rules *rules)
{
    const memsys_totals *totals = &verdict->profile->totals;
    return (leak_evidence){.is_asked = true,
                           .only_lost = rules->only_lost,
                           .is_over_budget = verdict->is_over_budget,
                           .blocks = (int64_t)verdict->blocks,
                           .bytes = (int64_t)verdict->bytes,
                           .has_suppressed = totals->suppressed_blocks,
                           .lacks_blocks = !verdict->is_whole &&
                                           !(rules->only_lost && memsys_unknown_blocks(totals)),
                           .has_unknown = memsys_unknown_blocks(totals),
                           .unscanned = verdict->unscanned};
}

static const char *describe_budget(const leak_rules *rules)
{
    text_list budget = {0};
    if (rules->most_blocks != LEAKS_UNLIMITED)
        text_list_add(&budget, show_counted(rules->most_blocks, "block", "blocks"));
    if (rules->most_bytes != LEAKS_UNLIMITED)
        text_list_add(&budget, show_counted(rules->most_bytes, "byte", "bytes"));
    return text_join(budget, " and ");
}

static const char *advise(const leak_verdict *verdict, const leak_rules *rules)
{
    if (!rules->only_lost && verdict->profile->totals.reachable_blocks)
        return "--lost charges only the blocks that nothing points to.";
    if (rules->new_suppressions)
        return "Suppressions that are written count from the next run on.";
    return "To fail only on new leaks, use --write-suppressions=FILE once, and then "
           "--suppressions=FILE.";
}

static const char *describe(const leak_verdict *verdict, const leak_rules *rules)
{
    const char *budget = describe_budget(rules);
    if (verdict->is_over_budget)
        return arena_format("Over the budget of %s. %s", budget, advise(verdict, rules));
    if (!verdict->is_whole)
        return "No verdict: not every block could be judged.";
    if (verdict->blocks)
        return arena_format("Within the budget of %s.", budget);
    bool has_suppressed = verdict->profile->totals.suppressed_blocks;
    return arena_format("Nothing is %s%s.", rules->only_lost ? "lost" : "left",
                        has_suppressed ? " but what is suppressed" : "");
}

void leaks_write(const leak_verdict *verdict, const leak_rules *rules, size_t most, const page *to)
{
    to->heading(to,
                rules->only_lost ? "Lost blocks, by stack" : "Blocks not freed at exit, by stack");
    to->verbatim(to, frames_show_report(verdict->profile,
                                        rules->only_lost ? MEMSYS_FORMAT_LOST : MEMSYS_FORMAT_LEAKS,
                                        most));
    if (verdict->loader_blocks)
        to->verbatim(to, arena_format("Not charged: %s that the dynamic loader holds.",
                                      show_counted(verdict->loader_blocks, "block", "blocks")));
    for (size_t i = 0; i < verdict->unscanned.count; i++)
        to->verbatim(to, arena_format("%s.", verdict->unscanned.items[i]));
    to->paragraph(to, verdict->is_over_budget || !verdict->is_whole ? TONE_BAD : TONE_GOOD,
                  describe(verdict, rules));
}

static int64_t count_lines_with(const char *text, const char *part)
{
    int64_t count = 0;
    for (; (text = strstr(text, part)); text = strchrnul(text + 1, '\n'))
        count++;
    return count;
}

void leaks_write_suppressions(const leak_verdict *verdict, const leak_rules *rules, const char *gap)
{
    output *file = rules->new_suppressions;
    memsys_bytes written = {0};
    FILE *draft = text_stream_open(&written);
    require(draft &&
            memsys_profile_write(verdict->profile,
                                 rules->only_lost ? MEMSYS_FORMAT_LOST_SUPPRESSIONS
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
        output_abandon(file);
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

static json_t *groups_to_json(memsys_profile *profile)
{
    memsys_groups groups = {0};
    memsys_groups_make(profile, MEMSYS_BY_ROUTE_AND_TAG, true, &groups);
    require(!groups.failed);
    json_t *list = json_array();
    for (size_t i = 0; i < groups.count; i++) {
        const memsys_group *group = &groups.items[i];
        json_array_append_new(
            list,
            json_pack("{ss sI sI so}", "kind", memsys_kind_name(group->first->kind), "blocks",
                      (json_int_t)group->records, "bytes",
                      (json_int_t)memsys_whole(group->live.bytes), "stack",
                      frames_stack_to_json(profile, &profile->stacks.items[group->first->stack])));
    }
    memsys_list_free(&groups);
    return list;
}

static json_t *budget_to_json(int64_t most)
{
    return most == LEAKS_UNLIMITED ? json_null() : json_integer(most);
}

static void add_amount(json_t *object, const char *kind, bool is_known, uint64_t blocks,
                       uint64_t bytes)
{
    json_object_set_new(object, arena_format("%s_blocks", kind),
                        is_known ? json_integer((json_int_t)blocks) : json_null());
    json_object_set_new(object, arena_format("%s_bytes", kind),
                        is_known ? json_integer((json_int_t)bytes) : json_null());
}

json_t *leaks_to_json(const leak_verdict *verdict, const leak_rules *rules)
{
    const memsys_totals *totals = memsys_profile_totals(verdict->profile);
    bool has_kinds = !lacks_any_kind(verdict) && !totals->dropped;
    json_t *all = json_pack("{ss sI sI}", "charged", rules->only_lost ? "lost" : "all", "blocks",
                            (json_int_t)verdict->blocks, "bytes", (json_int_t)verdict->bytes);
    add_amount(all, "lost", has_kinds, totals->lost_blocks, totals->lost_bytes);
    add_amount(all, "indirect", has_kinds, totals->indirect_blocks, totals->indirect_bytes);
    add_amount(all, "reachable", has_kinds, totals->reachable_blocks, totals->reachable_bytes);
    add_amount(all, "unknown", true, memsys_unknown_blocks(totals), memsys_unknown_bytes(totals));
    add_amount(all, "suppressed", true, totals->suppressed_blocks, totals->suppressed_bytes);
    json_t *unscanned = json_array();
    for (size_t i = 0; i < verdict->unscanned.count; i++)
        json_array_append_new(unscanned, output_json_text(verdict->unscanned.items[i]));
    json_object_update_new(all, json_pack("{sI so so sb sb so so}", "loader_blocks",
                                          (json_int_t)verdict->loader_blocks, "budget_blocks",
                                          budget_to_json(rules->most_blocks), "budget_bytes",
                                          budget_to_json(rules->most_bytes), "over_budget",
                                          verdict->is_over_budget, "complete", verdict->is_whole,
                                          "not_scanned", unscanned, "groups",
                                          groups_to_json(verdict->profile)));
    return all;
}
