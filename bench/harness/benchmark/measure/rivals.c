#include "benchmark/measure/rivals.h"

#include "base/text.h"

#include <stdlib.h>

/* A server that only keeps its timers works for less than this part of the time. */
enum { IDLE_PART = 100, LOWEST_UNPRIVILEGED_PORT = 1024 };

rivals rivals_find(void)
{
    return (rivals){.listeners = sockets_listening()};
}

void rivals_free(rivals *others)
{
    free(others->listeners.items);
}

static bool has_port(socket_list listeners, unsigned long port)
{
    for (size_t i = 0; i < listeners.count; i++)
        if (listeners.items[i].port == port)
            return true;
    return false;
}

void rivals_watch_load(rivals *others, pid_t root)
{
    if (others->listeners.count == 0 || others->has_seen_connections)
        return;
    tree load = tree_look(root);
    socket_list connections = sockets_connected();
    sockets_keep_those_of(&connections, &load);
    others->has_seen_connections = connections.count > 0;
    for (size_t i = 0; i < connections.count; i++)
        if (has_port(others->listeners, connections.items[i].peer_port))
            others->reached_port = connections.items[i].peer_port;
    free(connections.items);
    free(load.members);
}

/* A short connection is gone before any look, but the command usually names its port. */
static unsigned named_port(const rivals *others, const char *load)
{
    for (const char *at = load; (at = strpbrk(at, "0123456789"));) {
        char *end;
        unsigned long number = strtoul(at, &end, 10);
        bool may_be_port = number >= LOWEST_UNPRIVILEGED_PORT || (at > load && at[-1] == ':');
        if (may_be_port && has_port(others->listeners, number))
            return (unsigned)number;
        at = end;
    }
    return 0;
}

/* With SO_REUSEPORT both bind, and the kernel deals the connections out between them. */
static unsigned shared_port(socket_list ours, socket_list theirs)
{
    for (const tcp_socket *own = ours.items; own < ours.items + ours.count; own++)
        for (const tcp_socket *other = theirs.items; other < theirs.items + theirs.count; other++)
            if (own->port == other->port && own->inode != other->inode &&
                (!*own->address || !*other->address || text_equal(own->address, other->address)))
                return own->port;
    return 0;
}

const char *rivals_doubt(const rivals *others, const tree *server, const char *load, int64_t cpu_ns,
                         int64_t wall_ns)
{
    socket_list ours = sockets_listening();
    socket_list still_there = sockets_listening();
    sockets_keep_those_of(&ours, server);
    size_t count = 0;
    for (size_t i = 0; i < still_there.count; i++)
        for (size_t j = 0; j < others->listeners.count; j++)
            if (still_there.items[i].inode == others->listeners.items[j].inode)
                still_there.items[count++] = still_there.items[i];
    still_there.count = count;
    unsigned shared = shared_port(ours, still_there);
    unsigned own_port = ours.count ? ours.items->port : 0;
    free(ours.items);
    free(still_there.items);

    unsigned reached = others->reached_port ? others->reached_port : named_port(others, load);
    if (shared)
        return arena_format("a server that we did not start listens on port %u too, and may take "
                            "the load; stop it, or use another port",
                            shared);
    if (reached && cpu_ns < wall_ns / IDLE_PART)
        return arena_format("the load went to port %u, where a server that we did not start "
                            "answers, and ours was idle; stop that one, or use another port",
                            reached);
    if (own_port && cpu_ns == 0)
        return arena_format("the load never reached the server, which slept throughout; it listens "
                            "on port %u",
                            own_port);
    return NULL;
}
