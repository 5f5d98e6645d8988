#include "subjects/machine.h"

#include "base/system_file.h"
#include "base/text.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Our cgroup's folder for a controller and all those above it, in both versions of cgroups. */
static text_list cgroup_folders(const char *root, const char *controller)
{
    text_list folders = {0};
    text_list lines = text_split(system_file_read(arena_format("%s/proc/self/cgroup", root)), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        text_list fields = text_split(lines.items[i], ':');
        if (fields.count < 3 ||
            (*fields.items[1] && !text_list_has(text_split(fields.items[1], ','), controller)))
            continue;
        char *path = arena_format("%s", strchr(strchr(lines.items[i], ':') + 1, ':') + 1);
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
            *end = '\0';
            text_list_add(&folders, arena_format("%s/sys/fs/cgroup/%s%s", root,
                                                 *fields.items[1] ? controller : ".", path));
        }
    }
    return folders;
}

/* From the version 2 file, or else the version 1 file. "max" reads as -1, like a missing file. */
static int64_t cgroup_number(const char *folder, const char *newer, const char *older)
{
    int64_t number = system_file_number(arena_format("%s/%s", folder, newer), "");
    return number >= 0 ? number : system_file_number(arena_format("%s/%s", folder, older), "");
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
        const char *both = system_file_find(arena_format("%s/cpu.max", folders.items[i]), "",
                                            buffer, sizeof buffer);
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
    int64_t kibibytes = system_file_number(arena_format("%s/proc/meminfo", root), "MemAvailable:");
    int64_t available = kibibytes < 0 ? INT64_MAX : kibibytes * 1024;
    text_list folders = cgroup_folders(root, "memory");
    for (size_t i = 0; i < folders.count; i++) {
        int64_t limit = cgroup_number(folders.items[i], "memory.max", "memory.limit_in_bytes");
        int64_t used = cgroup_number(folders.items[i], "memory.current", "memory.usage_in_bytes");
        /* The page cache counts as used, and gives way. */
        const char *details = arena_format("%s/memory.stat", folders.items[i]);
        const char *prefix = system_file_number(details, "total_active_file ") < 0 ? "" : "total_";
        for (int active = 0; active < 2; active++) {
            int64_t cache = system_file_number(
                details, arena_format("%s%sactive_file ", prefix, active ? "" : "in"));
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
    return arena_copy(value, strcspn(value, "\n"));
}

/* A hypervisor may give one name to several generations, so the numbers go with it. */
const char *machine_cpu_model(const char *architecture)
{
    if (*cpu_fact("cpu family"))
        return arena_format("%s (family %s model %s)", cpu_fact("model name"),
                            cpu_fact("cpu family"), cpu_fact("model\t"));
    if (*cpu_fact("CPU part"))
        return arena_format("%s (implementer %s part %s)", architecture,
                            cpu_fact("CPU implementer"), cpu_fact("CPU part"));
    return arena_format("%s", architecture);
}

const char *machine_huge_page_mode(void)
{
    if (system_file_number("/proc/self/status", "THP_enabled:") == 0)
        return "never";
    const char *chosen =
        strchr(system_file_read("/sys/kernel/mm/transparent_hugepage/enabled"), '[');
    return chosen ? arena_copy(chosen + 1, strcspn(chosen + 1, "]")) : "";
}
