/* A folder of runs, boiled down to one value for each run, cell and figure. */
#pragma once

#include "benchmark/analysis/cells.h"
#include "benchmark/rows/metrics.h"
#include "outcome/claims.h"
#include "statistics/steps.h"

typedef struct past_run {
    const char *id, *file;
    const char *commit;        /* its run_id, if it has none */
    const char *date;          /* may be empty */
    int64_t when, started;     /* in seconds: of its date, and from its run_id; 0 if unknown */
    size_t place;              /* in the order of time */
    size_t machine, toolchain; /* numbers that are equal where those are alike */
} past_run;

typedef struct reading {
    const past_run *run;
    double value; /* a cost, so that more is worse; NaN if it was not measured */
    double drift; /* see steps.h */
} reading;

/* Something that is followed from run to run. */
typedef struct figure {
    const char *check; /* its name in the JSON, which is that of `compare` */
    const char *name;
    bool (*applies)(const row *sample);
    reading (*read)(const cell *samples, const cell *reference);
    const char *(*show)(double value); /* NULL if the value means nothing to a reader */
    double threshold;                  /* 0.05 is 5% */
    /* A figure that may be 0 must also move by so much. */
    double floor;
    /* A logarithm: so large a change may be the machine's, though no reference shows it. */
    double allowance;
    bool is_count; /* it repeats, and depends on the toolchain but not on the machine */
} figure;

extern const figure past_figures[];
extern const size_t past_figure_count;

/* One figure of one cell. */
typedef struct past_series {
    const row *first;  /* it has only the columns that name the cell */
    const char *title; /* "churn x2" */
    const figure *figure;
    reading *readings; /* the oldest first */
    size_t count;
    const past_run *last_run; /* that had the cell, with a value or without */
    /* From past_judge, which also takes out the readings without a value. */
    double *logarithms;
    double threshold; /* a logarithm too */
    step_list steps;
} past_series;

typedef struct past {
    past_run **runs; /* the oldest first; at least one */
    size_t run_count;
    past_series *series; /* those of one title stand together */
    size_t count;
} past;

/* Each file that cannot be used adds a claim that is not judged. Gives up if none can. */
past past_read(text_list paths, bool allow_missing, claim_list *claims);

/* A step or a creep that the machine cannot explain. */
typedef struct past_change {
    const past_series *series;
    const past_run *previous, *first, *last; /* as in steps.h, with the run before them */
    const past_run *earliest; /* that could have done it: `first`, unless runs lack the figure */
    double change;            /* 0.1 is 10% worse */
    double before, after;     /* on the machine of `last`; may be NaN */
    bool is_accepted;
    bool fails; /* it is neither mended nor accepted */
} past_change;

typedef struct past_rules {
    double threshold; /* in percent; NaN for each figure's own */
    text_list accepted;
    bool allow_missing;
} past_rules;

typedef struct past_verdict {
    past_change *changes; /* the oldest first */
    size_t count;
    claim_list claims;
    text_list notes;
} past_verdict;

/* Adds to the verdict's claims. */
void past_judge(past *all, past_rules rules, past_verdict *verdict);
/* Adds a note if a step in the counts, or in the other figures, could hide at some commit. */
void past_note_breaks(const past *all, bool of_counts, text_list *notes);
/* Of a reading. For a count, it is the toolchain. */
size_t past_machine_of(const past_series *own, size_t nth);
/* A full hash is cut to the length that people type. */
const char *past_short_name(const past_run *run);
/* The commit at which the change began, or the range of those at which it could have. */
const char *past_suspects(const past_change *change);
