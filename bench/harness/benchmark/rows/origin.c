/* The columns that say where and by what a run was taken. */
#include "benchmark/rows/row.h"

#include "base/text.h"
#include "subjects/cores.h"
#include "subjects/machine.h"

#include <memsys.h>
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
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    uint32_t salt = (uint32_t)getpid();
    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    return arena_format("run-%s-%08x", stamp, salt);
}

row row_new_run(void)
{
    struct utsname system;
    uname(&system);
    row run = row_empty();
    run.format = ROW_FORMAT;
    run.run_id = new_run_id();
    run.cpu_model = machine_cpu_model(system.machine);
    run.cpu_count = machine_usable_cpus();
    cpu_order order;
    cores_order(&order);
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
    run.tool_version = "memsys " MEMSYS_VERSION;
    return run;
}
