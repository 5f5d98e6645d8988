/* The gate measures an old and a new side in the same rounds. Each of its forms makes a schedule
 * whose contenders carry the two sides' labels. */
#pragma once

#include "benchmark/measure/run_options.h"
#include "benchmark/measure/trial_options.h"
#include "benchmark/present/verdict.h"

enum { SIDE_OLD, SIDE_NEW, SIDES };

typedef struct gate_settings {
    bool builds;
    trial_settings trial;
    run_settings run;
    verdict_settings verdict;
} gate_settings;

typedef struct gate {
    gate_settings settings;
    const char *operands[SIDES], *labels[SIDES];
    plan_options options;
    schedule planned;
    int64_t quiet_budget_ns; /* the schedule's, until the machine proves to be busy */
} gate;

/* Each fills `planned`, or gives up. */
void gate_plan_allocators(gate *job);
void gate_plan_builds(gate *job);
void gate_plan_programs(gate *job, text_list arguments);

/* rounds.c */
comparison gate_judge(const gate *job, row_list rows);
/* Whether the row is one of the group's. */
bool gate_is_of(const row *own, const schedule_group *group);
/* The schedule's review; its context is the gate. */
void gate_review(const schedule *planned, row_list rows);

/* extra_samples.c: each adds what it finds to the contender's first row. */
/* Takes a short sample of each cell as --verify does, for damage that only NEW does. */
void gate_verify(const gate *job, row_list rows);
/* Takes one more sample of the workloads that are worse, for its calls of mmap and the like. */
void gate_count_calls(const gate *job, row_list rows);

/* For the three plans. */
/* Each allocator twice, as old/LABEL and new/LABEL. */
allocator_list gate_on_both_sides(const gate *job, allocator_list chosen);
/* The workloads on these allocators, without the reference. */
void gate_plan_workloads(gate *job, allocator_list sides);
/* Makes each contender run its side's operand, which must be a program. */
void gate_assign_builds(gate *job);
/* Keeps the contenders that pass, and the groups that then have any. */
void gate_keep(gate *job,
               bool (*passes)(const gate *job, const schedule_group *group, contender who));
