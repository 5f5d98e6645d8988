/* Loads an allocator in a worker, to learn whether it can be loaded and what it is. */
#include "subjects/allocators.h"

#include "backends/kind.h"
#include "process/channel.h"

#include <stdio.h>
#include <unistd.h>

/* Its one word is the allocator. */
typedef struct probe_reply {
    enum { LOAD_UNDER_WAY, LOAD_DONE, LOAD_ABSENT, LOAD_REFUSED } ending;
    bool can_align;
    char error[2048], name[64], version[64], file[PATH_MAX];
} probe_reply;

static const channel_layout layout = {
    "probe-worker",
    1,
    sizeof(probe_reply),
    {CHANNEL_AT_MOST(probe_reply, can_align, 1), CHANNEL_TEXT(probe_reply, error),
     CHANNEL_TEXT(probe_reply, name), CHANNEL_TEXT(probe_reply, version),
     CHANNEL_TEXT(probe_reply, file)}};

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
    reply->ending = LOAD_DONE;
    _exit(EXIT_WELL);
}

const command probe_worker_command = {
    .name = "probe-worker", .operands = "CHANNEL", .run = run_worker};

static bool tunes(const char *variable, const memsys_kind *kind)
{
    /* The first also has tunables that are not malloc's, and the second is jemalloc's. */
    if (kind == &memsys_kind_system &&
        (text_after(variable, "GLIBC_TUNABLES=") || text_after(variable, "MALLOC_CONF=")))
        return strstr(variable, "glibc.malloc.");
    for (const char *const *start = kind->variables; *start; start++)
        if (text_after(variable, *start))
            return true;
    return text_after(variable, "MEMSYS_MEMBARRIER=");
}

static const char *describe_tuning(const allocator *which, const memsys_kind *kind)
{
    text_list settings = {0};
    for (char **variable = environ; *variable; variable++)
        if (tunes(*variable, kind))
            text_list_add(&settings, text_shell_word(*variable));
    for (size_t i = 0; i < which->tuning.count; i++)
        text_list_add(&settings, text_shell_word(which->tuning.items[i]));
    return text_join(settings, " ");
}

bool allocators_probe(allocator *which, bool *absent, problem *error)
{
    probe_reply reply = {0};
    process_outcome outcome = channel_run(
        &layout, &reply, (text_list){&which->source, 1},
        (process_request){.environment = which->environment, .timeout_ns = 30 * SECOND});
    if (outcome.ending == PROCESS_INTERRUPTED)
        process_end_interrupted();
    *absent = reply.ending == LOAD_ABSENT;
    if (*reply.error)
        return problem_set(error, "%s", reply.error);
    if (reply.ending != LOAD_DONE)
        return problem_set(error,
                           "loading %s ended the worker (%s); check the library and its tuning",
                           which->source, ending_explain(&outcome));
    /* jemalloc would run untuned, under a label that says otherwise. */
    const char *rejected = strstr(outcome.errors, "<jemalloc>: ");
    if (rejected && strcasestr(rejected, "conf"))
        return problem_set(error, "jemalloc rejects the tuning of '%s' (%.*s); correct MALLOC_CONF",
                           which->label, (int)strcspn(rejected, "\n"), rejected);
    which->name = arena_format("%s", reply.name);
    which->version = arena_format("%s", reply.version);
    which->file = arena_format("%s", reply.file);
    which->can_align = reply.can_align;
    const memsys_kind *const *kind = memsys_kinds;
    while (*kind && !text_equal((*kind)->name, which->name))
        kind++;
    which->tuned_by = describe_tuning(which, *kind ? *kind : &memsys_kind_generic);
    return true;
}
