/* Who takes part in a search: the order of a field, and the fields that are drawn from it. Nothing
 * here knows of the budget. For search.c alone. */
#pragma once

#include "statistics/search.h"

/* No smaller gain is worth pursuing. It is a logarithm, so 0.01 is 1%. */
#define SEARCH_LEAST_GAIN 0.01
/* A lead is clear at so many standard errors. */
#define SEARCH_CLEAR 2.5

typedef struct standings {
    search_field by_speed, by_goal;
    double error; /* of the gain */
    double gain;  /* of the fastest over the reference */
    double limit; /* the most cost over the reference that the goal of memory allows */
} standings;

/* It is added to those that were tried, if it is new. */
search_candidate *search_candidate_of(search *state, size_t allocator, uint64_t settings);
/* Each allocator plain, and with each single setting. */
search_field search_first_field(search *state);
standings search_rank(const search *state);
/* The reference, the leader and a few that may yet beat it; the reference alone if none may. */
search_field search_hopefuls(const search *state, const standings *now);
/* The reference, the fastest, and the new sets of settings that are worth a try, the likeliest
 * first. */
search_field search_combinations(search *state, const standings *now);
search_field search_finalists(const search *state, const standings *now);
