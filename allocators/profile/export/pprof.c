/* pprof's profile.proto, with the sample types of Go's heap profiles. Names and lines are in the
 * file, so pprof needs none of the program's files. */
#include "profile/export/formats.h"

#include "base/crc32.h"

#include <inttypes.h>
#include <string.h>

/* Field numbers. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION };
enum { PROFILE_FUNCTION = 5, PROFILE_STRING, PROFILE_PERIOD_TYPE = 11, PROFILE_PERIOD };
enum { PROFILE_COMMENT = 13, PROFILE_DEFAULT_SAMPLE_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_END, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

typedef struct writer {
    const memsys_profile *profile;
    /* A message is put together in the next deeper buffer, to learn its length. */
    memsys_bytes file, message, part;
    memsys_dictionary strings, functions, locations;
} writer;

static void put_varint(memsys_bytes *to, uint64_t value)
{
    do {
        char byte = (char)((value & 0x7F) | (value > 0x7F ? 0x80 : 0));
        memsys_list_push(to, &byte);
    } while (value >>= 7);
}

static void put_number(memsys_bytes *to, unsigned field, uint64_t value)
{
    put_varint(to, field << 3 | WIRE_NUMBER);
    put_varint(to, value);
}

static void put_bytes(memsys_bytes *to, unsigned field, const char *bytes, size_t size)
{
    put_varint(to, field << 3 | WIRE_BYTES);
    put_varint(to, size);
    memsys_list_append(to, bytes, size);
}

static void move_message(memsys_bytes *to, unsigned field, memsys_bytes *message)
{
    put_bytes(to, field, message->items, message->count);
    to->failed |= message->failed;
    message->count = 0;
}

static void put_text(writer *state, memsys_bytes *to, unsigned field, const char *text)
{
    put_number(to, field, memsys_dictionary_number(&state->strings, text, strlen(text)));
}

static void put_type(writer *state, unsigned field, const char *name, const char *unit)
{
    put_text(state, &state->message, TYPE_NAME, name);
    put_text(state, &state->message, TYPE_UNIT, unit);
    move_message(&state->file, field, &state->message);
}

static void put_header(writer *state)
{
    const memsys_profile *profile = state->profile;
    put_type(state, PROFILE_SAMPLE_TYPE, "alloc_objects", "count");
    put_type(state, PROFILE_SAMPLE_TYPE, "alloc_space", "bytes");
    put_type(state, PROFILE_SAMPLE_TYPE, "inuse_objects", "count");
    put_type(state, PROFILE_SAMPLE_TYPE, "inuse_space", "bytes");
    put_text(state, &state->file, PROFILE_DEFAULT_SAMPLE_TYPE,
             profile->is_sampled ? "alloc_space" : "inuse_space");
    if (profile->method == MEMSYS_SAMPLING_BY_BYTES)
        put_type(state, PROFILE_PERIOD_TYPE, "space", "bytes");
    else
        put_type(state, PROFILE_PERIOD_TYPE, "objects", "count");
    put_number(&state->file, PROFILE_PERIOD, profile->is_sampled ? profile->period : 1);
    char comment[80];
    snprintf(comment, sizeof comment, "memsys: %" PRIu64 " records, %" PRIu64 " dropped",
             profile->totals.records, profile->totals.dropped);
    put_text(state, &state->file, PROFILE_COMMENT, comment);
}

/* pprof looks for names and lines only in a module that does not claim to have them. */
static bool is_symbolized(const memsys_profile *profile, size_t module)
{
    bool has_lines = false;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const memsys_resolved_frame *frame = &profile->frames.items[i];
        if (frame->call.module == module && !frame->shown.function[0])
            return false;
        has_lines |= frame->call.module == module && frame->shown.line;
    }
    return has_lines;
}

static void put_mapping(writer *state, size_t index)
{
    const memsys_module *module = &state->profile->modules.items[index];
    memsys_bytes *message = &state->message;
    put_number(message, MAPPING_ID, index + 1);
    put_number(message, MAPPING_START, module->start);
    put_number(message, MAPPING_END, module->end);
    put_number(message, MAPPING_OFFSET, module->file_offset);
    put_text(state, message, MAPPING_FILE, module->path);
    put_text(state, message, MAPPING_BUILD_ID, module->build_id);
    bool has_names = is_symbolized(state->profile, index);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(message, field, has_names);
    move_message(&state->file, PROFILE_MAPPING, message);
}

/* These two write the item when they first meet it, and return its id. */
static uint64_t put_function(writer *state, const memsys_resolved_frame *frame)
{
    char label[MEMSYS_LABEL_SIZE];
    const char *name = memsys_frame_label(&frame->shown, label);
    uint64_t key[] = {memsys_dictionary_number(&state->strings, name, strlen(name)),
                      (uintptr_t)frame->shown.file};
    size_t known = state->functions.keys.count;
    uint64_t id = memsys_dictionary_number(&state->functions, key, sizeof key) + 1;
    if (id > known) {
        put_number(&state->part, FUNCTION_ID, id);
        put_number(&state->part, FUNCTION_NAME, key[0]);
        put_text(state, &state->part, FUNCTION_SYMBOL, frame->symbol);
        put_text(state, &state->part, FUNCTION_FILE, frame->shown.file);
        move_message(&state->file, PROFILE_FUNCTION, &state->part);
    }
    return id;
}

static uint64_t put_location(writer *state, const memsys_resolved_frame *frame)
{
    size_t known = state->locations.keys.count;
    uint64_t id = memsys_dictionary_number(&state->locations, &frame, sizeof frame) + 1;
    if (id <= known)
        return id;
    put_number(&state->message, LOCATION_ID, id);
    if (frame->call.module != MEMSYS_NO_MODULE)
        put_number(&state->message, LOCATION_MAPPING, frame->call.module + 1);
    put_number(&state->message, LOCATION_ADDRESS, frame->call.address);
    do {
        uint64_t function = put_function(state, frame);
        put_number(&state->part, LINE_FUNCTION, function);
        put_number(&state->part, LINE_NUMBER, frame->shown.line);
        move_message(&state->message, LOCATION_LINE, &state->part);
    } while (frame++->shown.inlined);
    move_message(&state->file, PROFILE_LOCATION, &state->message);
    return id;
}

static void put_sample(writer *state, const memsys_group *group)
{
    const memsys_stack *stack = &state->profile->stacks.items[group->first->stack];
    uint64_t locations[MEMSYS_STACK_DEPTH];
    size_t count = 0;
    for (size_t depth = 0; depth < stack->frame_count; depth++)
        if (depth == 0 || !memsys_stack_frame(state->profile, stack, depth - 1)->shown.inlined)
            locations[count++] =
                put_location(state, memsys_stack_frame(state->profile, stack, depth));
    for (size_t i = 0; i < count; i++)
        put_number(&state->message, SAMPLE_LOCATION, locations[i]);
    put_number(&state->message, SAMPLE_VALUE, memsys_whole(group->allocated.blocks));
    put_number(&state->message, SAMPLE_VALUE, memsys_whole(group->allocated.bytes));
    put_number(&state->message, SAMPLE_VALUE, memsys_whole(group->live.blocks));
    put_number(&state->message, SAMPLE_VALUE, memsys_whole(group->live.bytes));
    put_text(state, &state->part, LABEL_KEY, "tag");
    put_text(state, &state->part, LABEL_TEXT, group->first->tag);
    move_message(&state->message, SAMPLE_LABEL, &state->part);
    if (group->first->task) {
        char task[24];
        snprintf(task, sizeof task, "%" PRIu64, group->first->task);
        put_text(state, &state->part, LABEL_KEY, "task");
        put_text(state, &state->part, LABEL_TEXT, task);
        move_message(&state->message, SAMPLE_LABEL, &state->part);
    }
    move_message(&state->file, PROFILE_SAMPLE, &state->message);
}

static void put_little_endian(size_t value, int bytes, FILE *out)
{
    for (int i = 0; i < bytes; i++)
        putc((int)(value >> 8 * i & 0xFF), out);
}

/* A gzip file of stored blocks is what readers expect, and needs no zlib. */
static void write_gzip(const char *bytes, size_t size, FILE *out)
{
    /* Magic, deflate, no flags, no time, no hints, Unix. */
    static const unsigned char header[] = {0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3};
    fwrite(header, 1, sizeof header, out);
    size_t done = 0;
    do {
        size_t part = size - done < UINT16_MAX ? size - done : UINT16_MAX;
        putc(done + part == size, out); /* whether this block is the last */
        put_little_endian(part, 2, out);
        put_little_endian(~part, 2, out);
        fwrite(bytes + done, 1, part, out);
        done += part;
    } while (done < size);
    put_little_endian(memsys_crc32(bytes, size), 4, out);
    put_little_endian(size, 4, out);
}

bool memsys_write_pprof(const memsys_report *report)
{
    writer state = {.profile = report->profile};
    memsys_dictionary_text(&state.strings, ""); /* the format wants it first */
    put_header(&state);
    for (size_t i = 0; i < report->profile->modules.count; i++)
        put_mapping(&state, i);
    for (size_t i = 0; i < report->groups.count; i++)
        put_sample(&state, &report->groups.items[i]);
    for (size_t i = 0; i < state.strings.keys.count; i++)
        put_bytes(&state.file, PROFILE_STRING, state.strings.keys.items[i].bytes,
                  state.strings.keys.items[i].size);

    bool complete = !state.file.failed && !state.strings.failed && !state.functions.failed &&
                    !state.locations.failed;
    if (complete)
        write_gzip(state.file.items, state.file.count, report->out);
    memsys_list_free(&state.file);
    memsys_list_free(&state.message);
    memsys_list_free(&state.part);
    memsys_dictionary_free(&state.strings);
    memsys_dictionary_free(&state.functions);
    memsys_dictionary_free(&state.locations);
    return complete;
}
