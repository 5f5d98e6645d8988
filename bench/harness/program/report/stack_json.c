#include "program/report/stack_json.h"

#include "profile/analyse/names.h"

#include <math.h>

#define AT(name, member) KEY_AT(name, memsys_resolved_frame, member)
static const json_key frame_keys[] = {{AT("function", shown.function), KEY_TEXT, KEY_NULLABLE},
                                      {AT("file", shown.file), KEY_TEXT, KEY_NULLABLE},
                                      {AT("line", shown.line), KEY_INTEGER, KEY_NULLABLE},
                                      {AT("module", shown.module), KEY_TEXT, KEY_NULLABLE},
                                      {AT("offset", shown.offset), KEY_INTEGER, KEY_SIGNED},
                                      {AT("inlined", shown.inlined), KEY_FLAG, KEY_SPARSE},
                                      {AT("plumbing", is_plumbing), KEY_FLAG, KEY_SPARSE},
                                      {0}};

typedef struct frame_numbers {
    uint32_t *items;
    size_t count;
} frame_numbers;

/* `number` is an index of the frames in the writer's context. */
static void write_frame(json_writer *out, const char *name, const void *number)
{
    const memsys_profile *all = out->context;
    json_write(out,
               &(json_key){name, .kind = KEY_OBJECT, .rules = KEY_ONE_LINE, .inner = frame_keys},
               &all->frames.items[*(const uint32_t *)number]);
}

static void write_with_frames(json_writer *out, const json_key *row, const void *value,
                              const report_group *group)
{
    const void *context = out->context;
    out->context = group->frames;
    json_write(out, row, value);
    out->context = context;
}

void stack_json_write(json_writer *out, const char *name, const void *group)
{
    const report_group *own = group;
    frame_numbers numbers = {.count = own->stack.frame_count};
    if (numbers.count)
        numbers.items = own->frames->stack_frames.items + own->stack.first_frame;
    json_key row = {name, .kind = KEY_LIST,
                    .inner = KEY_ITEM(uint32_t, KEY_CUSTOM, .write = write_frame)};
    write_with_frames(out, &row, &numbers, own);
}

void stack_json_write_site(json_writer *out, const char *name, const void *group)
{
    const report_group *own = group;
    if (own->stack.site)
        write_with_frames(out, &(json_key){name, .kind = KEY_CUSTOM, .write = write_frame},
                          &(uint32_t){own->stack.site - 1}, own);
    else
        json_write(out, &(json_key){name, .kind = KEY_NUMBER}, &(double){NAN});
}

/* Returns 1 + its index, or 0 for null. */
static uint32_t take_frame(json_reader *in)
{
    report_reading *reading = in->context;
    memsys_profile *all = reading->frames;
    memsys_resolved_frame frame = {.shown = {.function = "", .file = "", .module = ""}};
    size_t number = json_read_once(in, &(json_key){.kind = KEY_OBJECT, .inner = frame_keys}, &frame,
                                   &reading->frame_texts);
    if (number == all->frames.count) {
        frame.shown.guest = *frame.shown.function && !*frame.shown.module;
        frame.is_plumbing |= !frame.shown.guest && memsys_frame_is_plumbing(&frame.shown);
        ARENA_APPEND(all->frames.items, all->frames.count, frame);
    }
    return number == INTERN_ABSENT ? 0 : (uint32_t)number + 1;
}

static void read_frame(json_reader *in, void *nothing)
{
    (void)nothing;
    memsys_profile *all = ((report_reading *)in->context)->frames;
    uint32_t number = take_frame(in);
    if (number)
        ARENA_APPEND(all->stack_frames.items, all->stack_frames.count, number - 1);
    else
        json_refuse(in, "a frame");
}

void stack_json_read(json_reader *in, void *group)
{
    report_group *own = group;
    memsys_stack *stack = &own->stack;
    const memsys_profile *all = own->frames = ((report_reading *)in->context)->frames;
    stack->first_frame = all->stack_frames.count;
    json_read(in,
              &(json_key){.kind = KEY_LIST,
                          .rules = KEY_REQUIRED,
                          .inner = &(json_key){.kind = KEY_CUSTOM, .read = read_frame}},
              &(frame_numbers){0});
    stack->frame_count = all->stack_frames.count - stack->first_frame;
    for (size_t depth = stack->frame_count; !stack->has_site && depth-- > 0;)
        if (!memsys_stack_frame(all, stack, depth)->is_plumbing)
            stack->site = all->stack_frames.items[stack->first_frame + depth] + 1;
}

void stack_json_read_site(json_reader *in, void *group)
{
    report_group *own = group;
    own->frames = ((report_reading *)in->context)->frames;
    own->stack.site = take_frame(in);
    own->stack.has_site = true;
}
