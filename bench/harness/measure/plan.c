#include "measure/plan.h"

#include "subjects/machine.h"

#include <inttypes.h>

/* What the results reader takes. */
enum { MOST_SAMPLES = 1000000 };
/* Few allocators hold a live set in less than this many times its size. */
static const double MEMORY_MARGIN = 1.25;

bool plan_is_reference(const plan_cell *cell)
{
    return cell->mode == MODE_direct && text_equal(cell->allocator->label, "system");
}

int64_t plan_rounds(const plan *planned, const plan_group *group)
{
    return group->pass == PASS_TIMELINE ? 1 : planned->wishes->rounds;
}

static void note(plan *made, const char *text)
{
    if (!text_list_has(made->notes, text))
        text_list_add(&made->notes, text);
}

/* What cannot run is an error if it was asked for by name, and otherwise left out with a note. */
static bool leave_out(plan *made, const char *why, problem *error)
{
    note(made, why);
    return !made->wishes->specs_were_named || problem_set(error, "%s", why);
}

static bool add_cells(plan *made, plan_group *group, bool needs_aligned, problem *error)
{
    const plan_wishes *wishes = made->wishes;
    bool has_reference = false;
    for (size_t i = 0; i < wishes->allocators.count; i++) {
        const allocator *which = &wishes->allocators.items[i];
        if (needs_aligned && !which->can_align) {
            if (!leave_out(made,
                           arena_format("'%s' cannot run %s: it defines none of posix_memalign, "
                                        "aligned_alloc and memalign",
                                        which->label, group->spec->workload->name),
                           error))
                return false;
            continue;
        }
        for (sample_mode mode = 0; mode < MODE_COUNT; mode++) {
            plan_cell cell = {which, mode};
            has_reference |= plan_is_reference(&cell);
            if (wishes->modes[mode] || plan_is_reference(&cell))
                ARENA_APPEND(group->cells, group->count, cell);
        }
    }
    if (!has_reference)
        ARENA_APPEND(group->cells, group->count, (plan_cell){&wishes->reference, MODE_direct});
    return true;
}

static bool check_memory(const plan_group *group, const workload_plan *needs, int64_t available,
                         problem *error)
{
    double needed = needs->live_bytes * MEMORY_MARGIN + (double)needs->shared_bytes +
                    (double)needs->thread_bytes * (double)group->threads;
    return needed <= (double)available ||
           problem_set(error,
                       "%s at %zu thread%s needs about %s of memory, and %s is available; use a "
                       "smaller live set or fewer threads",
                       group->text, group->threads, group->threads == 1 ? "" : "s",
                       show_bytes(needed), show_bytes((double)available));
}

static bool add_groups(plan *made, const spec *which, int64_t available, int64_t *position,
                       problem *error)
{
    const plan_wishes *wishes = made->wishes;
    for (size_t t = 0; t < wishes->thread_counts; t++) {
        workload_config config = which->config;
        config.threads = wishes->threads[t];
        config.scale = wishes->scale;
        config.seed = (uint64_t)wishes->seed;
        workload_plan needs = {0};
        const char *objection = which->workload->plan(&config, &needs);
        if (objection)
            return problem_set(error, "%s: %s", which->workload->name, objection);
        if (needs.only_threads && t > 0)
            break;
        plan_group group = {.spec = which,
                            .text = spec_text(which),
                            .params =
                                needs.identity ? arena_format("%s", needs.identity) : which->params,
                            .threads = needs.only_threads ? needs.only_threads : config.threads,
                            .peak_is_known = needs.peak_is_known};
        if ((*position)++ % wishes->shards != wishes->shard - 1)
            continue;
        if (!check_memory(&group, &needs, available, error) ||
            !add_cells(made, &group, needs.needs_aligned, error))
            return false;
        for (group.pass = 0; group.pass < PASS_CENSUS; group.pass++) {
            if (wishes->passes[group.pass]) {
                ARENA_APPEND(made->groups, made->count, group);
                made->samples += (int64_t)group.count * plan_rounds(made, &group);
            }
        }
    }
    return true;
}

bool plan_make(const plan_wishes *wishes, int64_t available_memory, plan *made, problem *error)
{
    *made = (plan){.wishes = wishes, .common = row_new_run()};
    int64_t position = 0;
    for (size_t i = 0; i < wishes->specs.count; i++)
        if (!add_groups(made, &wishes->specs.items[i], available_memory, &position, error))
            return false;
    if (position == 0)
        return problem_set(error, "no workload is left to run; name one with --workload");
    if (wishes->shards > position)
        return problem_set(error,
                           "--shard: this plan splits into at most %" PRId64
                           " shards, one for each workload and thread count",
                           position);
    return made->samples <= MOST_SAMPLES ||
           problem_set(
               error,
               "the plan has %s samples, and a run takes at most %s; use fewer rounds or cells",
               show_count(made->samples), show_count(MOST_SAMPLES));
}

void plan_shuffle(size_t *order, size_t count, uint64_t *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = work_below(work_random(random), i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

void plan_shuffle_cells(const plan_group *group, size_t *order, uint64_t *random)
{
    size_t starts[ALLOCATORS_MOST + 2] = {0};
    size_t blocks = 0;
    for (size_t i = 0; i < group->count; i++)
        if (i == 0 || group->cells[i].allocator != group->cells[i - 1].allocator)
            starts[blocks++] = i;
    starts[blocks] = group->count;

    size_t block_order[ALLOCATORS_MOST + 1] = {0};
    plan_shuffle(block_order, blocks, random);
    for (size_t b = 0; b < blocks; b++) {
        size_t start = starts[block_order[b]];
        size_t length = starts[block_order[b] + 1] - start;
        plan_shuffle(order, length, random);
        for (size_t i = 0; i < length; i++)
            *order++ += start;
    }
}
