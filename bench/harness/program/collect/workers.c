#include "program/collect/workers.h"

#include "base/arena.h"
#include "base/problem.h"
#include "statistics/growth_stacks.h"

#include <math.h>
#include <stdlib.h>

/* A process that lives for less may serve a single request, so it is never found to grow. */
static const double SHORTEST_LIFE_SECONDS = 1;
static const double CLEAR_RISE = 1.25;
/* Places of growth that are no stack's number. */
#define ALL_LIVE_BYTES SIZE_MAX
#define RESIDENT_BYTES (SIZE_MAX - 1)

typedef struct worker {
    uint32_t slot;
    double start; /* in seconds of the watch; its history counts from there */
    history past;
} worker;

typedef struct worker_finding {
    growth_of_stack latest;
    size_t workers;     /* each counts at its fastest place alone, so that they add up */
    double worker_rate; /* of the latest one's live bytes, at all of its places */
    double part_rates[RESIDENT_PARTS]; /* the same, of its parts */
    double seconds;                    /* of the watch, at which the latest was judged */
    double life;                       /* the longest, in seconds */
    /* One short job that keeps all it needs until it exits is no leak. It is if that happens again,
     * if the process had to be killed, or if it worked for as long as a verdict takes. */
    bool is_conclusive;
} worker_finding;

static void add_finding(worker_list *workers, worker_finding more)
{
    for (size_t i = 0; i < workers->findings.count; i++) {
        worker_finding *known = &workers->findings.items[i];
        if (known->latest.stack != more.latest.stack || known->latest.part != more.latest.part)
            continue;
        more.workers += known->workers;
        more.life = fmax(more.life, known->life);
        /* Two young ones that still run may both be filling their caches. */
        more.is_conclusive |= known->is_conclusive || isfinite(known->seconds);
        *known = more;
        return;
    }
    require_memory(memsys_list_push(&workers->findings, &more));
}

static stack_totals_live sum_live(const stack_totals_process_state *process)
{
    stack_totals_live sum = {0};
    for (size_t i = 0; i < process->stack_count; i++) {
        sum.bytes += fmax(process->live[i].bytes, 0);
        sum.blocks += fmax(process->live[i].blocks, 0);
    }
    return sum;
}

/* `ended` is NULL while the worker runs. What it freed before its end is no growth, but memory that
 * its job needed. */
static void add_findings(worker_list *workers, const worker *one, const growth *found,
                         worker_finding finding, const stack_totals_process_state *ended)
{
    growth_of_stack *places = arena_alloc(found->count + 2, sizeof *places);
    size_t count = 0;
    for (const growth_of_stack *each = found->stacks; each < found->stacks + found->count; each++)
        if (!ended || each->is_resident || ended->live[each->stack].bytes > each->bytes / 2)
            places[count++] = *each;
    bool has_live_stack = false;
    for (size_t i = 0; i < found->count; i++)
        has_live_stack |= !found->stacks[i].is_resident;
    double live_bytes = one->past.points[one->past.count - 1].live_bytes;
    if (found->by_program && !has_live_stack && (!ended || sum_live(ended).bytes > live_bytes / 2))
        places[count++] = (growth_of_stack){ALL_LIVE_BYTES, live_bytes, .rise = found->live};
    for (size_t i = 0; i < count; i++)
        finding.worker_rate += places[i].is_resident ? 0 : places[i].rise.rate;
    memcpy(finding.part_rates, found->part_rates, sizeof finding.part_rates);
    if (found->by_program)
        finding.part_rates[RESIDENT_LIVE] = finding.worker_rate;
    if (found->by_allocator || growth_fastest_part(found) != RESIDENT_LIVE)
        places[count++] =
            (growth_of_stack){RESIDENT_BYTES, 0, found->resident, .is_resident = true};
    for (size_t i = 0; i < count; i++) {
        finding.latest = places[i];
        finding.workers = i == 0;
        finding.life = found->seconds;
        add_finding(workers, finding);
    }
}

/* Its live bytes, or its resident ones where nothing is known of its blocks. */
static double held_at(const growth_point *point, const stack_totals_process_state *ended)
{
    return ended->is_from_outside ? point->anonymous : point->live_bytes;
}

static double held_at_end(const stack_totals_process_state *ended)
{
    return ended->is_from_outside ? ended->anonymous_bytes : sum_live(ended).bytes;
}

static const growth_point *middle_of(const worker *one)
{
    const growth_point *middle = one->past.points, *last = middle + one->past.count - 1;
    while (middle->seconds < last->seconds / 2)
        middle++;
    return middle;
}

/* Whether what it held rose by a quarter in the second half of its life, and stayed. */
static bool was_rising(const worker *one, const stack_totals_process_state *ended)
{
    const growth_point *last = &one->past.points[one->past.count - 1];
    return fmin(held_at(last, ended), held_at_end(ended)) >
           CLEAR_RISE * held_at(middle_of(one), ended);
}

/* Whether what it held rose through each of the last three quarters of its life, and stayed. A
 * child that serves one request takes its memory in a step or two. */
static bool was_always_rising(const worker *one, const stack_totals_process_state *ended)
{
    const growth_point *points = one->past.points;
    size_t count = one->past.count;
    double early = held_at(points + count / 4, ended), middle = held_at(points + count / 2, ended),
           late = held_at(points + 3 * count / 4, ended);
    return early < middle && (3 * count / 4 == count / 2 || middle < late) &&
           held_at_end(ended) >= late + !ended->is_from_outside &&
           held_at_end(ended) > CLEAR_RISE * early;
}

static void judge_life(worker_list *workers, const worker *one,
                       const stack_totals_process_state *process, double now, growth_rules rules)
{
    double seconds_for_verdict = rules.fewest_seconds;
    rules.fewest_seconds = fmin(seconds_for_verdict, SHORTEST_LIFE_SECONDS);
    arena_mark mark = arena_set_mark();
    growth found = growth_judge(history_series(&one->past), rules);
    double worked = found.seconds - found.idle_seconds;
    if (found.verdict == TREND_STEADY)
        workers->longest_steady_life = fmax(workers->longest_steady_life, found.seconds);
    if ((found.lacks_points || found.verdict == TREND_UNSETTLED) && was_rising(one, process)) {
        workers->doubtful++;
        workers->latest_doubt = now;
        workers->rising_seconds += now - one->start;
    } else if (found.seconds < rules.fewest_seconds && was_always_rising(one, process)) {
        workers->rising_seconds += now - one->start;
    }
    if (found.verdict == TREND_GROWING)
        add_findings(
            workers, one, &found,
            (worker_finding){.seconds = now,
                             .is_conclusive = process->was_killed || worked >= seconds_for_verdict},
            process);
    arena_release_to(mark);
}

/* Where the worker in that slot is, or belongs. */
static size_t place_of(const worker_list *workers, uint32_t slot)
{
    size_t low = 0, high = workers->running.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (workers->running.items[middle]->slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(worker_list *workers, size_t at, uint32_t slot, double now)
{
    worker *added = calloc(1, sizeof *added);
    require_memory(added && memsys_list_push(&workers->running, NULL));
    added->slot = slot;
    added->start = now;
    worker **items = workers->running.items;
    for (size_t i = workers->running.count - 1; i > at; i--)
        items[i] = items[i - 1];
    items[at] = added;
}

static void forget(worker_list *workers, size_t at)
{
    worker **items = workers->running.items;
    history_free(&items[at]->past);
    free(items[at]);
    for (workers->running.count--; at < workers->running.count; at++)
        items[at] = items[at + 1];
}

static void add_point(worker *one, const stack_totals_process_state *process, double now)
{
    stack_totals_live live = sum_live(process);
    history_add(&one->past, (growth_point){.seconds = now - one->start,
                                           .live_bytes = live.bytes,
                                           .live_blocks = live.blocks,
                                           .anonymous = process->anonymous_bytes,
                                           .allocs = process->allocs,
                                           .cpu_seconds = process->cpu_seconds});
    for (size_t i = 0; i < process->stack_count; i++)
        history_set_stack(&one->past, i, process->live[i].bytes, process->live[i].blocks);
    if (!process->split)
        return;
    history_set_split(&one->past, process->split);
    /* A young worker touches more and more of what was there before it, and does not grow by that.
     */
    double *parts = one->past.points[one->past.count - 1].parts;
    parts[RESIDENT_SHARED] = parts[RESIDENT_FILES] = NAN;
}

void workers_adopt_first(worker_list *workers, uint32_t slot, const history *past)
{
    if (workers->running.count || workers->latest_end > 0 || !past->count)
        return;
    insert(workers, 0, slot, 0);
    history_copy(&workers->running.items[0]->past, past);
}

void workers_note(worker_list *workers, const stack_totals_process_state *process, double now,
                  growth_rules rules)
{
    size_t at = place_of(workers, process->slot);
    bool is_known =
        at < workers->running.count && workers->running.items[at]->slot == process->slot;
    if (process->has_ended) {
        workers->latest_end = now;
        if (is_known) {
            judge_life(workers, workers->running.items[at], process, now, rules);
            forget(workers, at);
        }
        return;
    }
    if (!is_known)
        insert(workers, at, process->slot, now);
    worker *one = workers->running.items[at];
    if (!is_known || now >= one->start + history_next_seconds(&one->past))
        add_point(one, process, now);
}

double workers_next_seconds(const worker_list *workers)
{
    double next = INFINITY;
    for (size_t i = 0; i < workers->running.count; i++) {
        const worker *one = workers->running.items[i];
        next = fmin(next, one->start + history_next_seconds(&one->past));
    }
    return next;
}

bool workers_are_replaced(const worker_list *workers, double now)
{
    return workers->latest_end > now / 2;
}

/* A worker that is younger than one that proved steady may still be warming up. Returns the longest
 * life among those whose own verdict is unsettled, and which hold a quarter more than at its
 * middle. */
static double judge_running(const worker_list *workers, growth_rules rules, worker_list *findings)
{
    double seconds_for_verdict = rules.fewest_seconds, unproven_life = 0;
    rules.fewest_seconds =
        fmax(fmin(seconds_for_verdict, SHORTEST_LIFE_SECONDS), workers->longest_steady_life);
    for (size_t i = 0; i < workers->running.count; i++) {
        const worker *one = workers->running.items[i];
        arena_mark mark = arena_set_mark();
        growth found = growth_judge(history_series(&one->past), rules);
        bool is_conclusive = found.seconds - found.idle_seconds >= seconds_for_verdict;
        const growth_point *middle = middle_of(one), *last = &one->past.points[one->past.count - 1];
        if (found.verdict == TREND_GROWING)
            add_findings(findings, one, &found,
                         (worker_finding){.seconds = INFINITY, .is_conclusive = is_conclusive},
                         NULL);
        else if ((found.lacks_points || found.verdict == TREND_UNSETTLED) &&
                 (last->live_bytes > CLEAR_RISE * middle->live_bytes ||
                  last->anonymous > CLEAR_RISE * middle->anonymous))
            unproven_life = fmax(unproven_life, found.seconds);
        arena_release_to(mark);
    }
    return unproven_life;
}

static void charge(const worker_finding *finding, growth *whole)
{
    size_t place = finding->latest.stack;
    whole->verdict = TREND_GROWING;
    whole->workers += finding->workers;
    whole->program_rate = fmax(whole->program_rate, finding->worker_rate);
    for (size_t part = 0; part < RESIDENT_PARTS; part++)
        whole->part_rates[part] = fmax(whole->part_rates[part], finding->part_rates[part]);
    whole->by_allocator |= place == RESIDENT_BYTES;
    whole->by_program |= !finding->latest.is_resident;
    if (place == RESIDENT_BYTES)
        whole->resident = finding->latest.rise;
    else if (place == ALL_LIVE_BYTES)
        whole->live = finding->latest.rise;
    else
        ARENA_APPEND(whole->stacks, whole->count, finding->latest);
}

/* Among thousands of brief lives a few rise by chance, so those must fill a part of the watch. */
static bool have_risen(const worker_list *workers, double seconds)
{
    return (workers->doubtful > 1 && workers->latest_doubt > seconds / 4) ||
           workers->rising_seconds > seconds / 4;
}

void workers_judge(const worker_list *workers, growth_rules rules, growth *whole)
{
    if (whole->verdict == TREND_GROWING || whole->seconds < rules.fewest_seconds)
        return;
    worker_list all = {0};
    for (size_t i = 0; i < workers->findings.count; i++)
        if (workers->findings.items[i].seconds > whole->seconds / 4) /* after the warm-up */
            require_memory(memsys_list_push(&all.findings, &workers->findings.items[i]));
    double unproven_life = judge_running(workers, rules, &all);
    growth found = {.seconds = whole->seconds,
                    .warm_up_seconds = whole->warm_up_seconds,
                    .live = trend_unknown(0),
                    .resident = trend_unknown(0),
                    .files = trend_unknown(0)};
    for (size_t i = 0; i < all.findings.count; i++)
        if (all.findings.items[i].is_conclusive)
            charge(&all.findings.items[i], &found);
        else
            unproven_life = fmax(unproven_life, all.findings.items[i].life);
    growth_sort_stacks(found.stacks, found.count);
    if (found.verdict == TREND_GROWING) {
        found.workers += !found.workers; /* if only a slower place was conclusive */
        *whole = found;
    } else if (whole->verdict == TREND_STEADY &&
               (unproven_life > whole->seconds / 4 ||
                (have_risen(workers, whole->seconds) && workers->longest_steady_life <= 0))) {
        whole->verdict = TREND_UNSETTLED;
        whole->has_doubtful_workers = true;
    }
    workers_free(&all);
}

void workers_free(worker_list *workers)
{
    while (workers->running.count)
        forget(workers, workers->running.count - 1);
    memsys_list_free(&workers->running);
    memsys_list_free(&workers->findings);
}
