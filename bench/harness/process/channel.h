/* The one way to talk to a worker, which is this program started with a hidden command. The two
 * share a message in memory, so what the worker had written outlasts its crash. The allocator under
 * test can write there too: the harness reads a copy, and only after checking it. */
#pragma once

#include "process/process.h"

/* A member of a message that would do harm if it were believed unchecked. */
typedef struct channel_field {
    size_t offset, size; /* size 0 ends the table */
    uint64_t most;       /* of a count or an enum; 0 for text, which must have an end */
} channel_field;
#define CHANNEL_AT_MOST(type, member, most)                                                        \
    {                                                                                              \
        offsetof(type, member), sizeof(((type *)0)->member), most                                  \
    }
#define CHANNEL_TEXT(type, member) CHANNEL_AT_MOST(type, member, 0)

typedef struct channel_layout {
    const char *command; /* the worker's */
    /* Raise it when the message or the words change: the worker may be of another build. */
    uint32_t version;
    size_t size;
    channel_field fields[12];
} channel_layout;

typedef struct channel {
    const channel_layout *layout;
    struct channel_header *header;
    size_t bytes;
    int descriptor;
    uint32_t turns; /* that the worker has ended */
} channel;

/* Shares a copy of the message and of the words, and sets the arguments that start the worker.
 * `program` is another build of the harness, or NULL for this one. */
channel channel_open(const channel_layout *layout, const char *program, const void *message,
                     text_list words, process_request *request);
/* Lets the worker run to its next channel_await_turn; one that has just been started is on its way
 * to the first. Returns false if it has ended instead. */
bool channel_give_turn(channel *open, process_handle *worker);
/* Copies the message back. If it fails its checks, it is left as it was sent and the ending becomes
 * PROCESS_GARBLED. Gives up if the worker did. Returns whether the worker ever attached. */
bool channel_close(channel *open, process_outcome *outcome, void *message);
/* The whole life of a worker of this build. Gives up if it does not start. The timeout counts from
 * its latest channel_beat, so a busy machine does not make a hang. */
process_outcome channel_run(const channel_layout *layout, void *message, text_list words,
                            process_request request);

/* In the worker: returns the shared message. `words` may be NULL. */
void *channel_attach(const channel_layout *layout, text_list operands, text_list *words);
/* Sleeps until the next channel_give_turn. From one thread at a time. */
void channel_await_turn(void);
/* From any thread. Returns the number of earlier beats. */
uint64_t channel_beat(void);
/* The worker cannot do its job, which is no finding. */
__attribute__((noreturn, format(printf, 1, 2))) void channel_give_up(const char *format, ...);
