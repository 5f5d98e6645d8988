#include "worker/modes.h"

bool mode_enter(const sample_request *request, const memsys_backend *backend, problem *error)
{
    team_use_backend(backend);
    work_backend.inspected = mode_access(request->mode);
    work_backend.verifying = request->verify;
    if (mode_access(request->mode) != ACCESS_MEMSYS)
        return true;
    mode_has_stats(request->mode) ? memsys_stats_enable() : memsys_stats_disable();
    memsys_status status = memsys_set_backend(backend);
    return status == MEMSYS_OK || problem_set(error, "%s", memsys_last_error());
}

void mode_restart_counts(const sample_request *request)
{
    if (mode_has_stats(request->mode))
        memsys_stats_reset();
    work_atomic_counters.allocs -= work_atomic_counters.frees;
    work_atomic_counters.frees = 0;
}

void mode_read_counts(const sample_request *request, sample_reply *reply)
{
    if (request->mode == MODE_atomic) {
        reply->stats.allocs = work_atomic_counters.allocs;
        reply->stats.frees = work_atomic_counters.frees;
        reply->live_blocks = (int64_t)(reply->stats.allocs - reply->stats.frees);
    } else if (request->mode != MODE_direct) {
        reply->live_blocks = memsys_live_blocks();
        memsys_stats_read(&reply->stats);
    }
}
