#include "benchmark/measure/round.h"

#include "benchmark/analysis/warnings.h"
#include "process/process.h"

#include <assert.h>

enum { MOST_CONTENDERS = (ALLOCATORS_MOST + 1) * MODE_COUNT };

void schedule_set_commit(schedule *planned, const char *commit)
{
    if (!commit)
        return;
    if (!*commit || !text_equal(commit, text_printable(commit)))
        give_up("--commit is empty or not printable; give a hash or a name, or leave it out");
    row named = row_empty();
    row_set_commit(&named, commit);
    for (size_t i = 0; i < planned->count; i++) {
        planned->groups[i].common.commit = named.commit;
        planned->groups[i].common.date = named.date;
    }
}

row schedule_row(const sample_order *order)
{
    const allocator *which = order->who.allocator;
    row result = order->group->common;
    result.allocator = which->label;
    result.allocator_name = which->name;
    result.allocator_version = which->version;
    result.allocator_file = which->file;
    result.allocator_digest = which->digest ? which->digest : "";
    result.allocator_env = which->tuned_by ? text_escaped(which->tuned_by) : "";
    result.mode = mode_names[order->who.mode];
    result.round = order->round;
    if (which->tuning_is_in_doubt)
        warnings_add(&result, WARNING_TUNING);
    return result;
}

void round_shuffle(size_t *order, size_t count, uint64_t *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = work_below(work_random(random), i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

/* An allocator's modes stay next to each other, as they are what is compared most closely. */
static void shuffle_contenders(const schedule_group *group, size_t *order, uint64_t *random)
{
    size_t starts[ALLOCATORS_MOST + 2] = {0};
    size_t blocks = 0;
    assert(group->count <= MOST_CONTENDERS);
    for (size_t i = 0; i < group->count; i++) {
        if (i > 0 && group->contenders[i].allocator == group->contenders[i - 1].allocator)
            continue;
        assert(blocks <= ALLOCATORS_MOST);
        starts[blocks++] = i;
    }
    starts[blocks] = group->count;

    size_t block_order[ALLOCATORS_MOST + 1] = {0};
    round_shuffle(block_order, blocks, random);
    for (size_t b = 0; b < blocks; b++) {
        size_t start = starts[block_order[b]];
        size_t length = starts[block_order[b] + 1] - start;
        round_shuffle(order, length, random);
        for (size_t i = 0; i < length; i++)
            *order++ += start;
    }
}

/* A retake is chosen by lost CPU time and never by speed, and a finding is never retaken away. */
static bool take_undisturbed(const schedule *planned, const sample_order *order, row *best)
{
    *best = schedule_row(order);
    if (!planned->executor->take(order, best))
        return false;
    int64_t retakes = 0;
    for (; retakes < planned->retakes && !row_is_finding(best) && warnings_lost_cpu(best);
         retakes++) {
        row again = schedule_row(order);
        if (!planned->executor->take(order, &again))
            break;
        if (row_is_finding(&again) || again.lost_cpu_ns < best->lost_cpu_ns)
            *best = again;
    }
    if (best->retakes != NOT_MEASURED)
        best->retakes = retakes;
    return true;
}

static void take_whole(const schedule *planned, sample_order order, uint64_t *random,
                       row_list *rows)
{
    size_t places[MOST_CONTENDERS] = {0};
    shuffle_contenders(order.group, places, random);
    for (size_t i = 0; i < order.group->count && !process_interrupted(); i++) {
        order.who = order.group->contenders[places[i]];
        row result;
        if (take_undisturbed(planned, &order, &result))
            ARENA_APPEND(rows->items, rows->count, result);
    }
}

/* They start side by side. Once all have ended their first turn, only one runs at any time. */
static void take_batch(const executor *how, sample_order order, const size_t *places, size_t count,
                       row_list *rows)
{
    void *samples[MOST_CONTENDERS];
    for (size_t i = 0; i < count; i++) {
        order.who = order.group->contenders[places[i]];
        samples[i] = how->begin(&order);
    }
    for (size_t left = count; left > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (!samples[i] || how->turn(samples[i]))
                continue;
            order.who = order.group->contenders[places[i]];
            row result = schedule_row(&order);
            if (how->end(samples[i], &result))
                ARENA_APPEND(rows->items, rows->count, result);
            samples[i] = NULL;
            left--;
        }
    }
}

static void take_by_turns(const executor *how, sample_order order, uint64_t *random, row_list *rows)
{
    const schedule_group *group = order.group;
    size_t places[MOST_CONTENDERS] = {0};
    shuffle_contenders(group, places, random);
    for (size_t first = 0, count; first < group->count && !process_interrupted(); first += count) {
        count = group->count - first < group->together ? group->count - first : group->together;
        /* If not all fit, the batch ends between two allocators where it can. */
        size_t whole = count;
        while (first + whole < group->count && whole > 0 &&
               group->contenders[places[first + whole - 1]].allocator ==
                   group->contenders[places[first + whole]].allocator)
            whole--;
        count = whole ? whole : count;
        assert(count > 0 && count <= group->together);
        take_batch(how, order, places + first, count, rows);
    }
}

typedef struct attempt {
    bool has_finding, works_in_background, is_disturbed;
    int64_t lost_ns;
} attempt;

static attempt assess(row_list rows, size_t first)
{
    attempt found = {0};
    for (size_t i = first; i < rows.count; i++) {
        found.has_finding |= row_is_finding(&rows.items[i]);
        found.works_in_background |= warnings_works_in_background(&rows.items[i]);
        found.is_disturbed |= warnings_lost_cpu(&rows.items[i]);
        found.lost_ns += rows.items[i].lost_cpu_ns > 0 ? rows.items[i].lost_cpu_ns : 0;
    }
    return found;
}

/* Samples that took turns are retaken together, by the rules for one. Returns false, with no rows,
 * if they cannot take turns: a thread of the allocator's own does not wait for its turn, so it
 * would work for free and slow the others. */
static bool take_undisturbed_by_turns(const schedule *planned, sample_order order, uint64_t *random,
                                      row_list *rows)
{
    size_t first = rows->count;
    size_t count = order.group->count;
    take_by_turns(planned->executor, order, random, rows);
    attempt best = assess(*rows, first);
    int64_t retakes = 0;
    for (; retakes < planned->retakes && best.is_disturbed && !best.has_finding &&
           !best.works_in_background && !process_interrupted();
         retakes++) {
        take_by_turns(planned->executor, order, random, rows);
        attempt again = assess(*rows, first + count);
        if (!process_interrupted() && (again.has_finding || again.lost_ns < best.lost_ns)) {
            assert(rows->count == first + 2 * count);
            memcpy(rows->items + first, rows->items + first + count, count * sizeof(row));
            best = again;
        }
        rows->count = first + count;
    }
    for (size_t i = first; i < rows->count; i++)
        rows->items[i].retakes = retakes;
    if (best.works_in_background && !best.has_finding)
        rows->count = first;
    return rows->count > first;
}

/* The analysis pairs samples by their round, so a round has one of each contender. */
static __attribute__((unused)) bool is_whole_round(sample_order order, row_list rows, size_t first)
{
    for (size_t c = 0; c < order.group->count; c++) {
        contender who = order.group->contenders[c];
        size_t found = 0;
        for (size_t i = first; i < rows.count; i++)
            found += rows.items[i].round == order.round &&
                     text_equal(rows.items[i].allocator, who.allocator->label) &&
                     text_equal(rows.items[i].mode, mode_names[who.mode]);
        if (found != 1)
            return false;
    }
    return rows.count - first == order.group->count;
}

void round_take(const schedule *planned, schedule_group *group, sample_order order,
                uint64_t *random, row_list *rows)
{
    __attribute__((unused)) size_t first = rows->count;
    if (group->together <= 1 || !take_undisturbed_by_turns(planned, order, random, rows)) {
        group->together = 1;
        take_whole(planned, order, random, rows);
    }
    assert(process_interrupted() || is_whole_round(order, *rows, first));
}
