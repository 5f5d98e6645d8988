/* Loads an allocator in a worker, to learn whether it can be loaded and what it is. */
#include "subjects/allocators.h"

#include "backends/backend.h"
#include "process/capture.h"
#include "process/channel.h"
#include "trace/format.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Its one word is the allocator. */
typedef struct probe_reply {
    enum { LOAD_UNDER_WAY, LOAD_DONE, LOAD_ABSENT, LOAD_REFUSED } ending;
    bool can_align;
    size_t largest_alignment, refused_alignment; /* the first is the question, or 0 */
    char error[2048], name[64], version[64], file[PATH_MAX];
} probe_reply;

static const channel_layout layout = {
    "probe-worker",
    2,
    sizeof(probe_reply),
    {CHANNEL_AT_MOST(probe_reply, can_align, 1), CHANNEL_TEXT(probe_reply, error),
     CHANNEL_TEXT(probe_reply, name), CHANNEL_TEXT(probe_reply, version),
     CHANNEL_TEXT(probe_reply, file)}};

/* If it has no room for a plain block that would hold an aligned one, it is out of memory. */
static size_t find_refused_alignment(const memsys_backend *backend, size_t largest)
{
    for (size_t each = 2 * (size_t)getpagesize(); each <= largest; each *= 2)
        if (!memsys_backend_alloc_aligned(backend, each, 1) &&
            memsys_backend_alloc(backend, 2 * each))
            return each;
    return 0;
}

static int run_worker(const void *settings, text_list operands)
{
    (void)settings;
    text_list words = {0};
    probe_reply *reply = channel_attach(&layout, operands, &words);
    const memsys_backend *backend;
    memsys_status status = memsys_backend_open(words.items[0], &backend);
    if (status != MEMSYS_OK) {
        snprintf(reply->error, sizeof reply->error, "%s", memsys_last_error());
        reply->ending = status == MEMSYS_NOT_FOUND ? LOAD_ABSENT : LOAD_REFUSED;
        _exit(EXIT_WELL);
    }
    snprintf(reply->name, sizeof reply->name, "%s", memsys_backend_name(backend));
    snprintf(reply->version, sizeof reply->version, "%s", memsys_backend_version(backend));
    snprintf(reply->file, sizeof reply->file, "%s", memsys_backend_file(backend));
    reply->can_align = memsys_backend_can_align(backend);
    reply->refused_alignment = find_refused_alignment(backend, reply->largest_alignment);
    reply->ending = LOAD_DONE;
    _exit(EXIT_WELL);
}

const command probe_worker_command = {
    .name = "probe-worker", .operands = "CHANNEL", .run = run_worker};

static process_outcome load(const process_request *request, probe_reply *reply)
{
    process_outcome outcome = channel_run(&layout, reply, request->arguments, *request);
    if (outcome.ending == PROCESS_INTERRUPTED)
        process_end_interrupted();
    return outcome;
}

/* Its argument is the worker's word. */
static process_request request_for(const allocator *which, text_list settings)
{
    process_request request = {text_list_of((const char *[]){which->source, NULL}),
                               .timeout_ns = 30 * SECOND};
    for (size_t i = 0; i < which->environment.count; i++)
        text_list_add(&request.environment, which->environment.items[i]);
    for (size_t i = 0; i < settings.count; i++)
        text_list_add(&request.environment, settings.items[i]);
    return request;
}

static process_outcome only_load(const process_request *request)
{
    return load(request, &(probe_reply){0});
}

const char *allocators_overhear(const allocator *which, text_list settings)
{
    return capture_run(request_for(which, settings), only_load);
}

/* A worker that crashes here refuses nothing: its samples will show the crash. */
size_t allocators_refused_alignment(const allocator *which, size_t largest)
{
    probe_reply reply = {.largest_alignment = largest};
    process_request request = request_for(which, (text_list){0});
    if (largest > (size_t)getpagesize())
        load(&request, &reply);
    return reply.refused_alignment;
}

static const char *digest_of(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    uint64_t sum = TRACE_CHECKSUM_START;
    uint8_t chunk[1 << 16];
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, file)) > 0;)
        sum = trace_checksum(sum, chunk, got);
    fclose(file);
    return arena_format("fnv-%016" PRIx64, sum);
}

bool allocators_load(allocator *which, bool *absent, problem *error)
{
    probe_reply reply = {0};
    process_request request = request_for(which, (text_list){0});
    process_outcome outcome = load(&request, &reply);
    *absent = reply.ending == LOAD_ABSENT;
    if (*reply.error)
        return problem_set(error, "%s", reply.error);
    if (reply.ending != LOAD_DONE)
        return problem_set(error,
                           "loading %s ended the worker (%s); check the library and its tuning",
                           which->source, ending_explain(&outcome));
    which->name = arena_format("%s", reply.name);
    which->version = arena_format("%s", reply.version);
    which->file = arena_format("%s", reply.file);
    which->digest = digest_of(which->file);
    which->can_align = reply.can_align;
    return true;
}
