/* Scans for lost blocks from outside the process. */
#include "profile/scan/scan.h"
#include "program/inspect/inspect.h"

#include <sys/mman.h>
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
    if (pthread_create(&scanner, NULL, scan, &job) == 0)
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

void shim_scan_running(shim_session *session)
{
    shim_counts counts;
    if (!session->request.leaks || !shim_read(session, &counts, &(problem){0}))
        return;
    for (const shim_process *each = counts.processes;
         each < counts.processes + counts.process_count; each++)
        if (each->ending == SHIM_RUNNING)
            session_note_scan(
                session, each->slot,
                session_scan(session, each->slot, (memsys_scan_job){.pid = each->pid}));
}
