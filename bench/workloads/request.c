/* A server's threads answer requests, each measured by a scope. A request has a tagged input
 * buffer, a number of small objects and a response that grows, and frees all at its end.
 *
 * With stats on, every scope must match what its request did, and all scopes together must match
 * the process's totals. The plain equivalent makes the same allocations and measures nothing.
 */
#include "workloads/sizes.h"
#include "workloads/work.h"

#include <inttypes.h>

enum { SIZES, OBJECTS };
enum { TOTAL_OBJECTS = 250000, LARGEST_INPUT = 2048, FIRST_RESPONSE = 256, MOST_DOUBLINGS = 6 };

typedef struct call_counts {
    uint64_t objects, allocs, reallocs, bytes;
} call_counts;

typedef struct server_state {
    call_counts measured;
    uint64_t unmeasured; /* requests whose scope had no figures */
    memsys_tag input_tag;
    work_slot objects[];
} server_state;

WORK_INLINE void *input_create(work on, memsys_tag tag, size_t size)
{
    if (!work_uses_memsys(on))
        return work_alloc(on, size);
    uint64_t clock = on.access == ACCESS_INSPECTED ? inspected_clock() : 0;
    void *input = memsys_tagged_alloc(tag, size);
    if (MEMSYS_UNLIKELY(!input)) {
        on.thread->failed++;
        return NULL;
    }
    if (on.access == ACCESS_INSPECTED)
        inspected_born(on.thread, clock, input, (work_request){.size = size});
    work_touch(on, input, 0, size);
    return input;
}

WORK_INLINE void input_free(work on, memsys_tag tag, void *input, size_t size)
{
    if (!work_uses_memsys(on)) {
        work_free(on, input, size);
    } else if (on.access == ACCESS_INSPECTED && input) {
        inspected_check(on.thread, input, size, 0);
        uint64_t clock = inspected_clock();
        memsys_tagged_free(tag, input, size);
        inspected_died(on.thread, clock, size);
    } else {
        memsys_tagged_free(tag, input, size);
    }
}

WORK_INLINE void note_block(call_counts *done, const void *block, size_t size)
{
    done->allocs += block != NULL;
    done->bytes += block ? size : 0;
}

/* Returns what the request did, by its own count. */
WORK_INLINE call_counts answer(work on, server_state *own, uint64_t *state)
{
    const size_table *sizes = on.thread->run->shared;
    call_counts done = {
        .objects = 1 + work_below(work_random(state), 2 * (size_t)work_number(on, OBJECTS) - 1)};
    size_t input_size = 1 + work_below(work_random(state), LARGEST_INPUT);
    void *input = input_create(on, own->input_tag, input_size);
    note_block(&done, input, input_size);

    for (work_slot *slot = own->objects; slot < own->objects + done.objects; slot++) {
        work_fill(on, slot, size_draw(sizes, work_random(state)));
        note_block(&done, slot->block, slot->size);
    }
    if (work_uses_memsys(on))
        memsys_note_objects(done.objects);

    work_slot response;
    work_fill(on, &response, FIRST_RESPONSE);
    for (size_t left = work_below(work_random(state), MOST_DOUBLINGS + 1); left && response.block;
         left--) {
        void *grown = work_realloc(on, response.block, response.size, 2 * response.size);
        if (!grown)
            break;
        response = (work_slot){grown, 2 * response.size};
        done.reallocs++;
    }
    note_block(&done, response.block, response.size);

    work_free(on, response.block, response.size);
    work_free_slots(on, own->objects, done.objects);
    input_free(on, own->input_tag, input, input_size);
    return done;
}

static void add(call_counts *sum, call_counts more)
{
    sum->objects += more.objects;
    sum->allocs += more.allocs;
    sum->reallocs += more.reallocs;
    sum->bytes += more.bytes;
}

#define COUNTS_FORMAT                                                                              \
    "%" PRIu64 " objects, %" PRIu64 " allocs, %" PRIu64 " reallocs, %" PRIu64 " bytes"
#define COUNTS_FIELDS(of) (of).objects, (of).allocs, (of).reallocs, (of).bytes

WORK_INLINE void require_equal(work on, const char *what, call_counts found, const char *other,
                               call_counts expected)
{
    if (MEMSYS_UNLIKELY(found.objects != expected.objects || found.allocs != expected.allocs ||
                        found.reallocs != expected.reallocs || found.bytes != expected.bytes))
        work_report_damage(on, "%s " COUNTS_FORMAT ", but %s " COUNTS_FORMAT, what,
                           COUNTS_FIELDS(found), other, COUNTS_FIELDS(expected));
}

WORK_INLINE call_counts answer_in_scope(work on, server_state *own, uint64_t *state)
{
    memsys_scope scope;
    memsys_scope_begin(&scope);
    call_counts done = answer(on, own, state);
    if (memsys_scope_end(&scope) != MEMSYS_OK) {
        own->unmeasured++;
        return done;
    }
    call_counts measured = {scope.objects, scope.allocs, scope.reallocs, scope.bytes};
    require_equal(on, "a scope counted", measured, "its request made", done);
    add(&own->measured, measured);
    return done;
}

static void check_totals(work on, const memsys_stats *before)
{
    memsys_stats after;
    if (memsys_stats_read(&after) != MEMSYS_OK)
        return;
    call_counts sum = {0};
    for (size_t i = 0; i < on.thread->run->config.threads; i++) {
        const server_state *own = on.thread->run->threads[i].own;
        if (own->unmeasured)
            return;
        add(&sum, own->measured);
    }
    require_equal(on, "the scopes add up to", sum, "the process counted",
                  (call_counts){after.objects - before->objects, after.allocs - before->allocs,
                                after.reallocs - before->reallocs,
                                after.bytes_allocated - before->bytes_allocated});
}

WORK_INLINE void request(work on)
{
    server_state *own = on.thread->own;
    *own = (server_state){0};
    if (work_uses_memsys(on) && memsys_tag_register("input", 0, &own->input_tag) != MEMSYS_OK)
        work_report_damage(on, "%s", memsys_last_error());
    memsys_stats before;
    bool checks_totals =
        work_uses_memsys(on) && on.thread->index == 0 && memsys_stats_read(&before) == MEMSYS_OK;
    uint64_t requests = work_steps(on, (double)TOTAL_OBJECTS / (double)work_number(on, OBJECTS));
    uint64_t state = on.thread->random;
    uint64_t ops = 0;

    WORK_SLICES(on, slice, requests) {
        for (uint64_t i = slice.from; i < slice.to; i++) {
            call_counts done =
                work_uses_memsys(on) ? answer_in_scope(on, own, &state) : answer(on, own, &state);
            ops += 2 * done.allocs + done.reallocs;
        }
    }

    on.thread->ops += ops;
    if (checks_totals)
        check_totals(on, &before);
}

WORK_INSTANTIATE(request)

static const char *plan(const workload_config *config, workload_plan *needs)
{
    size_t most_objects = 2 * (size_t)config->values[OBJECTS].number;
    needs->shared_bytes = sizeof(size_table);
    needs->thread_bytes = sizeof(server_state) + most_objects * sizeof(work_slot);
    needs->live_bytes =
        (double)config->threads *
        ((double)most_objects * size_mean(&config->values[SIZES].sizes, SHAPE_LOG_UNIFORM) +
         LARGEST_INPUT + (FIRST_RESPONSE << MOST_DOUBLINGS));
    needs->peak_is_known = true;
    return NULL;
}

static void prepare(const workload_run *run)
{
    size_table_fill(run->shared, &run->config.values[SIZES].sizes, SHAPE_LOG_UNIFORM);
}

const workload request_workload = {
    .name = "request",
    .version = 2,
    .summary = "Concurrent requests, each measured by a scope",
    .parameters =
        {
            [SIZES] = {"sizes", PARAMETER_SIZES, "16-512", 1, MIB, "Bytes in an object", NULL},
            [OBJECTS] = {"objects", PARAMETER_COUNT, "32", 1, 1000000,
                         "Objects in a request, on average", NULL},
        },
    .plan = plan,
    .prepare = prepare,
    .body = WORK_INSTANCES(request),
};
