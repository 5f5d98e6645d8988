#include "benchmark/measure/callgrind.h"

#include "base/system_file.h"
#include "benchmark/measure/worker/counting.h"
#include "benchmark/rows/functions.h"
#include "workloads/workload.h"

#include <errno.h>
#include <memsys.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The user's ~/.valgrindrc and VALGRIND_OPTS have no say. */
static const char command_line[] =
    "valgrind --command-line-only=yes --tool=callgrind --quiet --sigill-diagnostics=yes --vgdb=no "
    "--instr-atstart=no --collect-atstart=no --trace-syscalls=yes --separate-recs=1 "
    "--compress-strings=no --compress-pos=no --dump-line=no --read-inline-info=no";
/* Each thread may start one in its place, and the worker and the allocator have a few. */
enum { OTHER_THREADS = 88, MOST_THREADS = 2 * WORKLOAD_MAX_THREADS + OTHER_THREADS };

/* glibc chooses its memset and memcpy by the CPU's features, and their loops by its caches. These
 * leave it the versions for SSE2, which every x86-64 has. */
static const char plain_cpu[] =
    "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-AVX_Fast_Unaligned_Load,-FMA,-FMA4,-BMI1,"
    "-BMI2,-ERMS,-FSRM,-SSSE3,-SSE4_1,-SSE4_2,Fast_Unaligned_Load,Fast_Unaligned_Copy:"
    "glibc.cpu.x86_non_temporal_threshold=0xc0000:glibc.cpu.x86_data_cache_size=0x8000:"
    "glibc.cpu.x86_shared_cache_size=0x100000";

bool callgrind_require(problem *error)
{
#ifdef MEMSYS_SANITIZED
    return problem_set(error, "Valgrind cannot run a build with a sanitizer; use a plain one");
#else
    return system_file_find_program("valgrind") ||
           problem_set(error, "valgrind is not on PATH; install it (Debian and Ubuntu: apt-get "
                              "install valgrind)");
#endif
}

static int add_file(text_list *words, const char *option)
{
    int file = memfd_create("callgrind", MFD_CLOEXEC);
    if (file < 0)
        give_up("cannot make a file for callgrind: %s; raise the limit (ulimit -n)",
                strerror(errno));
    text_list_format(words, "%s=%s", option, process_path_of(file));
    return file;
}

callgrind_files callgrind_wrap(process_request *request)
{
    text_list words = text_split(command_line, ' ');
    text_list_format(&words, "--max-threads=%d", MOST_THREADS);
    callgrind_files files = {add_file(&words, "--callgrind-out-file"),
                             add_file(&words, "--log-file")};
    for (size_t i = 0; i < request->arguments.count; i++)
        text_list_add(&words, request->arguments.items[i]);
    request->arguments = words;

    text_list changes = {0};
    for (size_t i = 0; i < request->environment.count; i++) {
        const char *change = request->environment.items[i];
        if (text_after(change, "GLIBC_TUNABLES="))
            change = arena_format("%s:%s", change, plain_cpu);
        if (!text_equal(change, "MEMSYS_PROFILE_SEED"))
            text_list_add(&changes, change);
    }
    text_list_add(&changes, "MEMSYS_PROFILE_SEED=1");
    /* Symbols would come over the network, and differ with it. */
    text_list_add(&changes, "DEBUGINFOD_URLS");
    request->environment = changes;
    return files;
}

/* callgrind names a function that has no symbol by its address, which moves with every build. */
static const char *name_of(const char *function, const char *object)
{
    if (text_after(function, "0x"))
        return basename(object);
    /* Without its parameters, and without the version of a symbol in libc. */
    const char *rest = text_after(function, "(anonymous namespace)::");
    function = rest ? rest : function;
    return *function ? arena_copy(function, 1 + strcspn(function + 1, "(@")) : "?";
}

/* A line of costs is a position and then the events. That after `calls=` is the callee's, which has
 * lines of its own. */
static void read_counts(const char *text, row *result)
{
    function_counts functions = {0};
    const char *object = "";
    const char *function = "";
    text_list lines = text_split(text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *rest;
        if ((rest = text_after(line, "ob="))) {
            object = rest;
        } else if ((rest = text_after(line, "fn="))) {
            function = name_of(rest, object);
        } else if (text_after(line, "calls=")) {
            i++;
        } else if (*line >= '0' && *line <= '9') {
            functions_add(&functions, function, strtoll(strchrnul(line, ' '), NULL, 10));
        } else if ((rest = text_after(line, "totals:"))) {
            result->instructions = strtoll(rest, NULL, 10);
        }
    }
    result->functions = functions_spell(functions);
}

static void drop_times_and_memory(row *result)
{
    int64_t *const figures[] = {
        &result->wall_ns,         &result->cpu_ns,          &result->user_ns,
        &result->system_ns,       &result->lost_cpu_ns,     &result->background_cpu_ns,
        &result->minor_faults,    &result->major_faults,    &result->peak_rss_bytes,
        &result->idle_rss_bytes,  &result->freed_rss_bytes, &result->released_rss_bytes,
        &result->huge_page_bytes, &result->peak_live_bytes, &result->shared_lines,
        &result->context_switches};
    for (size_t i = 0; i < LENGTH(figures); i++)
        *figures[i] = NOT_MEASURED;
    result->rss_per_live = row_empty().rss_per_live;
}

/* What Valgrind cannot do is no fault of the allocator's. Returns NULL if it says no such thing. */
static const char *trouble_in(const char *said)
{
    if (strstr(said, "unhandled instruction"))
        return "Valgrind does not know one of the instructions; build without -march=native, or "
               "use --timer=internal";
    if (strstr(said, "debuginfo reader"))
        return "Valgrind cannot read the debugging information; build with -gdwarf-4";
    /* It takes the instruction of __builtin_trap for unrecognised too, but that is a crash. */
    const char *own = strstr(said, "Unrecognised") ? NULL : strcasestr(said, "valgrind:");
    return own ? text_printable(arena_format("%.*s", (int)strcspn(own, "\n"), own)) : NULL;
}

/* A call is a line such as "SYSCALL[PID,THREAD](NUMBER) sys_mmap ( ...", and one that may block has
 * a second line, with dots for its name. A thread's number passes to another when it exits.
 * Returns the first trouble in the log, or NULL. It closes the file. */
static const char *read_log(int file, int64_t *system_calls)
{
    const char *on = arena_format("sys_getsid ( %d )", COUNTING_MARK_ON);
    const char *off = arena_format("sys_getsid ( %d )", COUNTING_MARK_OFF);
    const char *trouble = NULL;
    bool is_counted[MOST_THREADS] = {0};
    FILE *log = fdopen(file, "r");
    if (!log)
        give_up("out of memory; raise the limit (ulimit -v)");
    *system_calls = NOT_MEASURED;
    for (char line[1024]; fgets(line, sizeof line, log);) {
        const char *call = text_after(line, "SYSCALL[") ? strstr(line, ") ") : NULL;
        if (!call) {
            trouble = trouble ? trouble : trouble_in(line);
            continue;
        }
        call += strlen(") ");
        bool *counts =
            &is_counted[strtoul(line + strcspn(line, ",)") + 1, NULL, 10) % MOST_THREADS];
        if (text_after(call, on)) {
            *counts = true;
            *system_calls = *system_calls < 0 ? 0 : *system_calls;
        } else if (text_after(call, off) || text_after(call, "exit(")) {
            *counts = false;
        } else if (*counts && !text_after(call, "...")) {
            ++*system_calls;
        }
    }
    fclose(log);
    return trouble;
}

void callgrind_fill_row(callgrind_files files, const process_outcome *outcome, row *result)
{
    result->timer = ROW_COUNTED;
    drop_times_and_memory(result);
    int64_t system_calls;
    const char *trouble = read_log(files.log, &system_calls);
    trouble = ending_is_clean(outcome) ? NULL : trouble ? trouble : trouble_in(outcome->errors);
    if (result->ops != NOT_MEASURED && !row_is_unjudged(result))
        read_counts(system_file_read(process_path_of(files.counts)), result);
    close(files.counts);
    if (result->instructions > 0)
        result->system_calls = system_calls;
    else
        result->instructions = NOT_MEASURED;
    if (row_is_ok(result) && result->instructions == NOT_MEASURED)
        trouble = "callgrind counted nothing; the worker may be of a build from before "
                  "--timer=instructions";
    if (trouble) {
        result->status = ROW_UNJUDGED;
        result->detail = trouble;
    }
}
