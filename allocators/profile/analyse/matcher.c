#include "profile/analyse/matcher.h"

#include "profile/analyse/path.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

static void offer(memsys_rule_tree *tree, memsys_step_kind kind, const char *name)
{
    memsys_rule_tree_offer(tree, kind, name, strlen(name));
}

/* Also without an optimiser's suffix; and in libc, under the name by which programs call it. */
static void offer_function(memsys_rule_tree *tree, memsys_step_kind kind, const char *name,
                           const char *module)
{
    static const char *const prefixes[] = {"__GI_", "_IO_new_", "_IO_", "__libc_", "__"};
    size_t length = strlen(name), plain = memsys_length_without_suffix(name, length);
    offer(tree, kind, name);
    if (plain < length)
        memsys_rule_tree_offer(tree, kind, name, plain);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (memsys_starts_with(name, prefixes[i]) && memsys_module_is_runtime(module))
            offer(tree, kind, name += strlen(prefixes[i]));
}

static memsys_matches match_frame(memsys_rule_tree *tree, const memsys_profile *profile,
                                  const memsys_resolved_frame *frame)
{
    const memsys_frame *shown = &frame->shown;
    memsys_rule_tree_start(tree);
    offer_function(tree, MEMSYS_STEP_ANYWHERE, shown->function, shown->module);
    offer(tree, MEMSYS_STEP_ANYWHERE, shown->file);
    offer(tree, MEMSYS_STEP_ANYWHERE, shown->module);
    /* Such a frame has its names here, so only a pattern for this very text is meant. */
    if (!shown->guest && (frame->call.module >= profile->modules.count ||
                          profile->modules.items[frame->call.module].is_closed))
        memsys_rule_tree_offer_whole(tree, "<unknown module>");
    return tree->found;
}

static bool is_libcs_start(const memsys_frame *frame)
{
    return memsys_module_is_runtime(frame->module) &&
           (memsys_starts_with(frame->function, "__libc_start_") ||
            strcmp(frame->function, "start_thread") == 0);
}

/* The frames beyond these are in every stack, so a pattern that met them would suppress all.
 * Without its debug symbols, the last of libc's frames have no names. */
static size_t count_own_frames(const memsys_profile *profile, const memsys_stack *stack)
{
    size_t count = 0;
    while (count < stack->frame_count) {
        const memsys_frame *frame = &memsys_stack_frame(profile, stack, count)->shown;
        if (is_libcs_start(frame))
            break;
        count++;
        if (!frame->guest && strcmp(frame->function, "main") == 0)
            break;
    }
    for (; count > 1; count--) {
        const memsys_frame *frame = &memsys_stack_frame(profile, stack, count - 1)->shown;
        if (frame->function[0] || !memsys_module_is_runtime(frame->module))
            break;
    }
    return count;
}

static memsys_matches match_path(memsys_rule_tree *tree, const memsys_profile *profile,
                                 const memsys_stack *stack, bool repeats_names)
{
    memsys_path path;
    memsys_path_of(profile, stack, repeats_names, &path);
    memsys_rule_tree_start(tree);
    for (size_t i = 0; i < path.count; i++) {
        offer(tree, MEMSYS_STEP_PART, path.names[i]);
        if (!memsys_rule_tree_advance(tree, false))
            break;
    }
    return tree->found;
}

/* Valgrind's allocator lies in its own library, and some of its functions call another. */
static bool offer_valgrinds_allocator(memsys_rule_tree *tree, const char *symbol)
{
    static const char library[] = "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so";
    const char *inner = strcmp(symbol, "realloc") == 0                ? "malloc"
                        : strstr(symbol, "align") && symbol[0] != '_' ? "memalign"
                                                                      : NULL;
    if (inner) {
        offer(tree, MEMSYS_STEP_FUNCTION, inner);
        memsys_rule_tree_advance(tree, true);
    }
    offer(tree, MEMSYS_STEP_FUNCTION, symbol);
    offer(tree, MEMSYS_STEP_MODULE, library);
    return memsys_rule_tree_advance(tree, false);
}

static void offer_valgrinds_frame(memsys_rule_tree *tree, const memsys_resolved_frame *frame)
{
    const memsys_frame *shown = &frame->shown;
    offer_function(tree, MEMSYS_STEP_FUNCTION, frame->symbol[0] ? frame->symbol : "???",
                   shown->module);
    if (is_libcs_start(shown))
        offer(tree, MEMSYS_STEP_FUNCTION, "(below main)");
    if (shown->inlined) { /* which it knows by the bare name */
        char room[MEMSYS_SHORT_NAME_SIZE];
        memsys_short_name(shown->function, room);
        room[strcspn(room, "(")] = '\0';
        offer(tree, MEMSYS_STEP_FUNCTION, strrchr(room, ':') ? strrchr(room, ':') + 1 : room);
    }
    offer(tree, MEMSYS_STEP_MODULE, shown->module);
    char place[NAME_MAX + 16];
    snprintf(place, sizeof place, "%.255s:%" PRIu32, basename(shown->file), shown->line);
    offer(tree, MEMSYS_STEP_SOURCE, basename(shown->file));
    offer(tree, MEMSYS_STEP_SOURCE, place);
}

/* It shows inlined frames only if it is asked to, and never a frame of ours or of a guest. */
static memsys_matches match_as_valgrind(memsys_rule_tree *tree, const memsys_profile *profile,
                                        const memsys_stack *stack)
{
    memsys_rule_tree_start(tree);
    bool goes_on = offer_valgrinds_allocator(tree, stack->allocator ? stack->allocator_symbol : "");
    for (size_t depth = 0; goes_on && depth < stack->frame_count; depth++) {
        const memsys_resolved_frame *frame = memsys_stack_frame(profile, stack, depth);
        offer_valgrinds_frame(tree, frame);
        goes_on = memsys_rule_tree_advance(tree, frame->shown.inlined || frame->shown.guest ||
                                                     strstr(frame->shown.module, "libmemsys"));
    }
    return tree->found;
}

static void match_stack(memsys_rule_tree *tree, const memsys_profile *profile,
                        const memsys_stack *stack, const memsys_matches *of_frames,
                        memsys_matches *sum)
{
    memsys_rule_tree_start(tree);
    offer(tree, MEMSYS_STEP_ANYWHERE, stack->allocator ? stack->allocator : "");
    *sum = tree->found;
    for (size_t depth = count_own_frames(profile, stack); depth-- > 0;)
        memsys_matches_add(sum,
                           &of_frames[profile->stack_frames.items[stack->first_frame + depth]]);
    unsigned first_steps = tree->nodes.items->child_kinds;
    if (first_steps & 1 << MEMSYS_STEP_PART) {
        memsys_matches_add(sum, (memsys_matches[]){match_path(tree, profile, stack, false)});
        memsys_matches_add(sum, (memsys_matches[]){match_path(tree, profile, stack, true)});
    }
    if (first_steps >> MEMSYS_STEP_FUNCTION)
        memsys_matches_add(sum, (memsys_matches[]){match_as_valgrind(tree, profile, stack)});
}

bool memsys_match_stacks(const memsys_profile *profile, const memsys_rules *rules,
                         memsys_stack_matches *matches)
{
    memsys_rule_tree tree;
    memsys_rule_tree_build(&tree, rules);
    memsys_stack_matches of_frames = {0};
    bool has_room = !memsys_rule_tree_has_failed(&tree) &&
                    memsys_list_append(&of_frames, NULL, profile->frames.count) &&
                    memsys_list_append(matches, NULL, profile->stacks.count);
    for (size_t i = 0; has_room && i < profile->frames.count; i++)
        of_frames.items[i] = match_frame(&tree, profile, &profile->frames.items[i]);
    for (size_t i = 0; has_room && i < profile->stacks.count; i++)
        match_stack(&tree, profile, &profile->stacks.items[i], of_frames.items, &matches->items[i]);
    has_room &= !memsys_rule_tree_has_failed(&tree);
    memsys_list_free(&of_frames);
    memsys_rule_tree_free(&tree);
    return has_room;
}
