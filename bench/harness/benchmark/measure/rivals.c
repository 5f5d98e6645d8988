#include "benchmark/measure/rivals.h"

#include "base/text.h"

#include <stdlib.h>

/* A server that works for less than IDLE_PART of the time did not serve a load that is known to go
 * elsewhere. Below ASLEEP_PART it has only kept its timers, wherever the load went. */
enum { IDLE_PART = 100, ASLEEP_PART = 1000, LOWEST_UNPRIVILEGED_PORT = 1024 };

rivals rivals_find(const tree *server)
{
    rivals found = {.theirs = sockets_listening()};
    found.ours = sockets_take_those_of(&found.theirs, server);
    return found;
}

void rivals_free(rivals *others)
{
    free(others->ours.items);
    free(others->theirs.items);
}

static bool has_port(socket_list listeners, unsigned long port)
{
    for (size_t i = 0; i < listeners.count; i++)
        if (port && listeners.items[i].port == port)
            return true;
    return false;
}

void rivals_watch_load(rivals *others, pid_t root)
{
    if (others->has_seen_connections)
        return;
    tree load = tree_look(root);
    socket_list all = sockets_connected();
    socket_list connections = sockets_take_those_of(&all, &load);
    free(all.items);
    others->has_seen_connections = connections.count > 0;
    for (size_t i = 0; i < connections.count; i++)
        if (has_port(others->theirs, connections.items[i].peer_port))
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
        if (may_be_port && has_port(others->theirs, number))
            return (unsigned)number;
        at = end;
    }
    return 0;
}

/* With SO_REUSEPORT both bind, and the kernel deals the connections out between them. */
static unsigned shared_port(socket_list ours, socket_list theirs)
{
    for (const socket_entry *own = ours.items; own < ours.items + ours.count; own++)
        for (const socket_entry *other = theirs.items; other < theirs.items + theirs.count; other++)
            if (own->port && own->port == other->port &&
                (!*own->address || !*other->address || text_equal(own->address, other->address)))
                return own->port;
    return 0;
}

const char *rivals_doubt(const rivals *others, const char *load, int64_t cpu_ns, int64_t wall_ns)
{
    unsigned shared = shared_port(others->ours, others->theirs);
    unsigned reached = others->reached_port ? others->reached_port : named_port(others, load);
    if (shared)
        return arena_format("a server that we did not start listens on port %u too, and may take "
                            "the load; stop it, or use another port",
                            shared);
    if (reached && cpu_ns < wall_ns / IDLE_PART)
        return arena_format(
            "the load went to port %u, where a server that we did not start "
            "answers, and ours was idle; stop that one, and start the server itself",
            reached);
    if (others->ours.count && cpu_ns < wall_ns / ASLEEP_PART)
        return "the load never reached the server, or left it idle; send it to where this server "
               "listens, and give it enough work";
    return NULL;
}
