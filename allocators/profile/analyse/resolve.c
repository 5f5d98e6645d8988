/* Turns stacks of calls into stacks of frames. Each distinct call is looked up once. */
#include "profile/analyse/symbols.h"

#include <string.h>

typedef struct resolver {
    memsys_profile *profile;
    memsys_symbols symbols;
    memsys_dictionary calls, routes;
    MEMSYS_LIST(uint32_t) first_frames; /* by the call's number */
    MEMSYS_LIST(uint64_t) route;
} resolver;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_own(const memsys_frame *frame)
{
    static const char *const folders[] = {"allocators/memsys/", "allocators/profile/",
                                          "allocators/preload/", "include/memsys/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (strstr(frame->file, folders[i]))
            return true;
    return starts_with(frame->function, "memsys_") ||
           starts_with(basename(frame->module), "libmemsys");
}

static bool has_failed(const resolver *state)
{
    const memsys_profile *profile = state->profile;
    return state->calls.failed || state->routes.failed || state->first_frames.failed ||
           state->route.failed || state->symbols.files.failed || profile->frames.failed ||
           profile->stack_frames.failed || profile->texts.failed;
}

static void add_call(resolver *state, memsys_stack *stack, memsys_call call)
{
    memsys_profile *profile = state->profile;
    uint32_t number = memsys_dictionary_number(&state->calls, &call, sizeof call);
    if (number == state->first_frames.count) {
        memsys_list_push(&state->first_frames, &(uint32_t){(uint32_t)profile->frames.count});
        memsys_symbols_add_frames(&state->symbols, call);
    }
    if (has_failed(state))
        return;
    bool more = true;
    for (uint32_t index = state->first_frames.items[number]; more; index++) {
        const memsys_frame *frame = &profile->frames.items[index].shown;
        more = frame->inlined;
        /* memsys's frames further out stay: they explain a callback, such as a destructor. */
        if (stack->frame_count == 0 && (profile->frames.items[index].is_wrapper || is_own(frame)))
            continue;
        stack->frame_count += memsys_list_push(&profile->stack_frames, &index);
        uint64_t place[3];
        memsys_frame_place(frame, place);
        memsys_list_append(&state->route, place, sizeof place / sizeof *place);
    }
}

static void resolve_stack(resolver *state, memsys_stack *stack)
{
    stack->first_frame = state->profile->stack_frames.count;
    stack->frame_count = state->route.count = 0;
    for (size_t i = 0; i < stack->call_count; i++)
        add_call(state, stack, state->profile->calls.items[stack->first_call + i]);
    stack->route = memsys_dictionary_number(&state->routes, state->route.items,
                                            state->route.count * sizeof *state->route.items);
}

memsys_status memsys_snapshot_resolve(memsys_profile *profile)
{
    /* Reading libc's debug information alone takes longer than many programs run. */
    if (profile->is_resolved || profile->records.count == 0)
        return MEMSYS_OK;
    resolver state = {.profile = profile};
    memsys_symbols_open(&state.symbols, profile);
    for (size_t i = 0; i < profile->stacks.count && !has_failed(&state); i++)
        resolve_stack(&state, &profile->stacks.items[i]);
    profile->is_resolved = !has_failed(&state);
    memsys_symbols_close(&state.symbols);
    memsys_dictionary_free(&state.calls);
    memsys_dictionary_free(&state.routes);
    memsys_list_free(&state.first_frames);
    memsys_list_free(&state.route);
    return profile->is_resolved ? MEMSYS_OK : memsys_snapshot_no_memory();
}

const memsys_frame *memsys_profile_frame(memsys_profile *profile, const memsys_record *record,
                                         size_t depth)
{
    if (!profile || !record || record->stack >= profile->stacks.count ||
        memsys_snapshot_resolve(profile) != MEMSYS_OK)
        return NULL;
    const memsys_stack *stack = &profile->stacks.items[record->stack];
    return depth < stack->frame_count ? &memsys_stack_frame(profile, stack, depth)->shown : NULL;
}
