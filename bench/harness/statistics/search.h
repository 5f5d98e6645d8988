/* The search for the best allocator and settings, as arithmetic on the samples that it is given.
 *
 * It goes in stages. The first brings in each allocator plain and with each single setting, and the
 * later ones combinations of the best. A round goes to the few whose error leaves them the most
 * hope, so one that was unlucky comes back when the leaders prove no better. The best of so many
 * owes part of its lead to luck, so the search decides nothing: it ends by naming a few finalists,
 * and a number of fresh rounds for them. That number is fixed beforehand, which keeps ordinary
 * intervals valid. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Allocators and settings together, which is also the largest field. */
enum { SEARCH_MOST = 64 };
/* For the goal of memory: how much slower than the fastest a contender may be. */
enum { SEARCH_SLOWER_PERCENT = 3 };

/* Settings of one knob exclude each other. A knob belongs to one allocator. */
typedef struct search_setting {
    size_t allocator, knob;
} search_setting;

typedef struct search_task {
    size_t allocators; /* the first is the reference */
    const search_setting *settings;
    size_t setting_count;
    bool wants_least_memory;
    double budget;         /* in any unit of time */
    int64_t fewest_rounds; /* of the final, if the budget allows */
} search_task;

typedef enum search_measure { SEARCH_COST, SEARCH_MEMORY, SEARCH_MEASURES } search_measure;

typedef struct search_candidate {
    size_t allocator;
    uint64_t settings; /* a bit for each of the task's */
    bool has_failed;
    size_t *places, rounds;                 /* of its runs, among all */
    double level;                           /* its share in their cost, from no fixed zero */
    double over_reference[SEARCH_MEASURES]; /* logarithms; infinite until it has run */
    void *subject;                          /* the caller's */
} search_candidate;

typedef struct search_run {
    search_candidate *who;
    double cost, memory; /* logarithms, or NaN */
} search_run;

typedef struct search_field {
    search_candidate *items[SEARCH_MOST];
    size_t count;
} search_field;

typedef struct search {
    search_task task;
    search_field field; /* who takes the next round, with the reference first */
    bool is_final, is_over;
    /* The rest is the search's own. */
    search_candidate **tried;
    size_t tried_count;
    search_run *runs; /* in the order in which they were taken */
    size_t run_count, fitted_count;
    double effects[SEARCH_MOST]; /* of each setting alone, on its allocator's cost */
    int64_t round, final_rounds;
    double noise; /* of one run */
    double spent, stage_end;
} search;

/* The fewest samples that a budget must pay for. */
size_t search_fewest_samples(const search_task *task);
search *search_begin(search_task task);
/* The next run of one of the field, where less is better. Memory is NaN if it was not measured. */
void search_record(search *state, search_candidate *who, double cost, double memory);
/* It leaves the search, and so does every candidate that has its allocator and all its settings. */
void search_rule_out(search *state, const search_candidate *who);
/* After each round, with all the time spent so far. It sets the field of the next. */
void search_advance(search *state, double spent);
