#include "profile/analyse/path.h"

#include "profile/analyse/wildcards.h"

#include <inttypes.h>
#include <string.h>

/* What a line of a file could not hold, or would take for its own syntax. */
static void make_writable(char *name)
{
    for (char *arrow; (arrow = strstr(name, "<-"));)
        *arrow = '?';
    for (const char *star; (star = memsys_part_next_wildcard(name, 0));)
        name[star - name] = '?';
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f' || (*at == ' ' && (at == name || !at[1])))
            *at = '?';
}

static void add_frame(memsys_path *path, const memsys_frame *frame)
{
    char *name = path->names[path->count++];
    if (frame->guest)
        snprintf(name, sizeof *path->names, "%s", frame->function);
    else
        memsys_short_name(frame->function, name);
    name[memsys_length_without_suffix(name, strlen(name))] = '\0';
    if (!name[0])
        snprintf(name, sizeof *path->names, "%.128s+0x%" PRIx64, basename(frame->module),
                 frame->offset);
    make_writable(name);
}

static void add_callee(memsys_path *path, const memsys_stack *stack, const memsys_frame *frame)
{
    char *name = path->names[0];
    if (frame && !memsys_module_is_runtime(frame->module)) {
        add_frame(path, frame);
        return;
    }
    bool is_embedded = !stack->allocator || !stack->allocator[0] ||
                       memsys_starts_with(stack->allocator, "memsys_");
    snprintf(name, sizeof *path->names, "%s",
             frame         ? basename(frame->module)
             : is_embedded ? "memsys"
                           : stack->allocator);
    name[strcspn(name, ".")] = '\0'; /* a library's version */
    /* One name serves for new and new[], of which the second only jumps to the first. */
    char *brackets = strstr(name, "new[]");
    if (brackets && !strstr(name, "nothrow"))
        memmove(brackets + strlen("new"), brackets + strlen("new[]"),
                strlen(brackets + strlen("new[]")) + 1);
    make_writable(name);
    path->count = 1;
}

static void drop_if_repeated(memsys_path *path)
{
    for (size_t earlier = 1; earlier + 1 < path->count; earlier++) {
        if (strcmp(path->names[earlier], path->names[path->count - 1]) == 0) {
            path->count--;
            return;
        }
    }
}

void memsys_path_of(const memsys_profile *profile, const memsys_stack *stack, bool repeats_names,
                    memsys_path *path)
{
    path->count = 0;
    size_t site = 0;
    while (site < stack->frame_count && memsys_stack_frame(profile, stack, site)->is_plumbing)
        site++;
    bool is_all_plumbing = site == stack->frame_count;
    site = is_all_plumbing ? 0 : site;
    /* Where the shim stands in for libc, as in popen, the callee is libc all the same. */
    size_t caller = site;
    while (caller > 1 && strstr(memsys_stack_frame(profile, stack, caller - 1)->shown.module,
                                "libmemsys-preload"))
        caller--;
    if (stack->frame_count)
        add_callee(path, stack,
                   caller ? &memsys_stack_frame(profile, stack, caller - 1)->shown : NULL);
    for (size_t depth = site; depth < stack->frame_count && path->count < MEMSYS_PATH_NAMES;
         depth++) {
        const memsys_resolved_frame *frame = memsys_stack_frame(profile, stack, depth);
        if (is_all_plumbing || !frame->is_plumbing)
            add_frame(path, &frame->shown);
        if (!repeats_names)
            drop_if_repeated(path);
        if (!frame->shown.guest && strcmp(frame->shown.function, "main") == 0)
            return;
    }
    /* Its callers are not known, and a line that just ended here would match every one. */
    if (stack->call_count == MEMSYS_STACK_DEPTH && path->count && path->count < MEMSYS_PATH_NAMES)
        strcpy(path->names[path->count++], "(too deep)");
}
