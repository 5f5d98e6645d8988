/* Invented runs, and assertions on how two of them compare. */
#pragma once

#include "outcome/outcome.h"
#include "support/noise.h"
#include "support/unit.h"

#include "benchmark/analysis/comparison.h"

enum { MIB = 1 << 20 };

typedef struct recipe {
    int workloads, rounds;
    double spread;   /* of a sample; 0 for no noise at all */
    double machine;  /* the logarithm of how much slower everything is */
    double slowdown; /* of je, in the first `slowed` workloads */
    int slowed;
} recipe;

static noise source;

static const comparison_rules usual = {.threshold = 0.1,
                                       .count_threshold = 0.005,
                                       .overall_threshold = 0.05,
                                       .latency_threshold = 0.5,
                                       .budget = NAN,
                                       .memory_floor = MIB / 8.0};

/* Each workload has system/direct, je/off at 0.8 of its time, and je/on at 0.88. */
static inline row_list invent(recipe how)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    static const char *const modes[] = {"direct", "off", "on"};
    static const double times[] = {1e7, 0.8e7, 0.88e7};
    row_list rows = {arena_alloc(3 * (size_t)how.workloads * (size_t)how.rounds, sizeof(row)), 0};
    for (int i = 0; i < how.rounds * how.workloads; i++) {
        double moment = how.machine + 5 * how.spread * noise_normal(&source);
        for (int m = 0; m < 3; m++) {
            row *sample = &rows.items[rows.count++];
            double own = how.spread > 0 ? noise_timing(&source, how.spread) : 0;
            double slowdown = m > 0 && i % how.workloads < how.slowed ? how.slowdown : 0;
            *sample = row_empty();
            sample->run_id = "run";
            sample->workload = names[i % how.workloads];
            sample->params = "live=1k:sizes=16";
            sample->allocator = m ? "je" : "system";
            sample->mode = modes[m];
            sample->pass = "throughput";
            sample->status = "ok";
            sample->swap_guard = m ? "held" : "";
            sample->cpu_model = "one";
            sample->threads = sample->seed = sample->workload_version = 1;
            sample->round = i / how.workloads;
            sample->ops = 1000;
            sample->wall_ns = llround(times[m] * (1 + slowdown) * exp(moment + own));
            sample->peak_rss_bytes = 100 * MIB;
            sample->live_blocks = m ? 0 : NOT_MEASURED;
            sample->allocs = m == 2 ? 1234567 : NOT_MEASURED;
            sample->bytes_allocated = m == 2 ? 7654321 : NOT_MEASURED;
        }
    }
    return rows;
}

static inline row_list steady(void)
{
    return invent((recipe){.workloads = 2, .rounds = 10});
}

static inline comparison judge(row_list before, row_list after, comparison_rules rules)
{
    cell_set *sides = arena_alloc(2, sizeof *sides);
    sides[0] = cells_group(before);
    sides[1] = cells_group(after);
    return comparison_make(&sides[0], &sides[1], rules);
}

/* A steady run, with the statement applied to each `sample` of workload a in that mode. */
#define ALTERED(which, statement)                                                                  \
    ({                                                                                             \
        row_list altered = steady();                                                               \
        for (row *sample = altered.items; sample < altered.items + altered.count; sample++)        \
            if (text_equal(sample->workload, "a") && text_equal(sample->mode, which))              \
                (statement);                                                                       \
        altered;                                                                                   \
    })

static inline int status_of(comparison whole)
{
    return (int)outcome_status(&whole.claims);
}

static inline const char *last_line(comparison whole)
{
    return outcome_line(&whole.claims, NULL);
}

/* The cell that is listed first, which must have this verdict for this aspect. */
static inline const check *assert_first(comparison whole, int status, verdict expected, aspect why)
{
    assert_int_equal(status_of(whole), status);
    assert_string_equal(verdict_name(whole.cells[0].verdict), verdict_name(expected));
    assert_string_equal(aspect_name(whole.cells[0].deciding->aspect), aspect_name(why));
    return whole.cells[0].deciding;
}

static inline const check *assert_worse(row_list after, aspect why)
{
    return assert_first(judge(steady(), after, usual), EXIT_FINDING, VERDICT_WORSE, why);
}

static inline const check *assert_unsure(row_list after, aspect why)
{
    return assert_first(judge(steady(), after, usual), EXIT_TROUBLE, VERDICT_INCONCLUSIVE, why);
}

static inline void assert_all_same(row_list before, row_list after, comparison_rules rules)
{
    comparison whole = judge(before, after, rules);
    assert_int_equal(status_of(whole), EXIT_WELL);
    assert_int_equal(whole.counts[VERDICT_SAME], 4);
}

/* Applies the statement to each `sample` of the rows. */
#define EACH(rows, statement)                                                                      \
    ({                                                                                             \
        row_list all = (rows);                                                                     \
        for (row *sample = all.items; sample < all.items + all.count; sample++)                    \
            (statement);                                                                           \
        all;                                                                                       \
    })
