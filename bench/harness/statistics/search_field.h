/* Who takes part in a search: the order of a field, and the fields that are drawn from it. Nothing
 * here knows of the budget. For search.c alone. */
#pragma once

#include "statistics/search.h"

enum { SEARCH_SURVIVORS = 3 };
/* No smaller gain is worth pursuing. It is a logarithm, so 0.01 is 1%. */
#define SEARCH_LEAST_GAIN 0.01
/* A lead is clear at so many standard errors. */
#define SEARCH_CLEAR 2.5

typedef struct standings {
    search_field by_speed, by_goal;
    double error;   /* of the difference between two candidates */
    double gain;    /* of the fastest over the reference */
    double allowed; /* how far behind the fastest the goal lets a contender be */
} standings;

/* It is added to those that were tried, if it is new. */
search_candidate *search_candidate_of(search *state, size_t allocator, uint64_t settings);
/* Each allocator plain, and with each single setting. */
search_field search_first_field(search *state);
standings search_rank(const search *state, double error);
/* The reference, and those of the best `most` that may yet win. */
search_field search_survivors(const search *state, const standings *now, size_t most);
/* Adds the sets of settings that are worth a try, the likeliest first. */
void search_enter_combinations(search *state, search_field *field, const standings *now,
                               double error_of_a_round);
/* The fastest with another allocator than the leader's, if it has a third of the best gain. One
 * more setting may put it ahead, although it has been dropped. */
search_candidate *search_rival(const search *state, const standings *now);
search_field search_finalists(const search *state, const standings *now);
