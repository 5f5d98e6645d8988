/* A web server to try `exec --watch` on. It keeps 20 MB of pages in a cache, and with --leak it
 * loses 200 bytes in each request. It listens on 127.0.0.1 alone, and takes each read for one
 * request, which is enough for wrk and curl.
 *
 *     cc -g -O1 examples/cache_server.c -o cache_server && ./cache_server 8080 --leak
 */
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CACHE_BYTES = 20 * 1000 * 1000, MOST_CLIENTS = 256, NOTE_BYTES = 200 };

typedef struct page {
    struct page *newer;
    size_t size;
    char text[];
} page;

static page *oldest, *newest;
static size_t cached_bytes;
static char *volatile latest_note;

static void cache_page(void)
{
    size_t size = 500 + (size_t)random() % 3000;
    while (cached_bytes + size > CACHE_BYTES) {
        page *evicted = oldest;
        oldest = evicted->newer;
        cached_bytes -= evicted->size;
        free(evicted);
    }
    page *made = malloc(size);
    if (!made)
        return;
    memset(made, 0, size);
    made->size = size;
    cached_bytes += size;
    *(newest ? &newest->newer : &oldest) = made;
    newest = made;
}

static void note_request(const char *request, bool leaks)
{
    if (!leaks)
        free(latest_note);
    char *note = malloc(NOTE_BYTES);
    if (note)
        snprintf(note, NOTE_BYTES, "%.150s", request);
    latest_note = note;
}

static bool serve(int client, bool leaks)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nHello\n";
    char request[4096] = "";
    if (read(client, request, sizeof request - 1) <= 0)
        return false;
    note_request(request, leaks);
    cache_page();
    return send(client, reply, strlen(reply), MSG_NOSIGNAL) > 0;
}

int main(int count, char **arguments)
{
    long port = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    bool leaks = count == 3 && strcmp(arguments[2], "--leak") == 0;
    if (port < 1 || port > 65535 || count != 2 + leaks) {
        fputs("usage: cache_server PORT [--leak]\n", stderr);
        return 2;
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, MOST_CLIENTS) != 0) {
        perror("cannot listen");
        return 1;
    }
    struct pollfd ends[1 + MOST_CLIENTS] = {{.fd = listener}};
    for (nfds_t used = 1;;) {
        ends[0].events = used <= MOST_CLIENTS ? POLLIN : 0;
        if (poll(ends, used, -1) < 0)
            continue;
        for (nfds_t i = used - 1; i > 0; i--) {
            if (ends[i].revents && !serve(ends[i].fd, leaks)) {
                close(ends[i].fd);
                ends[i] = ends[--used];
            }
        }
        int client = ends[0].revents ? accept(listener, NULL, NULL) : -1;
        if (client >= 0)
            ends[used++] = (struct pollfd){.fd = client, .events = POLLIN};
    }
}
