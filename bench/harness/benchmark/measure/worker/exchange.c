#include "benchmark/measure/worker/exchange.h"

#define X(name, access, stats) #name,
const char *const mode_names[] = {MODES(X) NULL};
#undef X
const char *const pass_names[] = {"throughput", "latency", "timeline", "live-bytes", NULL};
const char *const fault_names[] = {"", "leak", "crash", "hang", "oom", "corrupt", "guard", NULL};

const channel_layout exchange_layout = {
    "worker",
    4,
    sizeof(exchange),
    {CHANNEL_AT_MOST(exchange, reply.ending, REPLY_NO_RESOURCES),
     CHANNEL_AT_MOST(exchange, reply.guard_held, 1),
     CHANNEL_AT_MOST(exchange, reply.has_own_threads, 1),
     CHANNEL_AT_MOST(exchange, reply.has_kernel_calls, 1),
     CHANNEL_AT_MOST(exchange, reply.profile_written, 1),
     CHANNEL_AT_MOST(exchange, reply.timeline.count, TIMELINE_POINTS),
     CHANNEL_AT_MOST(exchange, reply.timed.slices, WORKLOAD_MAX_SLICES),
     CHANNEL_TEXT(exchange, reply.message), CHANNEL_TEXT(exchange, reply.tags),
     CHANNEL_TEXT(exchange, reply.stacks)}};

work_access mode_access(sample_mode mode)
{
#define X(name, access, stats) access,
    return (const work_access[]){MODES(X)}[mode];
#undef X
}

bool mode_has_stats(sample_mode mode)
{
#define X(name, access, stats) stats,
    return (const bool[]){MODES(X)}[mode];
#undef X
}

bool fault_can_strike(fault which, sample_mode mode)
{
    return which.kind == FAULT_GUARD ? mode_access(mode) == ACCESS_MEMSYS
                                     : which.kind != FAULT_LEAK || mode != MODE_direct;
}
