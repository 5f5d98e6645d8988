/* Invented histories of a watched program, for the tests of the verdict on growth. */
#pragma once

#include "program/collect/history.h"
#include "support/noise.h"
#include "support/unit.h"

enum { SECONDS = 30, CACHE = 0, LEAK = 1 };

typedef struct shape {
    double seconds;      /* SECONDS if 0 */
    double cache_blocks; /* of 20 MB in all, each replaced after `turnover` seconds on average */
    double turnover;
    double fills_until;
    double leak;                  /* bytes a second, in blocks of 200 */
    bool doubles;                 /* or in one array */
    bool is_unseen;               /* or missed by the samples */
    double strands;               /* bytes a second, in RSS alone */
    double idle_from, idle_until; /* it allocates nothing then; an end of 0 is never */
    bool polls;                   /* and so uses the CPU all the same */
    double sample_bytes;
    unsigned short seed;
} shape;

static inline void record(history *past, shape form)
{
    noise source = {{form.seed, 7, 9}};
    double wander = noise_normal(&source), before = 0;
    for (double now = 0.001; now < (form.seconds > 0 ? form.seconds : SECONDS);) {
        double worked = form.idle_from > 0 ? fmin(now, form.idle_from) : now;
        worked += form.idle_until > 0 ? fmax(now - form.idle_until, 0) : 0;
        double kept = form.turnover > 0 ? exp((before - worked) / form.turnover) : 1;
        wander = kept * wander + sqrt(1 - kept * kept) * noise_normal(&source);
        double filled = form.fills_until > 0 ? fmin(worked / form.fills_until, 1) : 1;
        double all = fmax(form.cache_blocks, 1);
        double blocks = round(filled * all + (form.turnover > 0 ? wander * sqrt(all) : 0));
        double cache = blocks * 2e7 / all, touched = form.leak * worked;
        double leak = form.is_unseen ? 0 : form.doubles ? exp2(ceil(log2(touched))) : touched;
        double leaked_blocks = form.doubles ? 1 : leak / 200;
        double resident = filled * 2e7 + touched + form.strands * worked;
        history_add(past,
                    (growth_point){now, cache + leak, blocks + leaked_blocks, resident, resident,
                                   1e4 * worked, .cpu_seconds = form.polls ? now : worked});
        history_set_stack(past, CACHE, cache, blocks);
        history_set_stack(past, LEAK, leak, leaked_blocks);
        before = worked;
        now = history_next_seconds(past);
    }
}

static inline growth_rules rules_with(double fewest_seconds, double sample_bytes)
{
    return (growth_rules){.fewest_seconds = fewest_seconds,
                          .resident_floor = GROWTH_RESIDENT_FLOOR,
                          .sample_bytes = sample_bytes,
                          .is_in_mid_work = true};
}

static inline void assert_only_the_leak(growth found, double bytes_a_second)
{
    assert_int_equal(found.verdict, TREND_GROWING);
    assert_true(found.by_program && !found.by_allocator);
    assert_int_equal(found.count, 1);
    assert_int_equal(found.stacks->stack, LEAK);
    assert_true(fabs(found.stacks->rise.rate / 3600 / bytes_a_second - 1) < 0.02);
}
