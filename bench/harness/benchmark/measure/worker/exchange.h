/* What the harness and a worker share. Its words are the allocator, the workload, and for
 * a profile the paths for pprof and folded stacks. */
#pragma once

#include "benchmark/measure/worker/team.h"
#include "process/channel.h"

/* name, access, whether stats are on. The order is that of the reports. */
// clang-format off
#define MODES(X) \
    X(direct, ACCESS_DIRECT, false) \
    X(off, ACCESS_MEMSYS, false) \
    X(on, ACCESS_MEMSYS, true) \
    X(atomic, ACCESS_ATOMIC, false) \
    X(profile, ACCESS_MEMSYS, true) \
    X(track, ACCESS_MEMSYS, true) \
    X(debug, ACCESS_MEMSYS, true)
// clang-format on

typedef enum sample_mode {
#define X(name, access, stats) MODE_##name,
    MODES(X)
#undef X
        MODE_COUNT
} sample_mode;

/* The last follows live bytes for the harness's own use, and gives no row. */
typedef enum sample_pass {
    PASS_THROUGHPUT,
    PASS_LATENCY,
    PASS_TIMELINE,
    PASS_LIVE_BYTES
} sample_pass;

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_LEAK,
    FAULT_CRASH,
    FAULT_HANG,
    FAULT_OOM,
    FAULT_CORRUPT,
    FAULT_GUARD
} fault_kind;

typedef struct fault {
    fault_kind kind;
    int64_t blocks; /* of a leak */
} fault;

extern const char *const mode_names[];
extern const char *const pass_names[];
extern const char *const fault_names[];
work_access mode_access(sample_mode mode);
bool mode_has_stats(sample_mode mode);
/* Whether the mode has the check that the fault is meant for. */
bool fault_can_strike(fault which, sample_mode mode);

enum { TIMELINE_POINTS = 256, LATENCY_FIGURES = 4 };

typedef struct sample_request {
    sample_mode mode;
    sample_pass pass;
    size_t threads;
    placement placement;
    double scale;
    double added_scale; /* lengthens the timed part, and not the warm-up */
    uint64_t seed;
    uint64_t layout; /* as in workload_config */
    bool verify;
    fault fault;
    uint64_t sample_bytes;
    uint64_t slices;  /* 0 if it takes no turns */
    bool wants_leaks; /* in `track`; like a profile, they come back in `stacks` */
    bool is_counted;  /* it runs under callgrind */
    bool wants_kernel_calls;
    bool rests; /* its workload does */
} sample_request;

typedef struct timeline_point {
    int64_t microseconds, rss_bytes, live_bytes;
} timeline_point;

typedef struct timeline {
    size_t count;
    timeline_point points[TIMELINE_POINTS];
} timeline;

/* RSS is above the idle level. Both times start at the first free before the rest. A figure that
 * was not measured is -1, and so is return_ns if half of what was freed did not go back. */
typedef struct rest_figures {
    int64_t steady_rss, steady_live, rested_rss, return_ns, watched_ns;
} rest_figures;

/* A figure that was not measured is -1. */
typedef struct sample_reply {
    enum { REPLY_NONE, REPLY_DONE, REPLY_NO_ALLOCATOR, REPLY_NO_RESOURCES } ending;
    char message[2048]; /* why it did not get done, or else the damage that it found */

    int workload_version; /* the worker may be of another build */
    team_result timed;
    bool has_own_threads; /* the allocator has started some */
    bool has_kernel_calls;
    int64_t live_blocks;
    bool guard_held;
    memsys_stats stats; /* in `atomic`, only allocs and frees */
    char tags[1024];
    int64_t idle_rss, peak_rss, freed_rss, released_rss, huge_page_bytes;
    int64_t peak_live_bytes;
    int64_t alloc_ns[LATENCY_FIGURES], free_ns[LATENCY_FIGURES],
        clock_ns; /* p50, p99, p99.9, max */
    timeline timeline;
    rest_figures rest; /* if the request rests, and is a timing */
    char stacks[16384];
    bool profile_written;
} sample_reply;

typedef struct exchange {
    sample_request request;
    sample_reply reply;
} exchange;

extern const channel_layout exchange_layout;
