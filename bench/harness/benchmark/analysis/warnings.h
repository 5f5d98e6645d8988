/* When a figure should not be trusted. The rows' `warnings` column holds these words. */
#pragma once

#include "benchmark/analysis/cells.h"

#define WARNING_NOISY "noisy"
#define WARNING_FEW_ROUNDS "few-rounds"
#define WARNING_OVERSUBSCRIBED "more-threads-than-cpus"
#define WARNING_SHARED_CORES "threads-share-cores"
#define WARNING_BACKGROUND "background-thread"
#define WARNING_LOST_CPU "lost-cpu"
#define WARNING_TUNING "doubtful-tuning"
#define WARNING_PRELOAD_DROPPED "preload-dropped"
#define WARNING_TIMED_APART "timed-apart"
#define WARNING_TOO_SLOW "too-slow"
#define WARNING_PROCESS_ENDED "process-ended"

enum { WARNINGS_FEWEST_ROUNDS = 8, WARNINGS_NOISE_PERCENT = 15, WARNINGS_LOST_PERCENT = 5 };
/* A loss is in a few slices, and so much is trimmed away. */
enum { WARNINGS_LOST_PERCENT_IN_SLICES = 20 };
enum { WARNINGS_BACKGROUND_PART = 200 };

/* A thread of the sample was kept off its CPU for long enough to matter. */
bool warnings_lost_cpu(const row *sample);
/* The allocator's own threads used enough CPU time to matter. */
bool warnings_works_in_background(const row *sample);
/* The cell's ratio to the reference moves widely, and the rounds have not yet made up for that. */
bool warnings_is_noisy(const cell_group *group, const cell *samples);
/* Fills in the warnings of a finished run. */
void warnings_annotate(row_list rows);
void warnings_add(row *sample, const char *warning);
bool warnings_has(const row *sample, const char *warning);
