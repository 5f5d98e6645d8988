/* Scans for lost blocks from outside the process. */
#include "profile/scan/scan.h"
#include "process/process.h"
#include "program/inspect/inspect.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static void *scan(void *job)
{
    return (void *)(uintptr_t)memsys_scan(job);
}

memsys_scan_outcome session_scan(const shim_session *session, uint32_t index, memsys_scan_job job)
{
    const segment_process *slot = session_read_slot(session, index);
    job.guide = slot->guide;
    job.store_size = slot->store_size;
    if (!(job.store = session_map_store(session, slot, PROT_READ | PROT_WRITE)))
        return MEMSYS_SCAN_DONE;
    if (job.store == MAP_FAILED)
        return MEMSYS_SCAN_NO_MEMORY;
    pthread_t scanner;
    void *outcome = (void *)MEMSYS_SCAN_NO_HELPER;
    if (job.serve_stop)
        outcome = scan(&job);
    else if (pthread_create(&scanner, NULL, scan, &job) == 0)
        pthread_join(scanner, &outcome);
    munmap(job.store, job.store_size);
    return (memsys_scan_outcome)(uintptr_t)outcome;
}

void session_write_slot(const shim_session *session, uint32_t index, size_t offset,
                        const void *value, size_t size)
{
    if (pwrite(session->descriptor, value, size, (off_t)(segment_slot_offset(index) + offset)) !=
        (ssize_t)size)
        complain("cannot note the scan of process %d", (int)session_read_slot(session, index)->pid);
}

void session_note_scan(const shim_session *session, uint32_t index, uint32_t outcome)
{
    if (session_read_slot(session, index)->scan != MEMSYS_SCAN_DONE)
        session_write_slot(session, index, offsetof(segment_process, scan), &outcome,
                           sizeof outcome);
}

/* A thread can have only one tracer, so where there is a follower, it makes the scan. */
static uint32_t scan_running(shim_session *session, const shim_process *process)
{
    enum { NAP_NS = 100000000 };
    segment_header *header = session->header;
    int32_t request = (int32_t)process->slot + 1;
    __atomic_store_n(&header->scan_request, request, __ATOMIC_RELEASE);
    segment_ring(header);
    while (session->follower > 0 && session_is_running(session->follower)) {
        if (__atomic_load_n(&header->scan_request, __ATOMIC_ACQUIRE) != request)
            return (uint32_t)header->scan_outcome;
        segment_await(&header->scan_request, request, NAP_NS);
    }
    return session_scan(session, process->slot,
                        (memsys_scan_job){.pid = process->pid, .identity = process->slot + 1});
}

shim_scan shim_scan_running(shim_session *session, bool is_last)
{
    shim_scan made = {0};
    shim_counts *counts = &made.counts;
    if (!session->request.leaks || !shim_read(session, counts, &(problem){0}))
        return (shim_scan){0};
    size_t running = 0;
    for (size_t i = 0; i < counts->process_count; i++) {
        shim_process each = counts->processes[i];
        if (each.ending != SHIM_RUNNING || each.is_out_of_scope)
            continue;
        int64_t began_ns = process_now_ns();
        uint32_t outcome = scan_running(session, &each);
        made.longest_stop_ns = MAX(made.longest_stop_ns, process_now_ns() - began_ns);
        if (is_last)
            session_note_scan(session, each.slot, outcome);
        each.unscanned = outcome == MEMSYS_SCAN_DONE ? NULL : memsys_scan_explain(outcome);
        if (!session_read_slot(session, each.slot)->has_exited && session_is_running(each.pid))
            counts->processes[running++] = each;
    }
    counts->process_count = running;
    counts->is_of_scan = true;
    return made;
}
