/* A comparison, for people and for programs. */
#ifndef HARNESS_CHANGES_H
#define HARNESS_CHANGES_H

#include "benchmark/analysis/comparison.h"
#include "render/page.h"

#include <jansson.h>

/* The tables and notes. Unless `every_cell`, those with nothing to say are only counted, and long
 * lists are cut, so that the whole fits a pull request's comment. */
void changes_write(const page *to, const comparison *whole, bool every_cell);
/* Only what fails the comparison, if anything does. */
void changes_write_failures(const page *to, const comparison *whole);
/* The outcome, and how many cells were really judged. */
void changes_write_outcome(const page *to, const comparison *whole);
const char *changes_outcome(const comparison *whole);

json_t *changes_to_json(const comparison *whole);
void changes_write_junit(FILE *stream, const comparison *whole);

/* What every kind of comparison has. */
/* "Failed: judged 8 of 10 cells (4 worse, 4 same, 2 added)", from a count for each verdict. */
const char *changes_tally(enum exit_status status, const size_t *tally, const char *things);
tone changes_tone(const comparison_rules *rules, verdict which, bool advice);
void changes_write_notes(const page *to, text_list notes);
json_t *changes_json_head(enum exit_status status, const char *outcome, const char *refusal,
                          const comparison_rules *rules, const size_t *tally, text_list notes);
/* A whole number is written as one, and what is not finite as null. */
json_t *changes_json_number(double value);
/* "peak RSS" is peak_rss, and "alloc p99.9" is alloc_p999. */
const char *changes_identifier(const char *name);

/* "churn x2", with the pass if it is no timing. */
const char *changes_workload(const judgement *item);
/* "jemalloc/on". */
const char *changes_subject(const judgement *item);
/* The change in the figure itself: that of a metric where higher is better falls as it gets worse.
 */
estimate changes_shown(const check *result);
/* "+12.3%". */
const char *changes_percent(double change);
/* "time worse: +25.0% (+21.2% to +28.9%)". */
const char *changes_describe(const comparison *whole, const check *result);

#endif
