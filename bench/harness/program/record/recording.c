#include "program/record/recording.h"

#include "base/output.h"
#include "base/quantity.h"
#include "process/capture.h"
#include "program/record/merge.h"

/* Busy writers wake the reader. This is for the order of calls that come slowly. */
enum { IDLE_NS = 1 * MILLISECOND };

struct recording {
    output *file; /* may be NULL */
    FILE *stream;
    pthread_t thread;
    bool ending;
    merge rings;
};

static void *drain(void *argument)
{
    recording *session = argument;
    uint32_t *sleeps = &session->rings.region->reader_sleeps;
    while (!__atomic_load_n(&session->ending, __ATOMIC_ACQUIRE)) {
        if (merge_pass(&session->rings))
            continue;
        __atomic_store_n(sleeps, 1, __ATOMIC_SEQ_CST);
        if (!merge_pass(&session->rings))
            record_sleep(sleeps, IDLE_NS);
        __atomic_store_n(sleeps, 0, __ATOMIC_RELAXED);
    }
    merge_finish(&session->rings);
    return NULL;
}

static void prepare_region(record_region *region)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    int failure = pthread_mutex_init(&region->reader, &robust);
    for (size_t i = 0; i < RECORD_RINGS && !failure; i++)
        failure = pthread_mutex_init(&region->rings[i].owner, &robust);
    pthread_mutexattr_destroy(&robust);
    if (failure)
        give_up("cannot record: this system has no robust mutexes (%s)", strerror(failure));
    pthread_mutex_lock(&region->reader);
}

static ssize_t drop(void *cookie, const char *bytes, size_t count)
{
    (void)cookie;
    (void)bytes;
    return (ssize_t)count;
}

recording *recording_start(void *region, const char *path)
{
    recording *session = arena_alloc(1, sizeof *session);
    session->file = output_open(path);
    session->rings.region = region;
    session->stream = path ? session->file->stream
                           : fopencookie(NULL, "w", (cookie_io_functions_t){.write = drop});
    session->rings.writer = session->stream ? trace_writer_open(session->stream) : NULL;
    require_memory(session->rings.writer);
    /* A forked child that calls exit must not write the header a second time. */
    fflush(session->stream);
    prepare_region(region);

    int failure = capture_start_reader(&session->thread, drain, session);
    if (failure)
        give_up("cannot start the recorder's thread: %s; raise the limit (ulimit -u)",
                strerror(failure));
    return session;
}

int64_t recording_charged_ns(const recording *session)
{
    int64_t charged = __atomic_load_n(&session->rings.region->charged_ns, __ATOMIC_RELAXED);
    return charged > 0 ? charged : 0;
}

static const char *program_fault(const record_region *region)
{
    switch (__atomic_load_n(&region->fault, __ATOMIC_RELAXED)) {
    case RECORD_NO_FAULT:
        return NULL;
    case RECORD_TOO_MANY_THREADS:
        return arena_format("more than %d threads were alive at once; run the program with fewer",
                            RECORD_RINGS);
    case RECORD_SANDBOXED:
        return "the program entered a seccomp sandbox, where it cannot wait for the recorder; run "
               "it with the sandbox off";
    case RECORD_REENTERED:
        return "a signal handler allocated in the middle of another call; try again";
    default:
        return "the program had no memory left for the recorder, or Linux is older than 4.14";
    }
}

/* Returns NULL, or why the trace is not whole. */
static const char *stop(recording *session, recording_usage usage, trace_totals *totals)
{
    record_region *region = session->rings.region;
    __atomic_store_n(&session->ending, true, __ATOMIC_RELEASE);
    record_wake(&region->reader_sleeps);
    pthread_join(session->thread, NULL);
    pthread_mutex_unlock(&region->reader);
    merge_close(&session->rings, usage.peak_rss_bytes);
    trace_write_time(session->rings.writer, usage.cpu_ns);
    const char *writer_fault = trace_writer_close(session->rings.writer, totals);
    const char *fault = session->rings.fault ? session->rings.fault : program_fault(region);
    return fault ? fault : writer_fault;
}

bool recording_finish(recording *session, recording_usage usage, trace_totals *totals)
{
    const char *fault = stop(session, usage, totals);
    if (!fault)
        return true;
    complain("cannot record to '%s': %s. Any earlier file is unchanged", session->file->path,
             fault);
    output_abandon(session->file);
    return false;
}

void recording_abandon(recording *session)
{
    trace_totals unused;
    stop(session, (recording_usage){0}, &unused);
    if (!session->file)
        fclose(session->stream);
}
