/* The keys are released, and docs/json.md lists them: add, but never rename or remove. */
#include "program/report/report_json.h"

#include "outcome/outcome.h"
#include "program/report/memory_json.h"
#include "program/report/program_claims.h"
#include "program/report/stack_json.h"

#include <math.h>

enum { DEFAULT_TOP = 10 };

typedef struct size_class {
    int64_t up_to, allocs;
} size_class;

typedef struct size_classes {
    size_class *items;
    size_t count;
} size_classes;

static const json_key size_keys[] = {
    {KEY_AT("up_to", size_class, up_to), KEY_INTEGER, KEY_REQUIRED, .most = 0x1p62},
    {KEY_AT("allocs", size_class, allocs), KEY_INTEGER, KEY_REQUIRED},
    {0}};
static const json_key sizes_key = {
    .name = "sizes", 0, 0, LINES(size_class, KEY_REQUIRED, size_keys)};

static void write_sizes(json_writer *out, const char *name, const void *member)
{
    (void)name;
    const int64_t *allocs = member;
    size_class room[MEMSYS_SIZE_BUCKETS];
    size_classes sizes = {room, 0};
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS - 1; bucket++)
        if (allocs[bucket])
            room[sizes.count++] = (size_class){INT64_C(1) << bucket, allocs[bucket]};
    json_write(out, &sizes_key, &sizes);
}

static void read_sizes(json_reader *in, void *member)
{
    size_classes sizes = {0};
    json_read(in, &sizes_key, &sizes);
    for (size_t i = 0; i < sizes.count; i++) {
        double bucket = log2(fmax((double)sizes.items[i].up_to, 1));
        ((int64_t *)member)[(size_t)fmin(bucket, MEMSYS_SIZE_BUCKETS - 1)] = sizes.items[i].allocs;
    }
}

/* Bytes by usable size are null without --peak. */
static void write_usable(json_writer *out, const char *name, const void *member)
{
    const program_report *report = out->context;
    double bytes = report->has_peak ? (double)*(const int64_t *)member : (double)NAN;
    json_write(out, &(json_key){name, .kind = KEY_NUMBER}, &bytes);
}

static void read_usable(json_reader *in, void *member)
{
    report_reading *reading = in->context;
    reading->report->has_peak |=
        json_read(in, &(json_key){.size = sizeof(int64_t), KEY_INTEGER, KEY_SIGNED}, member);
}

/* It follows from the rest, and so is never read. */
static void write_outcome(json_writer *out, const char *name, const void *member)
{
    const program_report *report = member;
    claim_list claims = program_claims(report);
    if (claims.count && program_claims_are_final(report))
        json_write_value(out, name, outcome_to_json(&claims));
}

/* A double free takes a balance below zero. */
#define FIGURE(type, in, name, rules)                                                              \
    {                                                                                              \
        KEY_AT(#name, type, in.name), KEY_INTEGER, KEY_REQUIRED | KEY_OR_UNKNOWN | (rules)         \
    }
#define FIGURES(type, in)                                                                          \
    FIGURE(type, in, allocs, 0), FIGURE(type, in, frees, 0), FIGURE(type, in, reallocs, 0),        \
        FIGURE(type, in, failed, 0), FIGURE(type, in, bytes_requested, 0),                         \
        FIGURE(type, in, live_blocks, KEY_SIGNED), FIGURE(type, in, runtime_blocks, 0),            \
        FIGURE(type, in, blocks_at_exec, KEY_SIGNED), FIGURE(type, in, inherited_frees, 0),        \
        FIGURE(type, in, threads, 0),                                                              \
        {KEY_AT("live_bytes", type, in.live_bytes), KEY_CUSTOM, .write = write_usable,             \
         .read = read_usable},                                                                     \
        {KEY_AT("peak_live_bytes", type, in.peak_bytes), KEY_CUSTOM, .write = write_usable,        \
         .read = read_usable},                                                                     \
    {                                                                                              \
        KEY_AT("sizes", type, in.sizes), KEY_CUSTOM, .write = write_sizes, .read = read_sizes      \
    }

static const json_key process_keys[] = {
    {KEY_AT("pid", shim_process, pid), KEY_INTEGER, KEY_REQUIRED},
    {KEY_AT("parent", shim_process, parent), KEY_INTEGER},
    {KEY_AT("command", shim_process, command), TEXTS},
    {KEY_AT("forked", shim_process, is_forked), KEY_FLAG},
    {KEY_AT("end", shim_process, ending), KEY_CHOICE, KEY_REQUIRED, .choices = report_endings},
    {KEY_AT("runtime_blocks_known", shim_process, found_kept), KEY_FLAG},
    {KEY_AT("out_of_scope", shim_process, is_out_of_scope), KEY_FLAG, KEY_SPARSE},
    {KEY_AT("rss_bytes", shim_process, resident), KEY_INTEGER, KEY_SPARSE},
    {KEY_AT("allocator", shim_process, allocator), KEY_TEXT, KEY_SPARSE},
    {KEY_AT("private_heap", shim_process, private_heap), KEY_TEXT, KEY_SPARSE},
    FIGURES(shim_process, figures),
    {0}};

static const json_key unseen_keys[] = {{KEY_AT("pid", shim_unseen, pid), KEY_INTEGER},
                                       {KEY_AT("program", shim_unseen, program), KEY_TEXT},
                                       {KEY_AT("cause", shim_unseen, cause), KEY_TEXT},
                                       {0}};

static const char *const problems[] = {[SHIM_CRASH] = "crash",
                                       [SHIM_UNKNOWN_END] = "unknown end",
                                       [SHIM_EXTRA_FREES] = "extra frees",
                                       [SHIM_UNRECORDED] = "unrecorded blocks",
                                       NULL};
static const json_key problem_keys[] = {
    {KEY_AT("kind", shim_problem, kind), KEY_CHOICE, KEY_REQUIRED, .choices = problems},
    {KEY_AT("pid", shim_problem, pid), KEY_INTEGER, KEY_REQUIRED},
    {KEY_AT("program", shim_problem, program), KEY_TEXT},
    {KEY_AT("message", shim_problem, message), KEY_TEXT},
    {0}};

static const json_key profile_keys[] = {{KEY_AT("samples", report_profile, samples), KEY_INTEGER},
                                        {KEY_AT("dropped", report_profile, dropped), KEY_INTEGER},
                                        {KEY_AT("summary", report_profile, summary), KEY_TEXT},
                                        {0}};

#define TOTAL(name)                                                                                \
    {                                                                                              \
        KEY_AT(#name, report_trace, totals.name), KEY_INTEGER                                      \
    }
static const json_key trace_keys[] = {
    {KEY_AT("file", report_trace, file), KEY_TEXT},
    TOTAL(allocs),
    TOTAL(reallocs),
    TOTAL(frees),
    TOTAL(bytes_allocated),
    TOTAL(peak_live_bytes),
    TOTAL(handoffs),
    TOTAL(threads),
    TOTAL(lanes),
    TOTAL(file_bytes),
    {KEY_AT("program_ns", report_trace, totals.program_ns), KEY_INTEGER, KEY_NULLABLE},
    {0}};

static const char *const kinds[] = {[MEMSYS_KIND_UNKNOWN] = "unknown",
                                    [MEMSYS_KIND_LOST] = "lost",
                                    [MEMSYS_KIND_INDIRECT] = "indirect",
                                    [MEMSYS_KIND_REACHABLE] = "reachable",
                                    NULL};
static const json_key leak_group_keys[] = {
    {KEY_AT("kind", report_group, leak.kind), KEY_CHOICE, .choices = kinds},
    BLOCKS,
    {KEY_AT("thread", report_group, leak.thread), KEY_INTEGER, KEY_NULLABLE},
    {KEY_AT("other_threads", report_group, leak.has_other_threads), KEY_FLAG, KEY_SPARSE},
    {KEY_AT("tag", report_group, leak.tag), KEY_TEXT, KEY_SPARSE},
    {KEY_AT("commands", report_group, leak.commands), TEXTS},
    SITE_KEY,
    STACK_KEY,
    {0}};
static const json_key leak_site_keys[] = {
    {KEY_AT("kind", report_group, leak.kind), KEY_CHOICE, .choices = kinds},
    BLOCKS,
    {KEY_AT("stacks", report_group, leak.stacks), KEY_INTEGER},
    {KEY_AT("tag", report_group, leak.tag), KEY_TEXT, KEY_SPARSE},
    {KEY_AT("commands", report_group, leak.commands), TEXTS},
    SITE_KEY,
    {0}};

/* They follow from the groups, and so are never read. */
static void write_leak_sites(json_writer *out, const char *name, const void *groups)
{
    report_groups sites = report_leak_sites(*(const report_groups *)groups);
    json_write(out, &(json_key){.name = name, 0, 0, OBJECTS(report_group, 0, leak_site_keys)},
               &sites);
}

#define MISUSE_STACK(name, member)                                                                 \
    {                                                                                              \
        KEY_AT(name, report_misuse, member), KEY_CUSTOM, KEY_REQUIRED, .write = stack_json_write,  \
                                                                       .read = stack_json_read     \
    }
static const json_key misuse_keys[] = {
    {KEY_AT("kind", report_misuse, kind), KEY_CHOICE, KEY_REQUIRED, .choices = report_misuse_kinds},
    {KEY_AT("count", report_misuse, count), KEY_NUMBER, KEY_REQUIRED},
    {KEY_AT("detail", report_misuse, detail), KEY_TEXT},
    {KEY_AT("commands", report_misuse, commands), TEXTS},
    MISUSE_STACK("stack", at),
    MISUSE_STACK("allocated", allocated),
    MISUSE_STACK("freed", freed),
    {0}};
static const json_key misuse_key = {.name = "misuse", 0, 0, OBJECTS(report_misuse, 0, misuse_keys)};

/* It is null unless it was looked for. */
static void write_misuse(json_writer *out, const char *name, const void *member)
{
    if (((const report_misuses *)member)->is_measured)
        json_write(out, &misuse_key, member);
    else
        json_write(out, &(json_key){name, .kind = KEY_NUMBER}, &(double){NAN});
}

static void read_misuse(json_reader *in, void *member)
{
    ((report_misuses *)member)->is_measured = json_read(in, &misuse_key, member);
}

static const json_key suppression_keys[] = {
    {KEY_AT("pattern", report_suppression, pattern), KEY_TEXT},
    {KEY_AT("blocks", report_suppression, suppressed.blocks), KEY_NUMBER},
    {KEY_AT("bytes", report_suppression, suppressed.bytes), KEY_NUMBER},
    {0}};

#define AMOUNT(start, member, rules)                                                               \
    {KEY_AT(start "blocks", report_leaks, member.blocks), KEY_NUMBER, rules},                      \
    {                                                                                              \
        KEY_AT(start "bytes", report_leaks, member.bytes), KEY_NUMBER, rules                       \
    }
static const char *const charges[] = {[CHARGES_ALL] = "all", [CHARGES_LOST] = "lost", NULL};
static const json_key leak_keys[] = {
    {KEY_AT("charged", report_leaks, charge), KEY_CHOICE, .choices = charges},
    AMOUNT("", charged, KEY_REQUIRED),
    AMOUNT("lost_", lost, KEY_NULLABLE),
    AMOUNT("indirect_", indirect, KEY_NULLABLE),
    AMOUNT("reachable_", reachable, KEY_NULLABLE),
    AMOUNT("unknown_", unknown, KEY_NULLABLE),
    AMOUNT("suppressed_", suppressed, 0),
    {KEY_AT("loader_blocks", report_leaks, loader_blocks), KEY_INTEGER},
    SECONDS("stopped_seconds", report_leaks, stopped_seconds, KEY_NULLABLE),
    AMOUNT("budget_", budget, KEY_NULLABLE),
    {KEY_AT("over_budget", report_leaks, is_over_budget), KEY_FLAG},
    {KEY_AT("complete", report_leaks, is_incomplete), KEY_FLAG, KEY_NEGATED},
    {KEY_AT("not_scanned", report_leaks, unscanned), TEXTS},
    {KEY_AT("sites", report_leaks, groups), KEY_CUSTOM, .write = write_leak_sites},
    {KEY_AT("groups", report_leaks, groups), OBJECTS(report_group, KEY_REQUIRED, leak_group_keys)},
    {0}};

#define AT(name, member) KEY_AT(name, program_report, member)
#define LIST_AT(spelling, member) .name = spelling, offsetof(program_report, member), 0
static const json_key report_keys[] = {
    {AT("format", format), KEY_INTEGER, KEY_REQUIRED},
    {AT("tool_version", tool_version), KEY_TEXT},
    {AT("command", command), TEXTS},
    {AT("allocator", allocator), KEY_TEXT, KEY_NULLABLE},
    {AT("allocator_version", allocator_version), KEY_TEXT},
    {AT("allocator_tuning", allocator_tuning), KEY_TEXT},
    {AT("exit_status", exit_status), KEY_NUMBER, KEY_NULLABLE, .most = 255},
    {AT("signal", signal), KEY_NUMBER, KEY_NULLABLE, .most = 255},
    {AT("running", is_running), KEY_FLAG},
    SECONDS("running_seconds", program_report, seconds, KEY_NULLABLE),
    {AT("ended_by_duration", was_ended), KEY_FLAG},
    {AT("concluded", is_concluded), KEY_FLAG, KEY_SPARSE},
    {AT("from_outside", is_from_outside), KEY_FLAG, KEY_SPARSE},
    {AT("exec_command", exec_command), KEY_TEXT, KEY_SPARSE},
    {"outcome", .kind = KEY_CUSTOM, .write = write_outcome},
    {AT("lacks_stacks", lacks_stacks), KEY_FLAG},
    {AT("lacks_rss", lacks_rss), KEY_FLAG},
    {AT("scope", scope), KEY_LIST, KEY_ONE_LINE | KEY_SPARSE, KEY_ITEM(const char *, KEY_TEXT)},
    {AT("debug", is_debugged), KEY_FLAG, KEY_SPARSE},
    {AT("top", top), KEY_INTEGER},
    FIGURES(program_report, counts.total),
    {AT("warnings", warnings), KEY_LIST, 0, KEY_ITEM(const char *, KEY_TEXT)},
    {LIST_AT("processes", counts.processes), OBJECTS(shim_process, KEY_REQUIRED, process_keys)},
    {AT("unlisted_processes", counts.unlisted_count), KEY_INTEGER},
    {LIST_AT("not_counted", counts.unseen), OBJECTS(shim_unseen, KEY_REQUIRED, unseen_keys)},
    {LIST_AT("problems", counts.problems), OBJECTS(shim_problem, 0, problem_keys)},
    {AT("trace", trace), KEY_PART, 0, trace_keys},
    {AT("profile", profile), KEY_PART, 0, profile_keys},
    {AT("leaks", leaks), KEY_PART, 0, leak_keys},
    {AT("misuse", misuse), KEY_CUSTOM, .write = write_misuse, .read = read_misuse},
    {AT("misuse_incomplete", misuse.is_incomplete), KEY_FLAG, KEY_SPARSE},
    {LIST_AT("suppressions", suppressions),
     LINES(report_suppression, KEY_SPARSE, suppression_keys)},
    {AT("growth", growth), KEY_PART, 0, memory_json_growth},
    {AT("resident", resident), KEY_PART, 0, memory_json_resident},
    {AT("live", live), KEY_PART, 0, memory_json_live},
    {AT("peak", peak), KEY_PART, 0, memory_json_peak},
    {AT("allocations", allocations), KEY_PART, 0, memory_json_allocation},
    {LIST_AT("timeline", points), LINES(report_point, 0, memory_json_point)},
    {LIST_AT("timeline_sites", series), OBJECTS(report_series, KEY_SPARSE, memory_json_series)},
    {0}};

bool report_write_json(FILE *stream, const program_report *report)
{
    return json_write_document(stream, report_keys, report);
}

void report_save(output *file, const program_report *report)
{
    if (report_write_json(file->stream, report))
        return;
    complain("cannot write '%s': out of memory; raise the limit (ulimit -v)", file->path);
    output_abandon(file);
}

/* Works out what the files of earlier releases do not say. */
static program_report *completed(program_report *report)
{
    for (size_t i = 0; i < report->warnings.count; i++)
        if (text_after(report->warnings.items[i], "there was no room for all stacks"))
            report->lacks_stacks = true;
    if (report->is_running && isnan(report->seconds) && report->point_count)
        report->seconds = report->points[report->point_count - 1].seconds;
    if (report->growth.is_measured && isnan(report->growth.part_rate)) {
        report->growth.part_rate = report->growth.rate;
        report->growth.part = isnan(report->growth.rate) ? RESIDENT_NO_PART : RESIDENT_LIVE;
    }
    report_measure *measures[] = {&report->live, &report->peak, &report->allocations};
    for (size_t i = 0; i < LENGTH(measures); i++)
        if (!measures[i]->sites.count)
            measures[i]->sites =
                report_sum_by_site(measures[i]->groups, measures[i] == &report->allocations);
    return report;
}

static bool lacks_a_figure(const shim_counts *counts)
{
    bool lacks = false;
    for (size_t i = 0; i <= counts->process_count; i++) {
        const shim_figures *figures = i ? &counts->processes[i - 1].figures : &counts->total;
#define X(name) lacks |= figures->name == JSON_UNKNOWN;
        SHIM_FIGURES(X)
#undef X
    }
    return lacks;
}

program_report *report_read_json(FILE *stream, const char *name, problem *error)
{
    program_report *report = arena_alloc(1, sizeof *report);
    report->top = DEFAULT_TOP;
    report_reading reading = {report, .frames = arena_alloc(1, sizeof *reading.frames)};
    problem cause = {""};
    json_reader in = {stream, &reading, .error = &cause};
    bool is_read = json_read_document(&in, report_keys, report);
    if (in.is_broken)
        problem_set(error, "%s, %s. Give one whole report, as `exec --json=FILE` writes it", name,
                    cause.text);
    else if (!report->command.count)
        problem_set(error,
                    "%s: this JSON is not what `exec --json` writes; of the other commands, give "
                    "the file from --csv",
                    name);
    else if (report->format > REPORT_FORMAT)
        problem_set(error,
                    "%s: it has format %d, and this memsys reads up to %d; use a newer memsys",
                    name, report->format, REPORT_FORMAT);
    else if (!is_read ||
             (!report->is_running && isnan(report->exit_status) && isnan(report->signal)))
        problem_set(error, "%s: %s; write the file again with exec --json", name,
                    is_read ? "exit_status must be a number from 0 to 255" : cause.text);
    else if (!report->is_from_outside && lacks_a_figure(&report->counts))
        problem_set(error,
                    "%s: allocs and the other counts must be numbers; write the file again "
                    "with exec --json",
                    name);
    else
        return completed(report);
    return NULL;
}

program_report *report_load(FILE *stream, const char *path)
{
    problem error;
    program_report *report = report_read_json(
        stream, text_equal(path, "-") ? "standard input" : text_printable(path), &error);
    if (!report)
        give_up("%s", error.text);
    fclose(stream);
    return report;
}
