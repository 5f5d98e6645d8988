/* Asks an allocator, in a worker, for the alignments beyond a page that it is free to refuse. */
#include "subjects/allocators.h"

#include "backends/backend.h"
#include "process/channel.h"

#include <unistd.h>

/* Its one word is the allocator. */
typedef struct question {
    size_t largest, refused;
} question;

static const channel_layout layout = {"alignment-worker", 1, sizeof(question), {{0}}};

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    question *shared = channel_attach(&layout, operands, &words);
    const memsys_backend *backend;
    if (memsys_backend_open(words.items[0], &backend) != MEMSYS_OK)
        channel_give_up("%s", memsys_last_error());
    /* If it has no room for a plain block that would hold an aligned one, it is out of memory. */
    for (size_t each = 2 * (size_t)getpagesize(); !shared->refused && each <= shared->largest;
         each *= 2)
        if (!memsys_backend_alloc_aligned(backend, each, 1) &&
            memsys_backend_alloc(backend, 2 * each))
            shared->refused = each;
    _exit(EXIT_WELL);
}

const command alignment_worker_command = {
    .name = "alignment-worker", .operands = "CHANNEL", .run = run_worker};

/* A worker that crashes here refuses nothing: its samples will show the crash. */
size_t allocators_refused_alignment(const allocator *which, size_t largest)
{
    question asked = {.largest = largest};
    if (largest > (size_t)getpagesize())
        channel_run(
            &layout, &asked, (text_list){(const char *[]){which->source}, 1},
            (process_request){.environment = which->environment, .timeout_ns = 30 * SECOND});
    return asked.refused;
}
