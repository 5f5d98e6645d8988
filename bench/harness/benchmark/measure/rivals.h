/* Whether a load went to the server that we started, or to another: one that was there before, or
 * one that our command only asked for, as `docker run` does. The evidence is who listens where,
 * where the load connects, and whether our server worked. A server behind a proxy passes, because
 * it works although the load goes elsewhere. */
#pragma once

#include "process/sockets.h"

typedef struct rivals {
    socket_list ours, theirs; /* the listeners */
    unsigned reached_port;    /* of one of theirs, to which the load was seen connected; or 0 */
    bool has_seen_connections;
} rivals;

/* Just before the load. */
rivals rivals_find(const tree *server);
/* Now and then while the load runs. `root` is the root of the load's tree. */
void rivals_watch_load(rivals *others, pid_t root);
/* After the load: why it cannot have measured our server, or NULL. `cpu_ns` is what that server
 * used in the `wall_ns` that the load took. */
const char *rivals_doubt(const rivals *others, const char *load, int64_t cpu_ns, int64_t wall_ns);
void rivals_free(rivals *others);
