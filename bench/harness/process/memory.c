#include "process/memory.h"

#include "base/system_file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A page by default, and the largest page is of this size. */
enum { LARGEST_GUARD = 64 << 10 };

static int64_t bytes_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoll(found + strlen(key), NULL, 10) * 1024 : 0;
}

/* False if that thread has ended, since it then has no memory. */
static bool read_thread(const char *folder, process_memory *memory)
{
    char path[sizeof memory->folder + 8], text[512];
    snprintf(path, sizeof path, "%s/status", folder);
    if (!system_file_find(path, "VmHWM:", text, sizeof text))
        return false;
    *memory = (process_memory){.anonymous = bytes_after(text, "RssAnon:"),
                               .files = bytes_after(text, "RssFile:"),
                               .shared = bytes_after(text, "RssShmem:"),
                               .huge = bytes_after(text, "HugetlbPages:"),
                               .swapped = bytes_after(text, "VmSwap:")};
    memory->resident = memory->anonymous + memory->files + memory->shared + memory->huge;
    memory->peak = MAX(bytes_after(text, ""), memory->resident);
    snprintf(memory->folder, sizeof memory->folder, "%s", folder);
    return true;
}

memory_reading memory_read(pid_t id, process_memory *memory)
{
    char folder[24] = "/proc/self", path[sizeof memory->folder];
    if (id)
        snprintf(folder, sizeof folder, "/proc/%d", (int)id);
    if (read_thread(folder, memory))
        return MEMORY_READ;
    snprintf(path, sizeof path, "%s/task", folder);
    DIR *threads = opendir(path);
    if (!threads)
        return MEMORY_ENDED;
    bool is_read = false;
    for (const struct dirent *each; !is_read && (each = readdir(threads));) {
        snprintf(path, sizeof path, "%s/task/%.10s", folder, each->d_name);
        is_read = each->d_name[0] != '.' && read_thread(path, memory);
    }
    closedir(threads);
    snprintf(path, sizeof path, "%s/status", folder);
    return is_read                                    ? MEMORY_READ
           : system_file_number(path, "Threads:") > 1 ? MEMORY_MISSED
                                                      : MEMORY_ENDED;
}

/* The kernel names only the first thread's stack. Another's is known by its guard: a few
 * inaccessible pages right below it. */
static bool is_above_guard(const memory_mapping *mapping, const memory_mapping *below)
{
    return mapping->is_accessible && !mapping->is_file &&
           mapping->start % MEMORY_ARENA_ALIGNMENT != 0 && below->end == mapping->start &&
           !below->is_accessible && !below->is_file && below->end - below->start <= LARGEST_GUARD;
}

/* As in "7f00-7f80 rw-p 00000000 00:00 0    name". The name stays in the line. */
static memory_mapping read_heading(char *line, const memory_mapping *below)
{
    memory_mapping mapping = {0};
    char *at;
    mapping.start = strtoull(line, &at, 16);
    mapping.end = strtoull(at + (*at == '-'), &at, 16);
    char access[5] = "";
    int name = (int)strlen(at);
    sscanf(at, "%4s %*s %*s %*s %n", access, &name);
    at[strcspn(at, "\n")] = '\0';
    mapping.name = at + name;
    mapping.is_accessible = !text_after(access, "---");
    mapping.is_shared = access[3] == 's';
    mapping.is_file = *mapping.name == '/';
    mapping.is_stack = text_equal(mapping.name, "[stack]") ||
                       (text_equal(access, "rw-p") && is_above_guard(&mapping, below));
    return mapping;
}

static void read_amount(const char *line, memory_mapping *mapping)
{
    const struct {
        const char *key;
        int64_t *sums[2];
    } rows[] = {{"Rss:", {&mapping->resident}},
                {"Pss:", {&mapping->share}},
                {"Pss_File:", {&mapping->file_share}},
                {"Pss_Anon:", {&mapping->anonymous_share}},
                {"Anonymous:", {&mapping->anonymous}},
                {"Private_Hugetlb:", {&mapping->resident, &mapping->share}},
                {"Shared_Hugetlb:", {&mapping->resident, &mapping->shared_huge}},
                {"Swap:", {&mapping->swapped}},
                {"SwapPss:", {&mapping->swapped_share}}};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const char *number = *line == *rows[i].key ? text_after(line, rows[i].key) : NULL;
        for (size_t sum = 0; number && sum < LENGTH(rows[i].sums) && rows[i].sums[sum]; sum++)
            *rows[i].sums[sum] += bytes_after(number, "");
    }
    mapping->is_unreserved |= text_after(line, "VmFlags:") && strstr(line, " nr");
    /* From glibc 2.42 the guard is inside the stack's own mapping, which is then flagged so. */
    if (text_after(line, "VmFlags:") && strstr(line, " gu") && strstr(line, " nh"))
        mapping->is_stack = true;
}

static bool visit_all(FILE *file, memory_visitor *visit, void *context)
{
    memory_mapping mapping = {0};
    char *line = NULL, *heading = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        if (*line >= 'A' && *line <= 'Z') {
            read_amount(line, &mapping);
            continue;
        }
        if (heading)
            visit(&mapping, context);
        mapping = read_heading(line, &mapping);
        free(heading);
        heading = line;
        line = NULL;
        room = 0;
    }
    bool is_whole = heading && feof(file);
    if (is_whole)
        visit(&mapping, context);
    free(heading);
    free(line);
    return is_whole;
}

memory_reading memory_visit(pid_t id, memory_detail detail, memory_visitor *visit, void *context,
                            process_memory *memory)
{
    static const char *const names[] = {
        [MEMORY_ADDRESSES] = "maps", [MEMORY_AMOUNTS] = "smaps", [MEMORY_TOTAL] = "smaps_rollup"};
    memory_reading reading = memory_read(id, memory);
    if (reading != MEMORY_READ)
        return reading;
    char path[sizeof memory->folder + 16];
    snprintf(path, sizeof path, "%s/%s", memory->folder, names[detail]);
    FILE *file = fopen(path, "re");
    bool is_refused = !file && (errno == EACCES || errno == EPERM);
    bool is_whole = file && visit_all(file, visit, context);
    if (file)
        fclose(file);
    /* The list of a process that ends just stops, and its files then become root's. */
    reading = memory_read(id, memory);
    return reading != MEMORY_READ ? reading
           : is_refused           ? MEMORY_HIDDEN
           : is_whole             ? MEMORY_READ
                                  : MEMORY_MISSED;
}

bool memory_has_huge_pool(void)
{
    return system_file_number("/proc/meminfo", "Hugetlb:") > 0 ||
           system_file_number("/proc/sys/vm/nr_overcommit_hugepages", "") > 0;
}
