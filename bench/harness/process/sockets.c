#include "process/sockets.h"

#include "base/text.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void add(socket_list *list, socket_entry entry)
{
    socket_entry *grown = reallocarray(list->items, list->count + 1, sizeof *grown);
    require_memory(grown);
    list->items = grown;
    list->items[list->count++] = entry;
}

static bool split(char *line, const char **words, size_t count)
{
    char *rest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!(words[i] = strtok_r(i ? NULL : line, " :", &rest)))
            return false;
    return true;
}

/* A line is "NUMBER: ADDRESS:PORT PEER:PORT STATE", seven more words, and the inode. */
static void add_tcp(socket_list *list, const char *path, long state)
{
    enum { ADDRESS = 1, PORT, PEER, PEER_PORT, STATE, INODE = 13 };
    FILE *table = fopen(path, "re");
    for (char line[512]; table && fgets(line, sizeof line, table);) {
        const char *words[INODE + 1];
        if (!split(line, words, LENGTH(words)) || strtol(words[STATE], NULL, 16) != state)
            continue;
        socket_entry found = {strtoull(words[INODE], NULL, 10), "",
                              (unsigned)strtoul(words[PORT], NULL, 16),
                              (unsigned)strtoul(words[PEER_PORT], NULL, 16)};
        if (words[ADDRESS][strspn(words[ADDRESS], "0")])
            snprintf(found.address, sizeof found.address, "%s", words[ADDRESS]);
        add(list, found);
    }
    if (table)
        fclose(table);
}

static void add_unix_listeners(socket_list *list)
{
    enum { FLAGS = 3, INODE = 6, ACCEPTS = 1 << 16 };
    FILE *table = fopen("/proc/net/unix", "re");
    for (char line[512]; table && fgets(line, sizeof line, table);) {
        const char *words[INODE + 1];
        if (split(line, words, LENGTH(words)) && strtol(words[FLAGS], NULL, 16) == ACCEPTS)
            add(list, (socket_entry){.inode = strtoull(words[INODE], NULL, 10)});
    }
    if (table)
        fclose(table);
}

static socket_list tcp_in_state(long state)
{
    socket_list list = {0};
    add_tcp(&list, "/proc/net/tcp", state);
    add_tcp(&list, "/proc/net/tcp6", state);
    return list;
}

socket_list sockets_listening(void)
{
    socket_list list = tcp_in_state(TCP_LISTEN);
    add_unix_listeners(&list);
    return list;
}

socket_list sockets_connected(void)
{
    return tcp_in_state(TCP_ESTABLISHED);
}

static int by_inode(const void *a, const void *b)
{
    return ORDER(((const socket_entry *)a)->inode, ((const socket_entry *)b)->inode);
}

static void mark_those_of(pid_t process, const socket_list *sorted, bool *is_open)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)process);
    DIR *files = opendir(path);
    for (const struct dirent *file; files && (file = readdir(files));) {
        char target[64] = "";
        const char *inode = readlinkat(dirfd(files), file->d_name, target, sizeof target - 1) > 0
                                ? text_after(target, "socket:[")
                                : NULL;
        const socket_entry *found =
            inode ? bsearch(&(socket_entry){.inode = strtoull(inode, NULL, 10)}, sorted->items,
                            sorted->count, sizeof *found, by_inode)
                  : NULL;
        if (found)
            is_open[found - sorted->items] = true;
    }
    if (files)
        closedir(files);
}

socket_list sockets_take_those_of(socket_list *list, const tree *owners)
{
    socket_list taken = {0};
    if (list->count == 0)
        return taken;
    bool *is_open = calloc(list->count, sizeof *is_open);
    require_memory(is_open);
    qsort(list->items, list->count, sizeof *list->items, by_inode);
    for (size_t i = 0; i < owners->count; i++)
        mark_those_of(owners->members[i].thread, list, is_open);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (is_open[i])
            add(&taken, list->items[i]);
        else
            list->items[kept++] = list->items[i];
    list->count = kept;
    free(is_open);
    return taken;
}
