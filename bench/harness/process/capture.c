#include "process/capture.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

struct capture {
    int pipe[2];
    int stop; /* a process that was left behind could keep the pipe from ending */
    pthread_t thread;
    size_t total;
    uint64_t checksum; /* of the ring, each time that it was full */
    char *ring;
    size_t ring_size;
};

/* Eight bytes at a step, so that a program which writes much is not held up. Every step can be
 * undone, so a change in one word always shows. */
uint64_t capture_checksum(uint64_t sum, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, size - at);
        sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

static const char *spell_digest(size_t size, uint64_t checksum)
{
    return arena_format("%zu:%016" PRIx64, size, checksum);
}

const char *capture_digest(const char *bytes, size_t size)
{
    return spell_digest(size, capture_checksum(0, bytes, size));
}

static bool read_some(capture *open)
{
    size_t at = open->total % open->ring_size;
    ssize_t got = read(open->pipe[0], open->ring + at, open->ring_size - at);
    open->total += got > 0 ? (size_t)got : 0;
    if (got > 0 && open->total % open->ring_size == 0)
        open->checksum = capture_checksum(open->checksum, open->ring, open->ring_size);
    return got > 0;
}

static void *drain(void *context)
{
    capture *open = context;
    struct pollfd waits[] = {{.fd = open->pipe[0], .events = POLLIN},
                             {.fd = open->stop, .events = POLLIN}};
    while (!waits[1].revents)
        if (poll(waits, LENGTH(waits), -1) > 0)
            read_some(open);
    for (size_t end = open->total + CAPTURE_MOST_BYTES; open->total < end && read_some(open);)
        continue;
    return NULL;
}

int capture_start_reader(pthread_t *thread, void *(*reader)(void *), void *context)
{
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    int failure = pthread_create(thread, NULL, reader, context);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return failure;
}

static capture *open_pipe(const char **stream, size_t ring_size)
{
    capture *open = calloc(1, sizeof *open);
    if (open)
        *open = (capture){.ring = malloc(ring_size), .ring_size = ring_size};
    /* The mode lets a server that has changed its user open /dev/stderr. */
    if (!open || !open->ring || pipe2(open->pipe, O_CLOEXEC) != 0 ||
        fchmod(open->pipe[1], 0666) != 0 || fcntl(open->pipe[0], F_SETFL, O_NONBLOCK) != 0 ||
        (open->stop = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (errno = capture_start_reader(&open->thread, drain, open)) != 0)
        give_up("cannot read a program's output: %s; raise the limits (ulimit -n, -u, -v)",
                strerror(errno));
    *stream = process_path_of(open->pipe[1]);
    return open;
}

capture *capture_open(process_request *request)
{
    capture *open = open_pipe(&request->errors, CAPTURE_MOST_BYTES);
    request->output = request->errors;
    return open;
}

capture *capture_open_whole(const char **stream)
{
    return open_pipe(stream, CAPTURE_MOST_WHOLE_BYTES);
}

char *capture_close(capture *open, capture_whole *whole)
{
    eventfd_write(open->stop, 1);
    pthread_join(open->thread, NULL);
    if (whole)
        *whole = (capture_whole){
            open->total < open->ring_size ? open->ring : NULL, open->total,
            spell_digest(open->total, capture_checksum(open->checksum, open->ring,
                                                       open->total % open->ring_size))};
    size_t from = open->total > CAPTURE_MOST_BYTES ? open->total - CAPTURE_MOST_BYTES : 0;
    /* Half of a line could hold half of a number. */
    for (bool is_cut = from > 0; is_cut && from < open->total;)
        is_cut = open->ring[from++ % open->ring_size] != '\n';
    char *text = calloc(open->total - from + 1, 1);
    require_memory(text);
    for (char *end = text; from < open->total; from++) {
        char byte = open->ring[from % open->ring_size];
        *end++ = (char)(byte ? byte : ' ');
    }
    close(open->pipe[0]);
    close(open->pipe[1]);
    close(open->stop);
    if (!whole || !whole->bytes)
        free(open->ring);
    free(open);
    return text;
}

const char *capture_end_of(const char *text)
{
    enum { MOST_LINES = 12, MOST_BYTES = 2000 };
    const char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    for (size_t lines = 0; start > text && end - start < MOST_BYTES; start--)
        if (start[-1] == '\n' && ++lines == MOST_LINES)
            break;
    return arena_copy(start, (size_t)(end - start));
}

const char *capture_run(process_request request, process_outcome (*run)(const process_request *))
{
    capture *open = capture_open(&request);
    if (run(&request).ending == PROCESS_INTERRUPTED)
        process_end_interrupted();
    char *text = capture_close(open, NULL);
    const char *kept = arena_format("%s", text);
    free(text);
    return kept;
}
