/* Plays the calls that `exec --record` took from a program.
 *
 * Lane 0 decodes a segment into steps while the clock is stopped, and then all lanes play theirs.
 * Within a segment, a lane waits for another only when its next call is on a block that the other
 * had last: the block's slot carries a stamp, which each alloc and realloc releases.
 */
#include "workloads/work.h"

#include "trace/catalog.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { TRACE, FILE_NAME };
enum { STAMP_BITS = 64 - TRACE_SIZE_BITS, STAMP_MASK = (1 << STAMP_BITS) - 1, LINK_BITS = 18 };

_Static_assert(TRACE_SEGMENT_CALLS < 1 << LINK_BITS, "a link reaches every step");
_Static_assert(TRACE_SEGMENT_CALLS < 1 << STAMP_BITS, "no stamp comes twice in a segment");
_Static_assert((int)TRACE_MAX_LANES <= (int)WORKLOAD_MAX_THREADS, "every lane gets a thread");

typedef struct step {
    uint64_t size_and_stamp;
    uint32_t slot;
    uint32_t next : LINK_BITS; /* of the same lane; 0 after its last */
    uint32_t kind : 3;
    uint32_t alignment_log2 : 6;
    uint32_t waits : 1;
    uint32_t has_extent : 1; /* the program touched only that much of the block */
} step;

typedef struct held_block {
    void *block;
    uint64_t size_and_stamp;
} held_block;

/* The ledger's slots follow the blocks. */
typedef struct player {
    const checked_trace *trace;
    uint64_t calls_left, slice_steps;
    uint32_t count; /* of the steps in this segment */
    bool is_rewound, has_steps;
    bool has_thread[TRACE_MAX_LANES];
    uint32_t first[TRACE_MAX_LANES];
    uint32_t ops[TRACE_MAX_LANES];
    trace_reader reader;
    step steps[TRACE_SEGMENT_CALLS + 1]; /* from 1 */
    trace_extent extents[TRACE_SEGMENT_CALLS + 1];
    __attribute__((aligned(WORK_CACHE_LINE))) held_block blocks[];
} player;

/* What a lane's threads pass on to each other. */
typedef struct cursor {
    uint32_t at;
    bool is_over;
    uint64_t slice_end; /* its last step, which may lie beyond this segment */
    uint64_t threads_started;
} cursor;

static const char *const bundled[] = {"sqlite3", "perl", "python3", NULL};

static void find_file(const workload_config *config, char path[PATH_MAX])
{
    if (*config->values[FILE_NAME].text)
        snprintf(path, PATH_MAX, "%s", config->values[FILE_NAME].text);
    else
        snprintf(path, PATH_MAX, "%s/traces/%s.trace", config->data_folder,
                 config->values[TRACE].text);
}

static uint64_t allocator_calls(const trace_totals *totals)
{
    return totals->calls - totals->threads;
}

static const char *plan(const workload_config *config, workload_plan *needs)
{
    char path[PATH_MAX];
    find_file(config, path);
    trace_fault fault;
    const checked_trace *trace = catalog_check(path, &fault);
    static char text[PATH_MAX + sizeof fault.text + 100];
    if (!trace || trace->totals.allocs == 0) {
        snprintf(text, sizeof text, "cannot play '%s': %s", path,
                 trace ? "it holds no allocation. Record a program that calls malloc" : fault.text);
        return text;
    }
    const trace_totals *totals = &trace->totals;
    needs->shared_bytes =
        sizeof(player) + totals->slots * (sizeof(held_block) + sizeof(ledger_slot));
    needs->thread_bytes = sizeof(cursor);
    needs->live_bytes = (double)totals->peak_live_bytes;
    /* A program soon comes back to few of its blocks. The share is that of the bundled traces. */
    needs->working_set_bytes = totals->peak_live_bytes / totals->lanes / 6;
    needs->peak_is_known = totals->lanes == 1;
    needs->only_threads = totals->lanes;
    needs->alignment = totals->largest_alignment;
    needs->program_ns = (double)totals->program_ns;
    size_t only_freeing = 0;
    for (size_t lane = 0; lane < totals->lanes; lane++)
        only_freeing += needs->only_frees[lane] = !totals->first_thread_allocates[lane];
    if (*config->values[FILE_NAME].text)
        snprintf(text, sizeof text, "trace=%016" PRIx64, totals->checksum);
    else
        snprintf(text, sizeof text, "trace=%s-%04" PRIx64, config->values[TRACE].text,
                 totals->checksum >> 48);
    if (only_freeing)
        snprintf(strchr(text, '\0'), 40, ":only-freeing=%zu", only_freeing);
    needs->identity = text;
    return NULL;
}

static void prepare(const workload_run *run)
{
    player *play = run->shared;
    char path[PATH_MAX];
    find_file(&run->config, path);
    play->trace = catalog_find(path);
    play->calls_left =
        work_steps((work){.thread = run->threads}, (double)allocator_calls(&play->trace->totals));
    play->slice_steps =
        run->config.slices > 1 ? play->calls_left / run->config.slices + 1 : INT64_MAX;
    play->is_rewound = true;
}

/* To be verified, every byte of a block must be written. */
static bool find_extent(player *play, const trace_call *call, trace_extent *touched)
{
    const checked_trace *trace = play->trace;
    return call->size >= TRACE_LARGE_BYTES && !work_backend.verifying &&
           trace_read_extent(trace->source, &trace->totals,
                             play->reader.book.totals.large_calls - 1, touched);
}

static uint32_t link_step(player *play, const trace_call *call, uint32_t count, uint32_t *last)
{
    /* A lane's first thread is the harness's own. */
    if (call->kind == TRACE_THREAD && !play->has_thread[call->lane]) {
        play->has_thread[call->lane] = true;
        return count;
    }
    count++;
    play->steps[count] =
        (step){.size_and_stamp = call->size << STAMP_BITS | (call->generation & STAMP_MASK),
               .slot = call->slot,
               .kind = call->kind & 7u,
               .alignment_log2 = call->alignment_log2 & 63u,
               .waits = call->changes_hands,
               .has_extent = find_extent(play, call, &play->extents[count])};
    if (last[call->lane])
        play->steps[last[call->lane]].next = count & ((1u << LINK_BITS) - 1);
    else
        play->first[call->lane] = count;
    last[call->lane] = count;
    play->ops[call->lane] += call->kind != TRACE_THREAD;
    play->calls_left -= call->kind != TRACE_THREAD;
    return count;
}

/* Returns false at the end of the trace, or of the calls to play. */
static bool decode_segment(work on, player *play)
{
    const trace_totals *totals = &play->trace->totals;
    trace_reader *reader = &play->reader;
    if (play->is_rewound) {
        trace_reader_open(reader, play->trace->source,
                          (ledger_slot *)(play->blocks + totals->slots), totals->slots);
        memset(play->has_thread, 0, sizeof play->has_thread);
        play->is_rewound = false;
    }
    memset(play->first, 0, sizeof play->first);
    memset(play->ops, 0, sizeof play->ops);
    bool has_segment = play->calls_left && trace_read_segment(reader);
    uint32_t last[TRACE_MAX_LANES] = {0};
    uint32_t count = 0;
    trace_call call;
    while (has_segment && play->calls_left && trace_read_call(reader, &call))
        count = link_step(play, &call, count, last);
    play->count = count;

    const trace_totals *read = &reader->book.totals;
    if (*reader->fault.text || read->lanes > totals->lanes ||
        (read->file_bytes && read->checksum != totals->checksum)) {
        work_report_damage(on, "the trace file changed while it was being played");
        play->calls_left = 0;
        return false;
    }
    return has_segment;
}

/* What the program had not freed when the trace ends. */
WORK_INLINE void free_leftovers(work on, player *play)
{
    for (held_block *held = play->blocks; held < play->blocks + play->trace->totals.slots; held++) {
        if (held->block)
            work_free(on, held->block, held->size_and_stamp >> STAMP_BITS);
        *held = (held_block){0};
    }
}

/* Starts the clock on the next segment, unless the pass is over. */
WORK_INLINE void start_segment(work on, player *play, cursor *own)
{
    if (on.thread->index == 0) {
        while (!(play->has_steps = decode_segment(on, play))) {
            free_leftovers(on, play);
            play->is_rewound = true;
            if (!play->calls_left)
                break;
        }
    }
    work_meet(on);
    own->is_over = !play->has_steps;
    if (own->is_over)
        return;
    own->at = play->first[on.thread->index];
    on.thread->ops += play->ops[on.thread->index];
    work_start(on);
}

WORK_INLINE void *allocate(work on, step next, size_t *size)
{
    /* memsys counts a size of 0 as such, and asks the backend for one byte, as `direct` must. */
    if (MEMSYS_UNLIKELY(*size == 0) && !work_uses_memsys(on))
        *size = 1;
    if (MEMSYS_LIKELY(next.kind == TRACE_ALLOC && *size && !next.has_extent))
        return work_alloc(on, *size);
    size_t alignment = next.alignment_log2 < 3 ? 8 : (size_t)1 << next.alignment_log2;
    return work_alloc_as(
        on, (work_request){.size = *size,
                           .alignment = next.kind == TRACE_ALLOC_ALIGNED ? alignment : 0,
                           .zeroed = next.kind == TRACE_ALLOC_ZEROED && *size,
                           .own_bytes = next.has_extent ? *size : *size == 0});
}

WORK_INLINE void touch_extent(work on, void *block, size_t size, trace_extent touched)
{
    size_t from = (size_t)touched.before * TRACE_PAGE_BYTES;
    size_t to = (size_t)touched.after * TRACE_PAGE_BYTES;
    to = to < size ? to : size;
    if (block && from < to)
        work_touch(on, block, from, to);
}

WORK_INLINE void play_step(work on, held_block *held, step next, const trace_extent *touched)
{
    size_t size = next.size_and_stamp >> STAMP_BITS;
    uint64_t stamp = next.size_and_stamp & STAMP_MASK;
    if (MEMSYS_UNLIKELY(next.waits)) {
        uint64_t awaited = (stamp - (next.kind == TRACE_REALLOC)) & STAMP_MASK;
        unsigned turns = 0;
        while ((__atomic_load_n(&held->size_and_stamp, __ATOMIC_ACQUIRE) & STAMP_MASK) != awaited)
            work_wait(on, &turns);
    }
    if (next.kind >= TRACE_FREE) {
        work_free(on, held->block, held->size_and_stamp >> STAMP_BITS);
        held->block = NULL;
        return;
    }
    if (next.kind != TRACE_REALLOC) {
        held->block = allocate(on, next, &size);
    } else if (held->block) {
        size_t old_size = held->size_and_stamp >> STAMP_BITS;
        void *resized = work_realloc_as(on, held->block, old_size, size, next.has_extent);
        held->block = resized ? resized : held->block;
        size = resized ? size : old_size;
    }
    if (MEMSYS_UNLIKELY(next.has_extent))
        touch_extent(on, held->block, size, *touched);
    __atomic_store_n(&held->size_and_stamp, size << STAMP_BITS | stamp, __ATOMIC_RELEASE);
}

/* Until the recorded thread ends, or the pass does. */
WORK_INLINE void play_thread(work on)
{
    player *play = on.thread->run->shared;
    cursor *own = on.thread->own;
    own->threads_started++;
    while (!own->is_over) {
        /* A call waits only for earlier ones, so all lanes can pause at the same step. */
        uint32_t last = own->slice_end < play->count ? (uint32_t)own->slice_end : play->count;
        uint32_t at = own->at;
        while (at - 1 < last) {
            step next = play->steps[at];
            const trace_extent *touched = &play->extents[at];
            at = next.next;
            if (MEMSYS_UNLIKELY(next.kind == TRACE_THREAD)) {
                own->at = at;
                return;
            }
            play_step(on, &play->blocks[next.slot], next, touched);
        }
        if (last < play->count) {
            own->at = at;
            own->slice_end += play->slice_steps;
            work_pause(on);
        } else {
            own->slice_end -= last;
            work_stop(on);
            start_segment(on, play, own);
        }
    }
}
WORK_INSTANTIATE(play_thread)

WORK_INLINE void replay(work on)
{
    static void (*const instances[ACCESS_COUNT])(workload_thread *) = WORK_INSTANCES(play_thread);
    cursor *own = on.thread->own;
    player *play = on.thread->run->shared;
    own->slice_end = play->slice_steps;
    start_segment(on, play, own);
    instances[on.access](on.thread);
    while (!own->is_over) {
        uint64_t started = own->threads_started;
        work_in_new_thread(on, instances[on.access]);
        if (own->threads_started == started) /* other lanes may be waiting for its blocks */
            instances[on.access](on.thread);
    }
}
WORK_INSTANTIATE(replay)

const workload replay_workload = {
    .name = "replay",
    .version = 1,
    .summary = "The recorded calls of a real program, on its own threads",
    .parameters = {[TRACE] = {"trace", PARAMETER_CHOICE, "sqlite3",
                              .help = "A trace that comes with memsys", .choices = bundled},
                   [FILE_NAME] = {"file", PARAMETER_TEXT, "",
                                  .help = "A trace from exec --record, to play instead"}},
    .suite = (const char *const[]){"trace=sqlite3", "trace=perl", "trace=python3", NULL},
    .shortest_slice_ms = 1,
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(replay),
};
