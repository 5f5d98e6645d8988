/* Where did a series of runs move to another level, and stay there? The values are logarithms, so a
 * size is a ratio. Each machine has a level of its own: only runs of one machine are ever compared,
 * and what all the machines show is added up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* So many runs of one machine are needed to tell a level from noise. */
enum { STEPS_FEWEST_RUNS = 5 };

typedef struct step_input {
    const double *values;   /* finite, the oldest first */
    const size_t *machines; /* of each run, numbered from 0 */
    /* A change in these, either way, is how far the machine alone could have moved the value. */
    const double *drifts;
    size_t count;     /* at least 1 */
    double threshold; /* the least size that matters; above 0 */
    bool is_exact;    /* no value strays, so that one run makes a level */
} step_input;

typedef struct step {
    size_t first; /* the first run that has left the old level */
    size_t last;  /* the first that is on the new one; later than `first` only for a creep */
    double size;
    double drift; /* how much of the size the machine could explain; at least 0 */
} step;

/* Its memory is in the arena. */
typedef struct step_list {
    step *items; /* those beyond the threshold, the oldest first */
    size_t count;
    /* For each run, the sum of all changes up to it, the small ones too. */
    double *path;
    /* For each run, that plus its machine's own level. NaN if the machine has too few runs. */
    double *levels;
    double noise; /* the standard deviation from run to run */
    /* About the smallest step that the runs of the latest machine would have shown. */
    double smallest_seen;
} step_list;

step_list steps_find(step_input runs);
/* Gives a sharp step another first run, unless a neighbouring step is in the way. */
void steps_move(step_list *all, step *which, size_t first);
