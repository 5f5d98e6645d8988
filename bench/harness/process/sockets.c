#include "process/sockets.h"

#include "base/text.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A line is "NUMBER: ADDRESS:PORT PEER:PORT STATE", seven more words, and the inode. Returns the
 * state, which is 0 for the line of titles. */
static long read_line(char *line, tcp_socket *found)
{
    enum { ADDRESS = 1, PORT, PEER, PEER_PORT, STATE, INODE = 13 };
    const char *words[INODE + 1];
    char *rest = NULL;
    for (size_t i = 0; i < LENGTH(words); i++)
        if (!(words[i] = strtok_r(i ? NULL : line, " :", &rest)))
            return 0;
    *found =
        (tcp_socket){strtoull(words[INODE], NULL, 10), "", (unsigned)strtoul(words[PORT], NULL, 16),
                     (unsigned)strtoul(words[PEER_PORT], NULL, 16)};
    if (words[ADDRESS][strspn(words[ADDRESS], "0")])
        snprintf(found->address, sizeof found->address, "%s", words[ADDRESS]);
    return strtol(words[STATE], NULL, 16);
}

static void add_from(socket_list *list, const char *path, long state)
{
    FILE *table = fopen(path, "re");
    for (char line[512]; table && fgets(line, sizeof line, table);) {
        tcp_socket found;
        if (read_line(line, &found) != state)
            continue;
        tcp_socket *grown = reallocarray(list->items, list->count + 1, sizeof *grown);
        if (!grown)
            give_up("no memory for the list of sockets; raise the limit (ulimit -v)");
        list->items = grown;
        list->items[list->count++] = found;
    }
    if (table)
        fclose(table);
}

static socket_list in_state(long state)
{
    socket_list list = {0};
    add_from(&list, "/proc/net/tcp", state);
    add_from(&list, "/proc/net/tcp6", state);
    return list;
}

socket_list sockets_listening(void)
{
    return in_state(TCP_LISTEN);
}

socket_list sockets_connected(void)
{
    return in_state(TCP_ESTABLISHED);
}

static int by_inode(const void *a, const void *b)
{
    uint64_t first = ((const tcp_socket *)a)->inode, second = ((const tcp_socket *)b)->inode;
    return (first > second) - (first < second);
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
        const tcp_socket *found =
            inode ? bsearch(&(tcp_socket){.inode = strtoull(inode, NULL, 10)}, sorted->items,
                            sorted->count, sizeof *found, by_inode)
                  : NULL;
        if (found)
            is_open[found - sorted->items] = true;
    }
    if (files)
        closedir(files);
}

void sockets_keep_those_of(socket_list *list, const tree *owners)
{
    if (list->count == 0)
        return;
    bool *is_open = calloc(list->count, sizeof *is_open);
    if (!is_open)
        give_up("no memory for the list of sockets; raise the limit (ulimit -v)");
    qsort(list->items, list->count, sizeof *list->items, by_inode);
    for (size_t i = 0; i < owners->count; i++)
        mark_those_of(owners->members[i].thread, list, is_open);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (is_open[i])
            list->items[kept++] = list->items[i];
    list->count = kept;
    free(is_open);
}
