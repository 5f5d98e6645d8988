/* The machine's sockets, as /proc/net shows them. Nothing here connects to anything. */
#pragma once

#include "process/tree.h"

typedef struct socket_entry {
    uint64_t inode;
    char address[33]; /* in hexadecimal; "" for one that takes any address */
    unsigned port, peer_port;
} socket_entry;

typedef struct socket_list {
    socket_entry *items; /* to be freed */
    size_t count;
} socket_list;

/* Those of TCP, and those of Unix, whose port is 0. */
socket_list sockets_listening(void);
/* Those of TCP that have a peer. */
socket_list sockets_connected(void);
/* Moves those that a process of the tree has open out of the list, and returns them. */
socket_list sockets_take_those_of(socket_list *list, const tree *owners);
