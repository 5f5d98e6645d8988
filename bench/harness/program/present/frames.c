#include "program/present/frames.h"

#include "base/output.h"
#include "base/text_stream.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

enum { CALLERS_SHOWN = 2 };

FILE *frames_begin_text(frames_text *made)
{
    *made = (frames_text){0};
    made->stream = text_stream_open(&made->bytes);
    require_memory(made->stream);
    return made->stream;
}

const char *frames_finish_text(frames_text *made)
{
    require_memory(text_stream_close(made->stream));
    const char *copy = arena_copy(made->bytes.items, made->bytes.count - 1);
    memsys_list_free(&made->bytes);
    return copy;
}

const char *frames_show_stack(const report_group *group)
{
    frames_text made;
    memsys_write_stack(group->frames, &group->stack, frames_begin_text(&made));
    return frames_finish_text(&made);
}

const char *frames_show_route(const report_group *group)
{
    const memsys_frame *site = report_site(group);
    text_list parts = {0};
    text_list_add(&parts, report_show_site(group));
    bool is_past_site = false;
    for (size_t depth = 0; depth < group->stack.frame_count && parts.count <= CALLERS_SHOWN;
         depth++) {
        const memsys_resolved_frame *frame =
            memsys_stack_frame(group->frames, &group->stack, depth);
        char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
        const char *name = memsys_short_name(memsys_frame_label(&frame->shown, label), room);
        if (is_past_site && !frame->is_plumbing)
            text_list_add(&parts, text_printable(arena_format("%s", name)));
        is_past_site |= &frame->shown == site;
        if (text_equal(frame->shown.function, "main"))
            break;
    }
    return text_join(parts, " < ");
}

static json_t *frame_to_json(const memsys_resolved_frame *resolved)
{
    const memsys_frame *frame = &resolved->shown;
    return json_pack("{so so so so sI so* so*}", "function", json_text_or_null(frame->function),
                     "file", json_text_or_null(frame->file), "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     json_text_or_null(frame->module), "offset", (json_int_t)frame->offset,
                     "inlined", frame->inlined ? json_true() : NULL, "plumbing",
                     resolved->is_plumbing ? json_true() : NULL);
}

json_t *frames_site_to_json(const report_group *group)
{
    const memsys_stack *stack = &group->stack;
    return stack->site          ? frame_to_json(&group->frames->frames.items[stack->site - 1])
           : stack->frame_count ? frame_to_json(memsys_stack_frame(group->frames, stack, 0))
                                : json_null();
}

json_t *frames_stack_to_json(const report_group *group)
{
    json_t *frames = json_array();
    for (size_t depth = 0; depth < group->stack.frame_count; depth++)
        json_array_append_new(
            frames, frame_to_json(memsys_stack_frame(group->frames, &group->stack, depth)));
    return frames;
}
