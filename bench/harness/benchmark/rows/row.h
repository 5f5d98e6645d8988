/* A row is one sample. Each column is listed once: the struct, the CSV and the JSON follow from
 * the list. docs/results.md says what each means. A released column is never renamed or removed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROW_FORMAT 1
#define ROW_MOST_SLICES 256
/* What an empty cell is, for an INTEGER. For a REAL it is NaN, and for TEXT "". */
#define NOT_MEASURED INT64_MIN
/* The status of a sample that did not measure what its row is labelled with. */
#define ROW_UNJUDGED "unjudged"
/* The `timer` and the `pass` of a sample whose instructions were counted. */
#define ROW_COUNTED "instructions"
/* The `pass` of the runs by which `time --tune` chose its finalists. */
#define ROW_SEARCH "search"
/* The `workload` of a program in a suite is this and its name. */
#define ROW_IN_SUITE "program:"
/* For strftime and strptime, in UTC: `date`, and the start of a `run_id`. */
#define ROW_DATE_FORMAT "%Y-%m-%dT%H:%M:%SZ"
#define ROW_RUN_ID_FORMAT "run-%Y%m%dT%H%M%SZ"
/* Between the lines of `stacks`, so that a row stays one line of its file. */
#define ROW_LINE_BREAK "\\n"

// clang-format off
#define ROW_COLUMNS(X) \
    X(INTEGER, format) \
    X(TEXT, run_id) \
    X(TEXT, workload) \
    X(TEXT, params) \
    X(TEXT, allocator) \
    X(TEXT, allocator_version) \
    X(TEXT, mode) \
    X(INTEGER, threads) \
    X(INTEGER, round) \
    X(TEXT, status) \
    X(INTEGER, ops) \
    X(INTEGER, wall_ns) \
    X(INTEGER, cpu_ns) \
    X(INTEGER, peak_rss_bytes) \
    X(INTEGER, live_blocks) \
    X(INTEGER, allocs) \
    X(INTEGER, frees) \
    X(INTEGER, bytes_allocated) \
    X(TEXT, swap_guard) \
    /* The rest of what makes a cell, and what repeats it. */ \
    X(REAL, scale) \
    X(TEXT, timer) \
    X(TEXT, pass) \
    X(INTEGER, verify) \
    X(INTEGER, seed) \
    X(INTEGER, workload_version) \
    X(TEXT, placement) \
    /* Counters. `sizes` is LIMIT=COUNT words, and `tags` NAME=ALLOCS/BYTES words. */ \
    X(INTEGER, reallocs) \
    X(INTEGER, failed) \
    X(INTEGER, bytes_freed) \
    X(INTEGER, counted_peak_bytes) \
    X(TEXT, sizes) \
    X(TEXT, tags) \
    /* Memory. `timeline` is MICROSECONDS/RSS_BYTES/LIVE_BYTES words. */ \
    X(INTEGER, peak_live_bytes) \
    X(REAL, rss_per_live) \
    X(INTEGER, idle_rss_bytes) \
    X(INTEGER, freed_rss_bytes) \
    X(INTEGER, released_rss_bytes) \
    X(INTEGER, minor_faults) \
    X(INTEGER, major_faults) \
    X(INTEGER, user_ns) \
    X(INTEGER, system_ns) \
    X(INTEGER, context_switches) \
    X(INTEGER, mmap_calls) \
    X(INTEGER, munmap_calls) \
    X(INTEGER, madvise_calls) \
    X(INTEGER, shared_lines) \
    X(TEXT, timeline) \
    /* Of a workload that rests. Without `return_ns`, it took longer than `watched_ns`. */ \
    X(INTEGER, steady_rss_bytes) \
    X(INTEGER, rested_rss_bytes) \
    X(INTEGER, return_ns) \
    X(INTEGER, watched_ns) \
    /* The latency pass. */ \
    X(INTEGER, alloc_p50_ns) \
    X(INTEGER, alloc_p99_ns) \
    X(INTEGER, alloc_p999_ns) \
    X(INTEGER, alloc_max_ns) \
    X(INTEGER, free_p50_ns) \
    X(INTEGER, free_p99_ns) \
    X(INTEGER, free_p999_ns) \
    X(INTEGER, free_max_ns) \
    X(INTEGER, clock_ns) \
    /* How far to trust the sample. */ \
    X(INTEGER, retakes) \
    X(INTEGER, lost_cpu_ns) \
    X(TEXT, warnings) \
    X(TEXT, detail) \
    X(TEXT, inject) \
    X(TEXT, stacks) \
    /* `slice_ns` is a word for each slice, and is empty if the sample took no turns. */ \
    X(INTEGER, slices) \
    X(TEXT, slice_ns) \
    X(INTEGER, code_layout) \
    X(INTEGER, startup_ns) \
    X(INTEGER, background_cpu_ns) \
    X(INTEGER, huge_page_bytes) \
    X(TEXT, thp_mode) \
    X(INTEGER, page_size) \
    X(INTEGER, core_count) \
    /* Of a replay: the CPU time that the recorded program took for as many calls. */ \
    X(INTEGER, program_ns) \
    /* Of --timer=instructions. `functions` is as in functions.h. */ \
    X(INTEGER, instructions) \
    X(INTEGER, system_calls) \
    X(TEXT, functions) \
    /* Of `time`. `metrics` is as in metrics.h; `command` and `output` are from text_escaped. */ \
    X(TEXT, metrics) \
    X(INTEGER, after_load_rss_bytes) \
    X(INTEGER, processes) \
    X(TEXT, command) \
    X(TEXT, output) \
    X(TEXT, served_by) \
    X(TEXT, stdout_digest) \
    X(TEXT, stderr_digest) \
    X(TEXT, not_compared) \
    X(TEXT, child_endings) \
    X(TEXT, goal) \
    X(TEXT, deploy_env) \
    /* Where it was taken. The last column is never empty, so a file that was cut short shows. */ \
    X(INTEGER, run_rows) \
    X(INTEGER, planned_rows) \
    X(INTEGER, sequential) \
    X(INTEGER, shard) \
    X(INTEGER, shard_count) \
    X(TEXT, plan_id) \
    X(TEXT, commit) \
    X(TEXT, date) \
    X(TEXT, allocator_name) \
    X(TEXT, allocator_file) \
    X(TEXT, allocator_digest) \
    X(TEXT, allocator_env) \
    X(TEXT, cpu_model) \
    X(INTEGER, cpu_count) \
    X(TEXT, kernel) \
    X(TEXT, compiler) \
    X(TEXT, libc) \
    X(TEXT, architecture) \
    X(TEXT, tool_version)
// clang-format on

typedef int64_t row_INTEGER;
typedef double row_REAL;
typedef const char *row_TEXT;

/* The lines of one stream of a run, sorted by checksum and then by their place in it. */
typedef struct row_line {
    uint32_t checksum, index;
} row_line;

typedef struct row_lines {
    row_line *items;
    size_t count;
    const char *digest;
} row_lines;

enum { ROW_STDOUT, ROW_STDERR, ROW_STREAMS };

/* status: ok, leak, corrupt, crash, timeout, oom, failed, unjudged.
 * swap_guard: held, broken, or "" without memsys.
 * timer: internal, hyperfine, instructions.
 * pass: throughput, latency, timeline, instructions, search; only the first is a timing. */
typedef struct row {
#define X(type, name) row_##type name;
    ROW_COLUMNS(X)
#undef X
    const row_lines *printed[ROW_STREAMS]; /* no column, so NULL in a row from a file */
} row;

typedef struct row_list {
    row *items;
    size_t count;
} row_list;

typedef struct row_column {
    const char *name;
    enum { COLUMN_INTEGER, COLUMN_REAL, COLUMN_TEXT } type;
    size_t offset;
} row_column;

extern const row_column row_columns[];
extern const size_t row_column_count;

/* Nothing measured. */
row row_empty(void);
/* With the format, a new run_id, and the columns about the machine and this program. */
row row_new_run(void);
/* Sets `commit` and `date`. NULL is the commit of the checkout that we are in, if any. The date is
 * the commit's own if that checkout has its hash, and otherwise the present. */
void row_set_commit(row *run, const char *commit);
/* The value as a double, and NaN if it was not measured. */
double row_number(int64_t value);
bool row_is_ok(const row *sample);
bool row_is_unjudged(const row *sample);
/* A status other than those two, live blocks, or a broken guard. */
bool row_is_finding(const row *sample);
/* Writes their number into the rows of one run, so that a file that lost some can be told. */
void rows_seal(row_list rows);
/* Of a row that is a finding, as a clause. */
const char *row_describe_finding(const row *sample);
/* An empty `placement` counts as the default, which is how a file without the column was taken. */
const char *row_placement(const row *sample);
/* "placement=spread", or NULL for the default. */
const char *row_unusual_placement(const row *sample);
/* "jemalloc/on". */
const char *row_subject(const row *sample);
/* "churn x2" for the title churn, with the pass if it is no timing. */
const char *row_case_name(const row *sample, const char *title);
/* The labels of a reference: untuned glibc, or the allocator that a program links. It ends with
 * NULL. */
extern const char *const row_references[];
bool row_is_reference(const row *sample);
bool row_is_counted(const row *sample);
bool row_is_search(const row *sample);
bool row_wants_least_memory(const row *sample);
/* A row of `time`, whose one operation is a whole program. */
bool row_is_program(const row *sample);
