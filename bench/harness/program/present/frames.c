#include "program/present/frames.h"

#include "base/output.h"
#include "base/text_stream.h"
#include "profile/analyse/names.h"
#include "profile/export/formats.h"

#include <stdlib.h>

const char *frames_show_site(const memsys_frame *site)
{
    if (!site)
        return "(within the runtime libraries)";
    char label[MEMSYS_LABEL_SIZE], room[MEMSYS_SHORT_NAME_SIZE];
    const char *name = memsys_short_name(memsys_frame_label(site, label), room);
    return text_printable(
        site->line          ? arena_format("%s at %s:%u", name, basename(site->file), site->line)
        : site->function[0] ? arena_format("%s in %s", name, basename(site->module))
                            : arena_format("%s", name));
}

typedef struct draft {
    memsys_bytes text;
    FILE *stream;
} draft;

static FILE *begin(draft *made)
{
    *made = (draft){0};
    if (!(made->stream = text_stream_open(&made->text)))
        give_up("no memory for the program's stacks");
    return made->stream;
}

static const char *finish(draft *made)
{
    if (!text_stream_close(made->stream))
        give_up("no memory for the program's stacks");
    const char *copy = arena_copy(made->text.items, made->text.count - 1);
    memsys_list_free(&made->text);
    return copy;
}

const char *frames_show_stack(const memsys_profile *profile, const memsys_stack *stack)
{
    draft made;
    memsys_write_stack(profile, stack, begin(&made));
    return finish(&made);
}

const char *frames_show_report(memsys_profile *profile, memsys_report_format format, size_t most)
{
    draft made;
    if (memsys_profile_write(profile, format, most, begin(&made)) != MEMSYS_OK)
        complain("cannot list the stacks: %s", memsys_last_error());
    return finish(&made);
}

static json_t *known_text(const char *text)
{
    return *text ? output_json_text(text) : json_null();
}

json_t *frames_frame_to_json(const memsys_frame *frame)
{
    if (!frame)
        return json_null();
    return json_pack("{so so so so sI}", "function", known_text(frame->function), "file",
                     known_text(frame->file), "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     known_text(frame->module), "offset", (json_int_t)frame->offset);
}

json_t *frames_stack_to_json(const memsys_profile *profile, const memsys_stack *stack)
{
    json_t *frames = json_array();
    for (size_t depth = 0; depth < stack->frame_count; depth++)
        json_array_append_new(
            frames, frames_frame_to_json(&memsys_stack_frame(profile, stack, depth)->shown));
    return frames;
}
