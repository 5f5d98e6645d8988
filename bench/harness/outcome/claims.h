/* What a command was asked to judge: a cell, a check, a process or a shard. The command lists its
 * claims first. Each starts as not judged, and only evidence passes or fails it, so whatever the
 * command overlooks is never a pass. outcome.h turns the list into the exit status. */
#pragma once

#include <stddef.h>

/* A claim only moves down this list, so the order in which the evidence comes does not matter. */
typedef enum claim_state {
    CLAIM_OPEN, /* there is no evidence yet: not judged */
    CLAIM_PASSED,
    CLAIM_IN_DOUBT, /* evidence is missing, or two counts disagree: not judged */
    CLAIM_FAILED,
    CLAIM_WAIVED /* the user took it off the list by name */
} claim_state;

typedef struct claim {
    const char *group; /* by which CI services fold cases, such as an allocator; may be NULL */
    const char *name;
    claim_state state;
    const char *reason;  /* the first that was given for this state; NULL if it passed */
    const char *details; /* longer text, for JUnit alone; may be NULL */
    double seconds;
} claim;

typedef struct claim_list {
    const char *command; /* names the JUnit suite */
    claim **items;
    size_t count;
} claim_list;

/* The claim is in the arena, and never moves. */
claim *claims_add(claim_list *list, const char *group, const char *name);
size_t claims_count(const claim_list *list, claim_state state);

/* A reason is a clause without a full stop. That of a doubt gives the cause and the remedy. */
void claim_pass(claim *which);
__attribute__((format(printf, 2, 3))) void claim_doubt(claim *which, const char *format, ...);
__attribute__((format(printf, 2, 3))) void claim_fail(claim *which, const char *format, ...);
__attribute__((format(printf, 2, 3))) void claim_waive(claim *which, const char *format, ...);
