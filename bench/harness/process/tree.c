#include "process/tree.h"

#include "base/quantity.h"
#include "process/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

static bool read_of(pid_t id, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)id, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length >= 0;
}

static bool read_stat(pid_t id, tree_member *member)
{
    /* The fields of proc(5), from 1. The second is a name in brackets, and may hold anything. */
    enum { PARENT = 4, MINOR = 10, MAJOR = 12, USER = 14, SYSTEM = 15, START = 22, FIELDS };
    char text[1024];
    char *at = read_of(id, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < 3)
        return false;
    char state = at[2];
    at += 3;
    int64_t field[FIELDS] = {0};
    for (size_t i = PARENT; i < FIELDS; i++)
        field[i] = strtoll(at, &at, 10);
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    *member = (tree_member){
        id,
        (pid_t)field[PARENT],
        id,
        state,
        {field[USER] * tick, field[SYSTEM] * tick, field[MINOR], field[MAJOR]},
        {field[USER + 2] * tick, field[SYSTEM + 2] * tick, field[MINOR + 1], field[MAJOR + 1]},
        field[START]};
    return true;
}

/* Once its first thread has ended, a process looks dead and empty, except through another. */
static bool read_member(pid_t id, tree_member *member)
{
    if (!read_stat(id, member))
        return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)id);
    DIR *threads = member->state == 'Z' ? opendir(path) : NULL;
    for (const struct dirent *entry;
         threads && member->state == 'Z' && (entry = readdir(threads));) {
        tree_member thread;
        if (read_stat((pid_t)strtol(entry->d_name, NULL, 10), &thread)) {
            member->thread = thread.id;
            member->state = thread.state;
        }
    }
    if (threads)
        closedir(threads);
    return true;
}

static tree every_process(void)
{
    tree all = {0};
    size_t capacity = 0;
    DIR *folder = opendir("/proc");
    if (!folder)
        give_up("cannot list processes: %s; is /proc mounted?", strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (all.count == capacity) {
            capacity = 2 * capacity + 256;
            tree_member *grown = realloc(all.members, capacity * sizeof *grown);
            require_memory(grown);
            all.members = grown;
        }
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        all.count += id > 0 && read_member(id, &all.members[all.count]);
    }
    closedir(folder);
    return all;
}

static void add_usage(tree_usage *sum, tree_usage more)
{
    sum->user_ns += more.user_ns;
    sum->system_ns += more.system_ns;
    sum->minor_faults += more.minor_faults;
    sum->major_faults += more.major_faults;
}

/* The members of a tree stand at the front of the list of all processes. */
static void take(tree *found, size_t index)
{
    tree_member member = found->members[index];
    found->members[index] = found->members[found->count];
    found->members[found->count++] = member;
    add_usage(&found->usage, member.own);
    add_usage(&found->usage, member.reaped);
}

static void take_children(tree *found, size_t processes, pid_t parent)
{
    for (size_t i = found->count; i < processes; i++)
        if (found->members[i].parent == parent)
            take(found, i);
}

tree tree_look(pid_t root)
{
    tree all = every_process();
    const tree_member *first = tree_find(&all, root);
    tree found = {all.members, .usage = first ? first->reaped : (tree_usage){0}};
    take_children(&found, all.count, root);
    for (size_t next = 0; next < found.count; next++)
        take_children(&found, all.count, found.members[next].id);
    return found;
}

tree tree_of_one(pid_t id)
{
    tree found = {.members = malloc(sizeof *found.members)};
    require_memory(found.members);
    found.count = read_member(id, found.members);
    return found;
}

tree tree_follow(const tree *earlier)
{
    tree all = every_process();
    tree found = {.members = all.members};
    for (const tree_member *old = earlier->members; old < earlier->members + earlier->count; old++)
        for (size_t i = found.count; i < all.count; i++)
            if (all.members[i].id == old->id && all.members[i].start == old->start)
                take(&found, i);
    for (size_t next = 0; next < found.count; next++)
        take_children(&found, all.count, found.members[next].id);
    return found;
}

const tree_member *tree_find(const tree *all, pid_t id)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->members[i].id == id)
            return &all->members[i];
    return NULL;
}

bool tree_has(const tree *all, pid_t id)
{
    const tree_member *found = tree_find(all, id);
    return found && found->state != 'Z';
}

static void copy_total(const memory_mapping *total, void *copy)
{
    *(memory_mapping *)copy = *total;
}

/* Proportional shares add up to each page once, unless outsiders share it too, as they do libc's.
 * So files count as no less than one process has of them, and a lone process comes to its RSS. */
tree_memory tree_measure_memory(const tree *all)
{
    int64_t shares = 0, file_shares = 0, most_of_files = 0, shared_huge = 0, largest_peak = 0;
    for (const tree_member *each = all->members; each < all->members + all->count; each++) {
        memory_mapping total;
        process_memory memory;
        memory_reading reading = memory_visit(each->id, MEMORY_TOTAL, copy_total, &total, &memory);
        if (reading == MEMORY_HIDDEN)
            return (tree_memory){-1, -1};
        if (reading != MEMORY_READ)
            continue;
        shares += total.share - total.file_share;
        file_shares += total.file_share;
        most_of_files = MAX(most_of_files, memory.files);
        shared_huge = MAX(shared_huge, total.shared_huge);
        largest_peak = MAX(largest_peak, memory.peak);
    }
    return (tree_memory){shares + shared_huge + MAX(file_shares, most_of_files), largest_peak};
}

size_t tree_signal(pid_t root, int signal_number)
{
    tree all = tree_look(root);
    for (size_t i = 0; i < all.count; i++)
        kill(all.members[i].id, signal_number);
    free(all.members);
    return all.count;
}

int64_t tree_cpu_ns(pid_t id)
{
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(id, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? used.tv_sec * SECOND + used.tv_nsec
               : 0;
}

void tree_name(pid_t id, char *name, size_t size)
{
    if (!read_of(id, "comm", name, size) || strcspn(name, "\n") == 0)
        snprintf(name, size, "%d", (int)id);
    name[strcspn(name, "\n")] = '\0';
}
