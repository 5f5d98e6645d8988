/* The options of `run`, and the plan's options that they stand for. */
#pragma once

#include "benchmark/measure/plan.h"

enum { TIMER_INTERNAL, TIMER_HYPERFINE, TIMER_INSTRUCTIONS };

typedef struct run_settings {
    text_list allocators, tuning, variants, workloads, skipped, threads, modes;
    bool stats, verify, latency, quiet, details, no_huge_pages;
    int timer, placement;
    int64_t rounds, seed, timeout_ns, retakes, sample_bytes, budget_ns;
    double scale, precision;
    const char *against, *inject, *shard, *commit, *slices;
    const char *csv, *json, *junit, *timeline, *profile, *folded;
} run_settings;

extern const option run_options[];

/* Everything but the allocators, which take a process to check. */
bool run_plan_options(const run_settings *settings, int usable_cpus, plan_options *options,
                      problem *error);
