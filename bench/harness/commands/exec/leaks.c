#include "commands/exec/leaks.h"

#include "base/output.h"
#include "base/quantity.h"
#include "profile/analyse/groups.h"
#include "profile/analyse/suppressions.h"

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

leak_verdict leaks_judge(memsys_profile *unfreed, const leak_rules *rules)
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
    verdict.is_over_budget = exceeds(unfreed->totals.live_blocks, rules->most_blocks) ||
                             exceeds(unfreed->totals.live_bytes, rules->most_bytes);
    return verdict;
}

static json_t *known_text(const char *text)
{
    return *text ? output_json_text(text) : json_null();
}

static json_t *stack_to_json(memsys_profile *profile, const memsys_record *record)
{
    json_t *frames = json_array();
    const memsys_frame *frame;
    for (size_t depth = 0; (frame = memsys_profile_frame(profile, record, depth)); depth++)
        json_array_append_new(
            frames, json_pack("{so so so so sI}", "function", known_text(frame->function), "file",
                              known_text(frame->file), "line",
                              frame->line ? json_integer(frame->line) : json_null(), "module",
                              known_text(frame->module), "offset", (json_int_t)frame->offset));
    return frames;
}

static json_t *groups_to_json(memsys_profile *profile)
{
    memsys_groups groups = {0};
    memsys_groups_make(profile, MEMSYS_BY_ROUTE_AND_TAG, true, &groups);
    require(!groups.failed);
    json_t *list = json_array();
    for (size_t i = 0; i < groups.count; i++) {
        const memsys_group *group = &groups.items[i];
        json_array_append_new(list, json_pack("{sI sI so}", "blocks", (json_int_t)group->records,
                                              "bytes", (json_int_t)memsys_whole(group->live.bytes),
                                              "stack", stack_to_json(profile, group->first)));
    }
    memsys_list_free(&groups);
    return list;
}

static json_t *budget_to_json(int64_t most)
{
    return most == LEAKS_UNLIMITED ? json_null() : json_integer(most);
}

json_t *leaks_to_json(const leak_verdict *verdict, const leak_rules *rules)
{
    const memsys_totals *totals = memsys_profile_totals(verdict->profile);
    return json_pack(
        "{sI sI sI sI sI so so sb so}", "blocks", (json_int_t)totals->live_blocks, "bytes",
        (json_int_t)totals->live_bytes, "suppressed_blocks", (json_int_t)totals->suppressed_blocks,
        "suppressed_bytes", (json_int_t)totals->suppressed_bytes, "loader_blocks",
        (json_int_t)verdict->loader_blocks, "budget_blocks", budget_to_json(rules->most_blocks),
        "budget_bytes", budget_to_json(rules->most_bytes), "over_budget", verdict->is_over_budget,
        "groups", groups_to_json(verdict->profile));
}
