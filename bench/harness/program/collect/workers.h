/* Growth in single processes. A server that replaces its workers, or whose workers are killed at a
 * memory limit, has a level sum while each of them leaks. So every process has a history of its
 * own, from its start, which is judged as the whole program's is and dropped when it ends.
 *
 * Nothing of a list is in the arena. All zeros is an empty one. */
#pragma once

#include "program/collect/history.h"
#include "program/collect/stack_totals.h"

typedef struct worker_list {
    MEMSYS_LIST(struct worker *) running;        /* by slot, which only rises */
    MEMSYS_LIST(struct worker_finding) findings; /* of those that have ended: one for each place */
    double latest_end;                           /* in seconds of the watch */
    double longest_steady_life;                  /* of those that have ended */
    /* Those that ended without a verdict while their live bytes rose, and when the latest did. */
    size_t doubtful;
    double latest_doubt;
    double rising_seconds; /* the sum of their lives, and of the brief ones that rose throughout */
} worker_list;

/* For a process that was alone so far, so that the whole program's history is its own. It does
 * nothing once the list has heard of any. */
void workers_adopt_first(worker_list *workers, uint32_t slot, const history *past);
/* `now` is in seconds of the watch. */
void workers_note(worker_list *workers, const stack_totals_process_state *process, double now,
                  growth_rules rules);
/* When the first of them wants its next point; infinity if none runs. */
double workers_next_seconds(const worker_list *workers);
/* Whether one has ended in the later half of the watch. */
bool workers_are_replaced(const worker_list *workers, double now);
/* Makes the whole program's verdict `growing` if it was not, and workers grow. A steady sum
 * is not enough either if workers rose for a quarter of the watch, and have not levelled off. */
void workers_judge(const worker_list *workers, growth_rules rules, growth *whole);
void workers_free(worker_list *workers);
