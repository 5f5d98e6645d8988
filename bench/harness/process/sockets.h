/* The machine's TCP sockets, as /proc/net shows them. Nothing here connects to anything. */
#ifndef HARNESS_SOCKETS_H
#define HARNESS_SOCKETS_H

#include "process/tree.h"

typedef struct tcp_socket {
    uint64_t inode;
    char address[33]; /* in hexadecimal; "" for one that takes any address */
    unsigned port, peer_port;
} tcp_socket;

typedef struct socket_list {
    tcp_socket *items; /* to be freed */
    size_t count;
} socket_list;

socket_list sockets_listening(void);
/* Those with a peer. */
socket_list sockets_connected(void);
/* Drops those that no process of the tree has open. */
void sockets_keep_those_of(socket_list *list, const tree *owners);

#endif
