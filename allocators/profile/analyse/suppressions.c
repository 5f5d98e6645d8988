#include "profile/analyse/suppressions.h"

#include "base/pages.h"
#include "base/status.h"
#include "profile/analyse/groups.h"
#include "profile/analyse/path.h"

#include <errno.h>
#include <string.h>

#define PREFIX "leak:"

typedef struct span {
    const char *start, *end;
} span;

typedef MEMSYS_LIST(span) pattern_list;

typedef struct rules {
    pattern_list names, paths;
} rules;

/* Taking each piece between stars at its first occurrence leaves the most room for the rest. */
static bool occurs(const char *pattern, const char *end, bool at_start, bool at_end,
                   const char *name)
{
    for (const char *name_end = name + strlen(name);; at_start = false) {
        const char *star = memchr(pattern, '*', (size_t)(end - pattern));
        size_t piece = (size_t)((star ? star : end) - pattern);
        size_t left = (size_t)(name_end - name);
        const char *from = !star && at_end && piece <= left ? name_end - piece : name;
        const char *found = memmem(from, (size_t)(name_end - from), pattern, piece);
        if (!found || (at_start && found != name))
            return false;
        if (!star)
            return true;
        name = found + piece;
        pattern = star + 1;
    }
}

bool memsys_pattern_matches(const char *pattern, size_t length, const char *name)
{
    const char *end = pattern + length;
    bool at_start = pattern < end && pattern[0] == '^';
    pattern += at_start;
    bool at_end = pattern < end && end[-1] == '$';
    return name[0] && occurs(pattern, end - at_end, at_start, at_end, name);
}

static const char *find_arrow(span pattern)
{
    return memmem(pattern.start, (size_t)(pattern.end - pattern.start), MEMSYS_PATH_ARROW,
                  strlen(MEMSYS_PATH_ARROW));
}

static span take_part(span *pattern)
{
    const char *arrow = find_arrow(*pattern);
    span part = {pattern->start, arrow ? arrow : pattern->end};
    pattern->start = arrow ? arrow + strlen(MEMSYS_PATH_ARROW) : pattern->end;
    return part;
}

static size_t count_parts(span pattern)
{
    size_t count = 0;
    for (; pattern.start < pattern.end; count++)
        take_part(&pattern);
    return count;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static span trim(span text)
{
    while (text.start < text.end && is_blank(text.start[0]))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Takes a line off the text. It ends in LF, CR or both, and may start with a byte-order mark. */
static span take_line(span *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    span line = {text->start, text->start};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    text->start = line.end;
    text->start += text->start < text->end && *text->start == '\r';
    text->start += text->start < text->end && *text->start == '\n';
    if ((size_t)(line.end - line.start) >= strlen(mark) &&
        memcmp(line.start, mark, strlen(mark)) == 0)
        line.start += strlen(mark);
    return trim(line);
}

/* By its byte-order mark, or by the zero that goes with its first letter. */
static bool is_utf16(span text)
{
    return text.end - text.start >= 2 &&
           (memcmp(text.start, "\xFF\xFE", 2) == 0 || memcmp(text.start, "\xFE\xFF", 2) == 0 ||
            !text.start[0] != !text.start[1]);
}

static memsys_status parse(span text, const char *origin, rules *patterns)
{
    if (text.end - text.start > MEMSYS_MAX_SUPPRESSION_BYTES)
        return memsys_fail(MEMSYS_LIMIT, "%s: more than 1 MiB; use fewer, wider patterns", origin);
    if (is_utf16(text))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "%s: the text is UTF-16; save it as UTF-8",
                           origin);
    for (size_t number = 1; text.start < text.end; number++) {
        span line = take_line(&text);
        size_t length = (size_t)(line.end - line.start);
        if (length == 0 || line.start[0] == '#')
            continue;
        if (length <= strlen(PREFIX) || memcmp(line.start, PREFIX, strlen(PREFIX)) != 0 ||
            memchr(line.start, '\0', length))
            return memsys_fail(MEMSYS_INVALID_ARGUMENT,
                               "%s, line %zu: expected leak:PATTERN, a # comment or nothing",
                               origin, number);
        span pattern = trim((span){line.start + strlen(PREFIX), line.end});
        size_t parts = count_parts(pattern);
        if (parts > MEMSYS_PATH_NAMES)
            return memsys_fail(MEMSYS_LIMIT,
                               "%s, line %zu: more than %d arrows; drop the outer callers", origin,
                               number, MEMSYS_PATH_NAMES - 1);
        if (!memsys_list_push(parts > 1 ? &patterns->paths : &patterns->names, &pattern))
            return memsys_snapshot_no_memory();
    }
    return MEMSYS_OK;
}

static bool matches_name(const pattern_list *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        span pattern = patterns->items[i];
        if (memsys_pattern_matches(pattern.start, (size_t)(pattern.end - pattern.start), name))
            return true;
    }
    return false;
}

static bool matches_frame(const pattern_list *patterns, const memsys_frame *frame)
{
    return matches_name(patterns, frame->function) || matches_name(patterns, frame->file) ||
           matches_name(patterns, frame->module);
}

static bool starts_path(span pattern, const memsys_path *path)
{
    for (size_t i = 0; i < path->count && pattern.start < pattern.end; i++) {
        span part = trim(take_part(&pattern));
        if (!occurs(part.start, part.end, true, true, path->names[i]))
            return false;
    }
    return pattern.start == pattern.end;
}

static bool matches_path(const pattern_list *patterns, const memsys_profile *profile,
                         const memsys_stack *stack)
{
    memsys_path path;
    memsys_path_of(profile, stack, &path);
    for (size_t i = 0; i < patterns->count; i++)
        if (starts_path(patterns->items[i], &path))
            return true;
    return false;
}

static void remove_records(memsys_profile *profile, const bool *stack_matches)
{
    memsys_amount removed = {0};
    size_t left = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const memsys_record *record = &profile->records.items[i];
        if (stack_matches[record->stack])
            memsys_amount_add(&removed, record);
        else
            profile->records.items[left++] = *record;
    }
    profile->records.count = left;
    profile->totals.suppressed_blocks += memsys_whole(removed.blocks);
    profile->totals.suppressed_bytes += memsys_whole(removed.bytes);
    memsys_snapshot_sum(profile);
}

static memsys_status apply(memsys_profile *profile, const rules *patterns)
{
    memsys_status status = memsys_snapshot_resolve(profile);
    if (status != MEMSYS_OK)
        return status;
    MEMSYS_LIST(bool) matches = {0};
    if (!memsys_list_append(&matches, NULL, profile->frames.count + profile->stacks.count))
        return memsys_snapshot_no_memory();
    bool *frame_matches = matches.items;
    bool *stack_matches = matches.items + profile->frames.count;
    for (size_t i = 0; i < profile->frames.count; i++)
        frame_matches[i] = matches_frame(&patterns->names, &profile->frames.items[i].shown);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const memsys_stack *stack = &profile->stacks.items[i];
        stack_matches[i] =
            (stack->allocator && matches_name(&patterns->names, stack->allocator)) ||
            (patterns->paths.count && matches_path(&patterns->paths, profile, stack));
        for (size_t depth = 0; depth < stack->frame_count; depth++)
            stack_matches[i] |=
                frame_matches[profile->stack_frames.items[stack->first_frame + depth]];
    }
    remove_records(profile, stack_matches);
    memsys_list_free(&matches);
    return MEMSYS_OK;
}

static memsys_status suppress(memsys_profile *profile, const char *text, size_t length,
                              const char *origin)
{
    rules patterns = {0};
    memsys_status status =
        length ? parse((span){text, text + length}, origin, &patterns) : MEMSYS_OK;
    if (status == MEMSYS_OK && patterns.names.count + patterns.paths.count &&
        profile->records.count)
        status = apply(profile, &patterns);
    memsys_list_free(&patterns.names);
    memsys_list_free(&patterns.paths);
    return status;
}

memsys_status memsys_profile_suppress(memsys_profile *profile, const char *text, size_t length)
{
    if (!profile || (!text && length))
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "suppressing needs a profile and a text");
    return suppress(profile, text, length, "the suppressions");
}

memsys_status memsys_profile_suppress_file(memsys_profile *profile, const char *path)
{
    if (!profile || !path)
        return memsys_fail(MEMSYS_INVALID_ARGUMENT, "suppressing needs a profile and a path");
    const size_t room = MEMSYS_MAX_SUPPRESSION_BYTES + 1;
    char *text = memsys_pages_map(room);
    if (!text)
        return memsys_snapshot_no_memory();
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, room, file) : 0;
    memsys_status status =
        file && !ferror(file)
            ? suppress(profile, text, length, path)
            : memsys_fail(errno == ENOENT ? MEMSYS_NOT_FOUND : MEMSYS_IO_ERROR,
                          "cannot read the suppressions in %s: %s. Check the path", path,
                          strerror(errno));
    if (file)
        fclose(file);
    memsys_pages_unmap(text, room);
    return status;
}
