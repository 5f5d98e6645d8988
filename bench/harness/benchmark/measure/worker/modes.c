#include "benchmark/measure/worker/modes.h"

#include "backends/backend.h"
#include "benchmark/rows/row.h"
#include "memsys/core/thread.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_STACKS = 10 };

static memsys_profile *samples;

static void report_misuse(memsys_misuse misuse, const void *block, const char *message,
                          void *thread)
{
    (void)misuse;
    (void)block;
    work_report_damage((work){thread, ACCESS_MEMSYS}, "%s", message);
}

static memsys_status start_extras(const sample_request *request, workload_thread *thread)
{
    switch (request->mode) {
    case MODE_profile:
        return memsys_profile_start_bytes(request->sample_bytes);
    case MODE_track:
        return memsys_track_start();
    case MODE_debug:
        memsys_set_misuse_handler(report_misuse, thread);
        return memsys_debug_enable();
    default:
        return MEMSYS_OK;
    }
}

bool mode_enter(const sample_request *request, const memsys_backend *backend,
                workload_thread *thread, problem *error)
{
    team_use_backend(backend);
    work_backend.inspected = mode_access(request->mode);
    work_backend.verifying = request->verify;
    if (mode_access(request->mode) != ACCESS_MEMSYS)
        return true;
    /* Workloads ask for no size that needs checking, and a library that memsys does not know must
     * not run a few instructions behind those that it does. */
    ((memsys_backend *)backend)->takes_any_size = true;
    mode_has_stats(request->mode) ? memsys_stats_enable() : memsys_stats_disable();
    return (memsys_set_backend(backend) == MEMSYS_OK &&
            start_extras(request, thread) == MEMSYS_OK) ||
           problem_set(error, "%s", memsys_last_error());
}

void mode_restart_counts(const sample_request *request)
{
    if (mode_has_stats(request->mode))
        memsys_stats_reset();
    if (request->mode == MODE_profile)
        memsys_profile_clear();
    work_atomic_counters.allocs -= work_atomic_counters.frees;
    work_atomic_counters.frees = 0;
}

void mode_note_live_blocks(void)
{
    memsys_profile_free(samples);
    if (memsys_profile_fetch(&samples) != MEMSYS_OK)
        samples = NULL;
}

static void read_tags(sample_reply *reply)
{
    size_t used = 0;
    for (memsys_tag tag = 1; tag <= memsys_tag_count(); tag++) {
        memsys_tag_stats stats;
        size_t room = sizeof reply->tags - used;
        if (memsys_tag_read(tag, &stats) != MEMSYS_OK || stats.allocs == 0)
            continue;
        size_t length =
            (size_t)snprintf(reply->tags + used, room, "%s%s=%" PRIu64 "/%" PRIu64, used ? " " : "",
                             memsys_tag_name(tag), stats.allocs, stats.bytes_allocated);
        used += length < room ? length : 0;
        reply->tags[used] = '\0';
    }
}

/* It closes the stream, which may be NULL. */
static bool write_profile(memsys_profile *profile, memsys_report_format format, FILE *stream)
{
    size_t most = format == MEMSYS_FORMAT_LEAKS || format == MEMSYS_FORMAT_TOP ? MOST_STACKS : 0;
    bool written =
        stream && profile && memsys_profile_write(profile, format, most, stream) == MEMSYS_OK;
    return stream && fclose(stream) == 0 && written;
}

static FILE *open_stacks(sample_reply *reply)
{
    return fmemopen(reply->stacks, sizeof reply->stacks - 1, "w");
}

/* The balance counts every allocation, with stats off too. */
static bool has_counted_a_block(void)
{
    for (const memsys_thread *thread = memsys_threads(); thread; thread = thread->next)
        if (__atomic_load_n(&thread->hot.taken, __ATOMIC_RELAXED))
            return true;
    return false;
}

void mode_leave(const sample_request *request, const char *const *profile_paths,
                sample_reply *reply)
{
    if (request->mode == MODE_atomic) {
        reply->stats.allocs = work_atomic_counters.allocs;
        reply->stats.frees = work_atomic_counters.frees;
        reply->live_blocks = reply->stats.allocs || reply->stats.frees
                                 ? (int64_t)(reply->stats.allocs - reply->stats.frees)
                                 : NOT_MEASURED;
    }
    if (mode_access(request->mode) != ACCESS_MEMSYS)
        return;
    if (request->mode == MODE_debug)
        memsys_debug_flush();
    int64_t live = memsys_live_blocks();
    reply->live_blocks = live || has_counted_a_block() ? live : NOT_MEASURED;
    if (memsys_stats_read(&reply->stats) == MEMSYS_OK)
        read_tags(reply);

    if (request->mode == MODE_track) {
        memsys_profile *leaks;
        if (request->wants_leaks && reply->live_blocks > 0 &&
            memsys_track_fetch(0, &leaks) == MEMSYS_OK)
            write_profile(leaks, MEMSYS_FORMAT_LEAKS, open_stacks(reply));
        memsys_track_stop();
    }
    if (request->mode == MODE_profile)
        memsys_profile_stop();
    if (profile_paths)
        reply->profile_written =
            write_profile(samples, MEMSYS_FORMAT_PPROF, fopen(profile_paths[0], "we")) &&
            write_profile(samples, MEMSYS_FORMAT_FOLDED, fopen(profile_paths[1], "we")) &&
            write_profile(samples, MEMSYS_FORMAT_TOP, open_stacks(reply));
}
