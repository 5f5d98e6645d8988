#include "run/machine.h"

#include "support/system_file.h"
#include "support/text.h"

#include <memsys.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* Our cgroup's folder for a controller and all those above it, in both versions of cgroups. */
static text_list cgroup_folders(const char *root, const char *controller)
{
    text_list folders = {0};
    char buffer[4096];
    const char *text =
        system_file_find(kept_format("%s/proc/self/cgroup", root), "", buffer, sizeof buffer);
    text_list lines = text_split(text ? text : "", '\n');
    for (size_t i = 0; i < lines.count; i++) {
        text_list fields = text_split(lines.items[i], ':');
        if (fields.count < 3 ||
            (*fields.items[1] && !text_list_has(text_split(fields.items[1], ','), controller)))
            continue;
        char *path = kept_format("%s", strchr(strchr(lines.items[i], ':') + 1, ':') + 1);
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
            *end = '\0';
            text_list_add(&folders, kept_format("%s/sys/fs/cgroup/%s%s", root,
                                                *fields.items[1] ? controller : ".", path));
        }
    }
    return folders;
}

/* From the version 2 file, or else the version 1 file. "max" reads as -1, like a missing file. */
static int64_t cgroup_number(const char *folder, const char *newer, const char *older)
{
    int64_t number = system_file_number(kept_format("%s/%s", folder, newer), "");
    return number >= 0 ? number : system_file_number(kept_format("%s/%s", folder, older), "");
}

int machine_usable_cpus(void)
{
    cpu_set_t allowed;
    int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : sysconf(_SC_NPROCESSORS_ONLN);
    text_list folders = cgroup_folders("", "cpu");
    for (size_t i = 0; i < folders.count; i++) {
        char buffer[64];
        const char *both = system_file_find(kept_format("%s/cpu.max", folders.items[i]), "", buffer,
                                            sizeof buffer);
        int64_t quota = cgroup_number(folders.items[i], "cpu.max", "cpu.cfs_quota_us");
        int64_t period = both ? strtoll(strchrnul(both, ' '), NULL, 10)
                              : cgroup_number(folders.items[i], "cpu.max", "cpu.cfs_period_us");
        if (quota > 0 && period > 0 && quota / period < cpus)
            cpus = quota / period;
    }
    return cpus < 1 ? 1 : (int)cpus;
}

int64_t machine_available_memory_under(const char *root)
{
    int64_t kibibytes = system_file_number(kept_format("%s/proc/meminfo", root), "MemAvailable:");
    int64_t available = kibibytes < 0 ? INT64_MAX : kibibytes * 1024;
    text_list folders = cgroup_folders(root, "memory");
    for (size_t i = 0; i < folders.count; i++) {
        int64_t limit = cgroup_number(folders.items[i], "memory.max", "memory.limit_in_bytes");
        int64_t used = cgroup_number(folders.items[i], "memory.current", "memory.usage_in_bytes");
        /* The page cache counts as used, and gives way. */
        const char *details = kept_format("%s/memory.stat", folders.items[i]);
        const char *prefix = system_file_number(details, "total_active_file ") < 0 ? "" : "total_";
        for (int active = 0; active < 2; active++) {
            int64_t cache = system_file_number(
                details, kept_format("%s%sactive_file ", prefix, active ? "" : "in"));
            used -= cache > 0 ? cache : 0;
        }
        used = used < 0 ? 0 : used;
        if (limit >= 0 && limit - used < available)
            available = limit > used ? limit - used : 0;
    }
    return available;
}

int64_t machine_available_memory(void)
{
    return machine_available_memory_under("");
}

static const char *cpu_fact(const char *key)
{
    char buffer[4096];
    const char *value = system_file_find("/proc/cpuinfo", key, buffer, sizeof buffer);
    value = value ? value + strspn(value, "\t :") : "";
    return kept_copy(value, strcspn(value, "\n"));
}

/* A hypervisor may give one name to several generations, so the numbers go with it. */
static const char *cpu_model(const char *architecture)
{
    if (*cpu_fact("cpu family"))
        return kept_format("%s (family %s model %s)", cpu_fact("model name"),
                           cpu_fact("cpu family"), cpu_fact("model\t"));
    if (*cpu_fact("CPU part"))
        return kept_format("%s (implementer %s part %s)", architecture, cpu_fact("CPU implementer"),
                           cpu_fact("CPU part"));
    return kept_format("%s", architecture);
}

/* It starts with a letter, or a spreadsheet would take it for a number or a date. */
static const char *new_run_id(void)
{
    time_t now = time(NULL);
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    uint32_t salt = (uint32_t)getpid();
    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    return kept_format("run-%s-%08x", stamp, salt);
}

row machine_new_run(void)
{
    struct utsname system;
    uname(&system);
    row run = row_empty();
    run.format = ROW_FORMAT;
    run.run_id = new_run_id();
    run.cpu_model = cpu_model(system.machine);
    run.cpu_count = machine_usable_cpus();
    run.kernel = kept_format("%s %s", system.sysname, system.release);
#ifdef __clang__
    run.compiler =
        kept_format("clang %d.%d.%d", __clang_major__, __clang_minor__, __clang_patchlevel__);
#else
    run.compiler = "gcc " __VERSION__;
#endif
#if defined(MEMSYS_SANITIZED) || !defined(__OPTIMIZE__)
    run.compiler = kept_format("%s, not built for speed", run.compiler);
#endif
    run.tool_version = "memsys " MEMSYS_VERSION;
    return run;
}
