/* The columns that say where and by what a run was taken. */
#include "benchmark/rows/row.h"

#include "base/quantity.h"
#include "base/text.h"
#include "process/capture.h"
#include "subjects/cores.h"
#include "subjects/machine.h"

#include <gnu/libc-version.h>
#include <memsys.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* It starts with a letter, or a spreadsheet would take it for a number or a date. */
static const char *new_run_id(void)
{
    time_t now = time(NULL);
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, ROW_RUN_ID_FORMAT, gmtime_r(&now, &utc));
    uint32_t salt = (uint32_t)getpid();
    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    return arena_format("%s-%08x", stamp, salt);
}

/* The full hash, or "" if there is no git, no checkout or no such commit. */
static const char *ask_git(const char *revision, time_t *committed)
{
    const char *const words[] = {"git",    "rev-list", "-1", "--timestamp", "--end-of-options",
                                 revision, "--",       NULL};
    process_request request = {text_list_of(words), .timeout_ns = 10 * SECOND};
    text_list lines = text_split(capture_run(request, process_run), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *rest;
        *committed = strtoll(lines.items[i], &rest, 10);
        if (*rest == ' ' && strspn(rest + 1, "0123456789abcdef") >= 40)
            return rest + 1;
    }
    return "";
}

void row_set_commit(row *run, const char *commit)
{
    /* A shorter label, or a tag, may be another project's and match one of these by chance. */
    enum { SHORTEST_HASH = 7 };
    time_t when = 0;
    const char *hash = ask_git(commit ? commit : "HEAD", &when);
    run->commit = commit ? commit : hash;
    if (strlen(run->commit) < SHORTEST_HASH || !text_after(hash, run->commit))
        when = time(NULL);
    struct tm utc = {0};
    char date[32] = "";
    gmtime_r(&when, &utc);
    strftime(date, sizeof date, ROW_DATE_FORMAT, &utc);
    run->date = arena_format("%s", date);
}

row row_new_run(void)
{
    struct utsname system;
    uname(&system);
    row run = row_empty();
    run.format = ROW_FORMAT;
    run.run_id = new_run_id();
    row_set_commit(&run, NULL);
    run.cpu_model = machine_cpu_model(system.machine);
    run.cpu_count = machine_usable_cpus();
    cpu_order order;
    cores_order(PLACEMENT_PACK, &order);
    run.core_count = order.cores ? order.cores : NOT_MEASURED;
    run.thp_mode = machine_huge_page_mode();
    run.page_size = getpagesize();
    run.kernel = arena_format("%s %s", system.sysname, system.release);
#ifdef __clang__
    run.compiler =
        arena_format("clang %d.%d.%d", __clang_major__, __clang_minor__, __clang_patchlevel__);
#else
    run.compiler = "gcc " __VERSION__;
#endif
#if defined(MEMSYS_SANITIZED) || !defined(__OPTIMIZE__)
    run.compiler = arena_format("%s, not built for speed", run.compiler);
#endif
    run.libc = arena_format("glibc %s", gnu_get_libc_version());
    run.architecture = arena_format("%s", system.machine);
    run.tool_version = "memsys " MEMSYS_VERSION;
    return run;
}
