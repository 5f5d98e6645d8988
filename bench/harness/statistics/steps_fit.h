/* One change, fitted to a stretch of runs by least squares. For steps.c alone. */
#pragma once

#include "statistics/steps.h"

/* From `from` up to, but without, `to`. */
typedef struct stretch {
    size_t from, to;
} stretch;

typedef struct machine_sums {
    double count, shares, values;
} machine_sums;

typedef struct fitter {
    step_input runs;
    double *kept; /* the values, with NaN for each that strays */
    double noise;
    size_t stay; /* the fewest runs that make a level */
    size_t machine_count;
    machine_sums *sums, *left_sums; /* room to work in, for each machine */
} fitter;

typedef struct fit {
    step change;
    double gain;  /* by how much it lowers the sum of squares, in units of the noise's variance */
    double score; /* its size over its standard error */
} fit;

/* Measures the noise, and sets the strays aside. */
fitter fitter_new(step_input runs, double least_noise);
/* How much of the change the run has: from 0 before `first`, evenly to 1 at `last`. */
double fitter_share(step change, size_t run);
/* The size of a change in that place. `values` are the kept ones, or the drifts. */
fit fitter_fit(const fitter *with, const double *values, stretch within, step place);
/* The sharp step with the highest gain, which is 0 if there is no room for one. */
fit fitter_best_step(const fitter *with, stretch within);
/* The even rise with the highest gain, searched for from `start`. */
fit fitter_best_ramp(const fitter *with, stretch within, step start);
/* The first run of a sharp step. Here strays have their say, but each no more than one run's. */
size_t fitter_locate(const fitter *with, stretch within, step rough);
