#include "benchmark/rows/saved_exec.h"

#include "base/intern_table.h"
#include "profile/analyse/names.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>

enum { NEWEST_FORMAT = 1 };
/* Sums of a few such numbers still fit in 63 bits. */
#define LARGEST_NUMBER 0x1p60

const char *const saved_exec_endings[] = {[SHIM_EXITED] = "exit",
                                          [SHIM_REPLACED] = "exec",
                                          [SHIM_CUT_SHORT] = "cut short",
                                          [SHIM_RUNNING] = "running"};

const char *const saved_exec_problems[] = {[SHIM_CRASH] = "crash",
                                           [SHIM_UNKNOWN_END] = "unknown end",
                                           [SHIM_EXTRA_FREES] = "extra frees",
                                           [SHIM_UNRECORDED] = "unrecorded blocks"};

/* After the first fault, which is the one reported, reading goes on with zeros. */
typedef struct reader {
    saved_exec *saved;
    const char *within; /* "leaks.groups[3]." */
    problem *error;
    bool failed;
    intern_table texts, frames;
} reader;

static void refuse(reader *in, const char *name, const char *wanted)
{
    if (!in->failed)
        problem_set(in->error, "%s%s must be %s; write the file again with exec --json", in->within,
                    name, wanted);
    in->failed = true;
}

static bool has(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return value && !json_is_null(value);
}

static double number_in(reader *in, const json_t *object, const char *name, double least,
                        double most)
{
    const json_t *value = json_object_get(object, name);
    double number = json_number_value(value);
    if (json_is_number(value) && number >= least && number <= most)
        return number;
    refuse(in, name,
           most < LARGEST_NUMBER ? arena_format("a number from %.0f to %.0f", least, most)
           : least < 0           ? "a number"
                                 : "a number from 0 to 2^60");
    return 0;
}

static double amount(reader *in, const json_t *object, const char *name)
{
    return number_in(in, object, name, 0, LARGEST_NUMBER);
}

static double amount_or_zero(reader *in, const json_t *object, const char *name)
{
    return has(object, name) ? amount(in, object, name) : 0;
}

static int64_t balance(reader *in, const json_t *object, const char *name)
{
    return (int64_t)number_in(in, object, name, -LARGEST_NUMBER, LARGEST_NUMBER);
}

static bool flag(reader *in, const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    if (has(object, name) && !json_is_boolean(value))
        refuse(in, name, "true or false");
    return json_is_true(value);
}

/* Equal texts have one address. */
static const char *lasting(reader *in, const json_t *value, const char *name)
{
    if (value && !json_is_null(value) && !json_is_string(value))
        refuse(in, name, "text");
    const char *own = json_is_string(value) ? json_string_value(value) : "";
    return intern_key(&in->texts, intern_add_text(&in->texts, own));
}

static const char *text(reader *in, const json_t *object, const char *name)
{
    return lasting(in, json_object_get(object, name), name);
}

static const json_t *list(reader *in, const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    if (!json_is_array(value))
        refuse(in, name, "a list");
    return value;
}

static text_list texts(reader *in, const json_t *object, const char *name)
{
    text_list all = {0};
    const json_t *values = has(object, name) ? list(in, object, name) : NULL;
    for (size_t i = 0; i < json_array_size(values); i++)
        text_list_add(&all, lasting(in, json_array_get(values, i), name));
    return all;
}

static size_t choice(reader *in, const json_t *object, const char *name, text_list choices)
{
    const char *word = text(in, object, name);
    for (size_t i = 0; i < choices.count; i++)
        if (text_equal(word, choices.items[i]))
            return i;
    refuse(in, name, arena_format("one of %s", text_join(choices, ", ")));
    return 0;
}

static shim_figures read_figures(reader *in, const json_t *object)
{
    shim_figures figures = {0};
    /* A double free takes a balance below zero. */
#define X(name)                                                                                    \
    figures.name =                                                                                 \
        &figures.name == &figures.live_blocks || &figures.name == &figures.blocks_at_exec          \
            ? balance(in, object, #name)                                                           \
            : (int64_t)amount(in, object, #name);
    SHIM_FIGURES(X)
#undef X
    figures.live_bytes = has(object, "live_bytes") ? balance(in, object, "live_bytes") : 0;
    figures.peak_bytes = (int64_t)amount_or_zero(in, object, "peak_live_bytes");
    const json_t *sizes = list(in, object, "sizes");
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *size = json_array_get(sizes, i);
        double bucket = log2(fmax(number_in(in, size, "up_to", 0, 0x1p62), 1));
        figures.sizes[(size_t)fmin(bucket, MEMSYS_SIZE_BUCKETS - 1)] =
            (int64_t)amount(in, size, "allocs");
    }
    return figures;
}

static void read_processes(reader *in, const json_t *document)
{
    shim_counts *counts = &in->saved->counts;
    const json_t *all = list(in, document, "processes");
    const json_t *unseen = list(in, document, "not_counted");
    for (size_t i = 0; i < json_array_size(unseen) && !in->failed; i++) {
        const json_t *each = json_array_get(unseen, i);
        in->within = arena_format("not_counted[%zu].", i);
        shim_unseen one = {.pid = has(each, "pid") ? (pid_t)number_in(in, each, "pid", 0, INT32_MAX)
                                                   : 0};
        one.program = text(in, each, "program");
        one.cause = text(in, each, "cause");
        ARENA_APPEND(counts->unseen, counts->unseen_count, one);
    }
    for (size_t i = 0; i < json_array_size(all) && !in->failed; i++) {
        const json_t *each = json_array_get(all, i);
        in->within = arena_format("processes[%zu].", i);
        shim_process process = {.pid = (pid_t)number_in(in, each, "pid", 0, INT32_MAX),
                                .slot = (uint32_t)i};
        process.command = texts(in, each, "command");
        process.is_forked = flag(in, each, "forked");
        process.ending = (shim_ending)choice(
            in, each, "end",
            (text_list){(const char **)saved_exec_endings, LENGTH(saved_exec_endings)});
        process.figures = read_figures(in, each);
        ARENA_APPEND(counts->processes, counts->process_count, process);
    }
}

static void read_problems(reader *in, const json_t *document)
{
    shim_counts *counts = &in->saved->counts;
    const json_t *all = has(document, "problems") ? list(in, document, "problems") : NULL;
    for (size_t i = 0; i < json_array_size(all) && !in->failed; i++) {
        const json_t *each = json_array_get(all, i);
        in->within = arena_format("problems[%zu].", i);
        shim_problem found = {.pid = (pid_t)number_in(in, each, "pid", 0, INT32_MAX)};
        found.kind = (shim_problem_kind)choice(
            in, each, "kind",
            (text_list){(const char **)saved_exec_problems, LENGTH(saved_exec_problems)});
        found.program = text(in, each, "program");
        found.message = text(in, each, "message");
        ARENA_APPEND(counts->problems, counts->problem_count, found);
    }
    in->within = "";
}

static void read_run(reader *in, const json_t *document)
{
    saved_exec *saved = in->saved;
    saved->command = texts(in, document, "command");
    saved->warnings = texts(in, document, "warnings");
    saved->allocator.label = text(in, document, "allocator");
    saved->allocator.version = text(in, document, "allocator_version");
    saved->allocator.tuned_by = text(in, document, "allocator_tuning");
    saved->was_ended = flag(in, document, "ended_by_duration");
    saved->lacks_stacks = flag(in, document, "lacks_stacks");
    /* A file without that key says so only among its warnings. */
    for (size_t i = 0; i < saved->warnings.count; i++)
        if (text_after(saved->warnings.items[i], "there was no room for all stacks"))
            saved->lacks_stacks = true;
    if (!flag(in, document, "running")) {
        bool was_killed = has(document, "signal");
        saved->outcome.ending = was_killed ? PROCESS_SIGNALLED : PROCESS_EXITED;
        saved->outcome.code =
            (int)number_in(in, document, was_killed ? "signal" : "exit_status", 0, 255);
    }
    saved->has_peak = has(document, "peak_live_bytes");
    saved->counts.total = read_figures(in, document);
}

/* Returns its place among the frames, of which each is kept once. */
static uint32_t read_frame(reader *in, const json_t *object)
{
    if (!json_is_object(object))
        refuse(in, "stack", "a list of frames");
    memsys_frame frame = {.function = text(in, object, "function"),
                          .file = text(in, object, "file"),
                          .module = text(in, object, "module"),
                          .offset =
                              (uint64_t)json_integer_value(json_object_get(object, "offset"))};
    frame.line = has(object, "line") ? (uint32_t)number_in(in, object, "line", 0, UINT32_MAX) : 0;
    frame.guest = *frame.function && !*frame.module;
    const uint64_t identity[] = {(uintptr_t)frame.function, (uintptr_t)frame.file,
                                 (uintptr_t)frame.module, frame.offset, frame.line};
    memsys_profile *all = &in->saved->frames;
    size_t number = intern_add(&in->frames, identity, sizeof identity);
    if (number == all->frames.count)
        ARENA_APPEND(all->frames.items, all->frames.count,
                     (memsys_resolved_frame){.shown = frame,
                                             .is_plumbing = memsys_frame_is_plumbing(&frame)});
    return (uint32_t)number;
}

static memsys_stack read_stack(reader *in, const json_t *group)
{
    memsys_profile *all = &in->saved->frames;
    const json_t *frames = list(in, group, "stack");
    memsys_stack stack = {.first_frame = all->stack_frames.count};
    for (; stack.frame_count < json_array_size(frames) && !in->failed; stack.frame_count++) {
        uint32_t number = read_frame(in, json_array_get(frames, stack.frame_count));
        ARENA_APPEND(all->stack_frames.items, all->stack_frames.count, number);
        if (!stack.site && !all->frames.items[number].is_plumbing)
            stack.site = number + 1;
    }
    if (has(group, "site"))
        stack.site = read_frame(in, json_object_get(group, "site")) + 1;
    return stack;
}

static memsys_block_kind read_kind(reader *in, const json_t *group)
{
    const char *names[MEMSYS_KIND_REACHABLE + 1];
    for (size_t kind = 0; kind < LENGTH(names); kind++)
        names[kind] = memsys_kind_name((memsys_block_kind)kind);
    return has(group, "kind")
               ? (memsys_block_kind)choice(in, group, "kind", (text_list){names, LENGTH(names)})
               : MEMSYS_KIND_UNKNOWN;
}

/* Without a `count`, the figures are rates of growth. */
static saved_groups read_groups(reader *in, const json_t *document, const char *name,
                                const char *count)
{
    saved_groups found = {.is_measured = has(document, name)};
    if (!found.is_measured)
        return found;
    const json_t *section = json_object_get(document, name);
    const char *within = in->within = arena_format("%s.", name);
    found.is_estimated = flag(in, section, "estimated");
    found.count = count ? amount(in, section, count) : 0;
    found.bytes = count ? amount(in, section, "bytes") : 0;
    const json_t *groups = list(in, section, "groups");
    for (size_t i = 0; i < json_array_size(groups) && !in->failed; i++) {
        const json_t *each = json_array_get(groups, i);
        in->within = arena_format("%s.groups[%zu].", name, i);
        saved_group group = {.count = count ? amount(in, each, count) : 0};
        group.bytes = amount(in, each, count ? "bytes" : "bytes_per_hour");
        group.kind = read_kind(in, each);
        group.stack = read_stack(in, each);
        ARENA_APPEND(found.items, found.listed, group);
    }
    in->within = within;
    return found;
}

static void read_leaks(reader *in, const json_t *document)
{
    saved_leaks *leaks = &in->saved->leaks;
    const json_t *section = json_object_get(document, "leaks");
    leaks->groups = read_groups(in, document, "leaks", "blocks");
    leaks->only_lost = text_equal(text(in, section, "charged"), "lost");
    leaks->is_over_budget = flag(in, section, "over_budget");
    leaks->suppressed_bytes = amount_or_zero(in, section, "suppressed_bytes");
    leaks->unscanned = texts(in, section, "not_scanned");
    double listed = 0;
    for (size_t i = 0; i < leaks->groups.listed; i++) {
        const saved_group *group = &leaks->groups.items[i];
        leaks->has_unknown |= group->kind == MEMSYS_KIND_UNKNOWN;
        listed += !leaks->only_lost || saved_group_is_lost(group) ? group->count : 0;
    }
    /* Unknown blocks are a cause of their own for --lost to be incomplete. */
    bool is_incomplete = has(section, "complete") && !flag(in, section, "complete");
    leaks->lacks_blocks = listed < leaks->groups.count ||
                          (is_incomplete && !(leaks->only_lost && leaks->has_unknown));
}

static void read_memory(reader *in, const json_t *document)
{
    static const char *verdicts[] = {"steady", "growing", "too short"};
    saved_exec *saved = in->saved;
    saved->allocations = read_groups(in, document, "allocations", "allocs");
    saved->live = read_groups(in, document, "live", "blocks");
    saved->peak = read_groups(in, document, "peak", "blocks");
    saved->peak_error = amount_or_zero(in, json_object_get(document, "peak"), "error_bytes");
    saved->growth = read_groups(in, document, "growth", NULL);
    const json_t *growth = json_object_get(document, "growth");
    saved->growth_detail = text(in, growth, "detail");
    saved->growth_verdict =
        saved->growth.is_measured
            ? verdicts[choice(in, growth, "verdict", (text_list){verdicts, LENGTH(verdicts)})]
            : "";
    in->within = "";
    const json_t *points = has(document, "timeline") ? list(in, document, "timeline") : NULL;
    in->within = "timeline[].";
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(points) && !in->failed; i++) {
        const json_t *each = json_array_get(points, i);
        seconds = number_in(in, each, "seconds", seconds, 1e9);
        saved_point point = {seconds, .live_bytes = amount(in, each, "live_bytes")};
        point.resident = amount(in, each, "rss_bytes");
        ARENA_APPEND(saved->points, saved->point_count, point);
    }
    saved->outcome.wall_ns = (int64_t)(seconds * 1e9);
}

/* The first entry of one of the outcome's lists that is about none of the `others`, or NULL. */
static const char *first_claim(reader *in, const json_t *outcome, const char *name,
                               text_list others)
{
    const json_t *entries = has(outcome, name) ? list(in, outcome, name) : NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *subject = text(in, entry, "claim");
        if (!text_list_has(others, subject))
            return arena_format("%s: %s", subject, text(in, entry, "reason"));
    }
    return NULL;
}

static void read_outcome(reader *in, const json_t *document)
{
    const json_t *outcome = json_object_get(document, "outcome");
    in->within = "outcome.";
    in->saved->doubt = first_claim(in, outcome, "not_judged", (text_list){0});
    in->saved->failure = first_claim(in, outcome, "failed", text_split("leaks,growth", ','));
}

static const saved_exec *read_document(const json_t *document, problem *error)
{
    if (!json_is_array(json_object_get(document, "command"))) {
        problem_set(error,
                    "this JSON is not what `exec --json` writes; of the other commands, give "
                    "the file from --csv");
        return NULL;
    }
    reader in = {arena_alloc(1, sizeof *in.saved), "", .error = error};
    double format = number_in(&in, document, "format", 1, INT32_MAX);
    if (format > NEWEST_FORMAT) {
        problem_set(error, "it has format %g, and this memsys reads up to %d; use a newer memsys",
                    format, NEWEST_FORMAT);
        return NULL;
    }
    read_run(&in, document);
    read_problems(&in, document);
    read_processes(&in, document);
    read_leaks(&in, document);
    read_memory(&in, document);
    read_outcome(&in, document);
    return in.failed ? NULL : in.saved;
}

/* What editors put before the text. */
static size_t mark_length(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool saved_exec_is_json(const char *text, size_t length)
{
    size_t at = mark_length(text, length);
    while (at < length && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    return at < length && (text[at] == '{' || text[at] == '[');
}

const saved_exec *saved_exec_parse(const char *name, const char *text, size_t length,
                                   problem *error)
{
    if (length > SAVED_EXEC_MOST_BYTES) {
        problem_set(error,
                    "%s is larger than 512 MiB; have exec list fewer stacks, with --top or "
                    "--suppressions",
                    name);
        return NULL;
    }
    size_t mark = mark_length(text, length);
    json_error_t fault;
    errno = 0; /* Jansson calls a lack of memory a fault of syntax */
    json_t *document = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, &fault);
    const saved_exec *saved = document ? read_document(document, error) : NULL;
    if (!document && errno == ENOMEM)
        problem_set(error,
                    "no memory for %s, which takes six times its size; raise the limit (ulimit -v)",
                    name);
    else if (!document && json_error_code(&fault) == json_error_invalid_utf8)
        problem_set(error, "%s, line %d: this is not UTF-8 text. Save the file as UTF-8", name,
                    fault.line);
    else if (!document)
        problem_set(error,
                    "%s, line %d, column %d: %s. Give one whole report, as `exec --json=FILE` "
                    "writes it",
                    name, fault.line, fault.column, text_printable(fault.text));
    else if (!saved)
        problem_prefix(error, "%s: ", name);
    json_decref(document);
    return saved;
}
