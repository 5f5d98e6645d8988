/* Scans for lost blocks from outside, in processes that go on running. */
#include "profile/scan/scan.h"
#include "subjects/shim/session.h"

#include <sys/mman.h>
#include <unistd.h>

static void *scan(void *job)
{
    return (void *)(uintptr_t)memsys_scan(job);
}

static memsys_scan_outcome scan_process(const shim_session *session, const shim_process *process)
{
    const segment_process *slot = session_read_slot(session, process->slot);
    memsys_scan_job job = {
        .pid = process->pid, .guide = slot->guide, .store_size = slot->store_size};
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

void shim_scan_running(shim_session *session)
{
    shim_counts counts;
    if (!session->request.leaks || !shim_read(session, &counts, &(problem){0}))
        return;
    for (size_t i = 0; i < counts.process_count; i++) {
        const shim_process *process = &counts.processes[i];
        if (process->ending != SHIM_RUNNING)
            continue;
        uint32_t outcome = scan_process(session, process);
        off_t place = (off_t)(segment_slot_offset(process->slot) + offsetof(segment_process, scan));
        if (session_read_slot(session, process->slot)->scan != MEMSYS_SCAN_DONE &&
            pwrite(session->descriptor, &outcome, sizeof outcome, place) != sizeof outcome)
            complain("cannot note the scan of process %d", (int)process->pid);
    }
}
