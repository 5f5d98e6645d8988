#include "program/collect/process_memory.h"

#include "base/arena.h"
#include "base/system_file.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct shared_mappings {
    bool has_own; /* the program's, and not the shim's */
    int64_t own_bytes, shim_bytes;
} shared_mappings;

static int64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoll(found + strlen(key), NULL, 10) : -1;
}

/* The file is `maps` or `smaps`. Only the second gives bytes. */
static shared_mappings read_mappings(const char *folder, const char *name, const char *shim_file)
{
    shared_mappings found = {0};
    FILE *file = fopen(arena_format("%s/%s", folder, name), "re");
    char *line = NULL;
    size_t room = 0;
    int64_t *sum = NULL;
    while (file && getline(&line, &room, file) > 0) {
        const char *rest = strchr(line, ' ');
        if (rest && rest > line && rest[-1] != ':') { /* as in "7f00-7f80 rw-s ..." */
            bool is_shared = strlen(rest) > 4 && rest[4] == 's';
            sum = !is_shared                ? NULL
                  : strstr(rest, shim_file) ? &found.shim_bytes
                                            : &found.own_bytes;
            found.has_own |= sum == &found.own_bytes;
        } else if (sum && strncmp(line, "Rss:", 4) == 0) {
            *sum += number_after(line, "Rss:") * 1024;
        }
    }
    free(line);
    if (file)
        fclose(file);
    return found;
}

/* smaps walks every page of the process, so it is read only if there is something to find. */
static int64_t own_shared_bytes(const char *folder, int64_t with_shim, const char *shim_file)
{
    if (!read_mappings(folder, "maps", shim_file).has_own)
        return 0;
    shared_mappings found = read_mappings(folder, "smaps", shim_file);
    /* A shared mapping can also be of a file on disk, which the kernel counts among the files. */
    int64_t most = with_shim > found.shim_bytes ? with_shim - found.shim_bytes : 0;
    return found.own_bytes < most ? found.own_bytes : most;
}

/* False if that thread has ended, since it then has no memory. */
static bool read_thread(process_memory *memory, const char *folder, const char *shim_file)
{
    const char *status = system_file_read(arena_format("%s/status", folder));
    int64_t anonymous = number_after(status, "\nRssAnon:");
    if (anonymous < 0)
        return false;
    memory->anonymous = anonymous * 1024;
    memory->files = number_after(status, "\nRssFile:") * 1024;
    int64_t with_shim = number_after(status, "\nRssShmem:") * 1024;
    if (with_shim != memory->shared_with_shim)
        memory->shared = own_shared_bytes(folder, with_shim, shim_file);
    memory->shared_with_shim = with_shim;
    return true;
}

bool process_memory_read(process_memory *memory, pid_t pid, const char *shim_file)
{
    const char *folder = arena_format("/proc/%d", (int)pid);
    if (read_thread(memory, folder, shim_file))
        return true;
    /* The main thread may have left before the others. Any of them has the same memory. */
    DIR *threads = opendir(arena_format("%s/task", folder));
    bool is_read = false;
    for (const struct dirent *each; threads && !is_read && (each = readdir(threads));)
        is_read = each->d_name[0] != '.' &&
                  read_thread(memory, arena_format("%s/task/%s", folder, each->d_name), shim_file);
    if (threads)
        closedir(threads);
    /* Threads that come and go can escape the list. The previous reading then stands. */
    return is_read || system_file_number(arena_format("%s/status", folder), "Threads:") > 1;
}
