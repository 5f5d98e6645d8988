#include "profile/analyse/resolve.h"

#include "profile/analyse/names.h"

#include <string.h>

static bool is_own(const memsys_frame *frame)
{
    if (frame->guest)
        return false;
    static const char *const folders[] = {"allocators/memsys/", "allocators/profile/",
                                          "allocators/preload/", "include/memsys/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (strstr(frame->file, folders[i]))
            return true;
    return memsys_starts_with(frame->function, "memsys_") ||
           memsys_starts_with(basename(frame->module), "libmemsys");
}

static bool has_failed(const memsys_resolver *state)
{
    const memsys_profile *profile = state->profile;
    return state->calls.failed || state->places.failed || state->routes.failed ||
           state->first_frames.failed || state->route.failed || state->symbols.files.failed ||
           profile->frames.failed || profile->stack_frames.failed || profile->texts.failed;
}

static void add_guest_frame(memsys_profile *profile, memsys_frame shown)
{
    memsys_resolved_frame frame = {shown, shown.function, .call.module = MEMSYS_NO_MODULE};
    memsys_list_push(&profile->frames, &frame);
}

/* The index of the call's innermost frame, unless memory ran out. */
static uint32_t look_up(memsys_resolver *state, const memsys_stack *stack, size_t depth)
{
    memsys_profile *profile = state->profile;
    memsys_call call = profile->calls.items[stack->first_call + depth];
    uint32_t number = memsys_dictionary_number(&state->calls, &call, sizeof call);
    if (number == state->first_frames.count) {
        uint32_t first = (uint32_t)profile->frames.count;
        memsys_list_push(&state->first_frames, &first);
        if (call.module == MEMSYS_GUEST_MODULE)
            add_guest_frame(profile, profile->guest_frames.items[call.address]);
        else
            memsys_symbols_add_frames(&state->symbols, call);
        for (size_t i = first; i < profile->frames.count; i++) {
            memsys_resolved_frame *frame = &profile->frames.items[i];
            frame->is_plumbing = frame->is_wrapper || is_own(&frame->shown) ||
                                 (!frame->shown.guest && memsys_frame_is_plumbing(&frame->shown));
            uint64_t place[3];
            memsys_frame_place(&frame->shown, place);
            frame->place = memsys_dictionary_number(&state->places, place, sizeof place);
        }
    }
    return has_failed(state) ? 0 : state->first_frames.items[number];
}

static bool is_in_runtime(const memsys_profile *profile, const memsys_stack *stack, size_t depth)
{
    uint64_t module = profile->calls.items[stack->first_call + depth].module;
    return module < profile->modules.count &&
           memsys_module_is_runtime(profile->modules.items[module].path);
}

bool memsys_resolver_find_site(memsys_resolver *state, memsys_stack *stack)
{
    const memsys_profile *profile = state->profile;
    if (stack->has_site)
        return true;
    stack->has_site = true;
    for (size_t depth = 0; depth < stack->call_count; depth++) {
        if (is_in_runtime(profile, stack, depth)) {
            if (stack->site)
                break;
            continue;
        }
        uint32_t index = look_up(state, stack, depth);
        if (has_failed(state))
            return false;
        const memsys_resolved_frame *frames = profile->frames.items;
        while (frames[index].is_plumbing && frames[index].shown.inlined)
            index++;
        if (stack->site && !frames[index].is_plumbing)
            break;
        /* A frame with no name waits for its caller: if that is a wrapper, it is a part of it. */
        stack->site = frames[index].is_plumbing ? 0 : index + 1;
        if (stack->site && frames[index].shown.function[0])
            break;
    }
    return true;
}

static void add_call(memsys_resolver *state, memsys_stack *stack, size_t depth)
{
    memsys_profile *profile = state->profile;
    uint32_t index = look_up(state, stack, depth);
    for (bool more = !has_failed(state); more; index++) {
        const memsys_frame *frame = &profile->frames.items[index].shown;
        more = frame->inlined;
        /* memsys's frames further out stay: they explain a callback, such as a destructor. */
        if (stack->frame_count == 0 && (profile->frames.items[index].is_wrapper || is_own(frame))) {
            if (!frame->inlined) {
                stack->allocator = frame->function;
                stack->allocator_symbol = profile->frames.items[index].symbol;
            }
            continue;
        }
        stack->frame_count += memsys_list_push(&profile->stack_frames, &index);
        memsys_list_push(&state->route, &profile->frames.items[index].place);
    }
}

bool memsys_resolver_find_frames(memsys_resolver *state, memsys_stack *stack)
{
    if (stack->has_frames)
        return true;
    stack->first_frame = state->profile->stack_frames.count;
    stack->frame_count = state->route.count = 0;
    for (size_t depth = 0; depth < stack->call_count; depth++)
        add_call(state, stack, depth);
    stack->route = memsys_dictionary_number(&state->routes, state->route.items,
                                            state->route.count * sizeof *state->route.items);
    stack->has_frames = !has_failed(state) && memsys_resolver_find_site(state, stack);
    return stack->has_frames;
}

void memsys_resolver_open(memsys_resolver *state, memsys_profile *profile)
{
    *state = (memsys_resolver){.profile = profile};
    memsys_symbols_open(&state->symbols, profile);
}

void memsys_resolver_close(memsys_resolver *state)
{
    memsys_symbols_close(&state->symbols);
    memsys_dictionary_free(&state->calls);
    memsys_dictionary_free(&state->places);
    memsys_dictionary_free(&state->routes);
    memsys_list_free(&state->first_frames);
    memsys_list_free(&state->route);
}

memsys_status memsys_snapshot_resolve(memsys_profile *profile)
{
    /* Reading libc's debug information alone takes longer than many programs run. */
    if (profile->is_resolved || profile->records.count == 0)
        return MEMSYS_OK;
    memsys_resolver state;
    memsys_resolver_open(&state, profile);
    profile->is_resolved = true;
    for (size_t i = 0; i < profile->stacks.count && profile->is_resolved; i++)
        profile->is_resolved = memsys_resolver_find_frames(&state, &profile->stacks.items[i]);
    memsys_resolver_close(&state);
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
