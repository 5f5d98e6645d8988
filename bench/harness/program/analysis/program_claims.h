/* What `exec` was asked to judge of a program, and what the evidence says of each claim. A live run
 * and its saved JSON both fill in the same evidence, so they reach the same outcome. */
#pragma once

#include "outcome/claims.h"
#include "process/ending.h"
#include "subjects/shim/shim.h"

typedef struct leak_evidence {
    bool is_asked, only_lost, is_over_budget;
    int64_t blocks, bytes; /* charged */
    bool has_suppressed;
    bool lacks_blocks;   /* some that could be charged have no record */
    bool has_unknown;    /* some are not known to be lost or reachable */
    text_list unscanned; /* why, a sentence for each cause */
} leak_evidence;

typedef struct growth_evidence {
    const char *verdict; /* as the JSON spells it; NULL unless the program is watched */
    const char *detail;
    bool lacks_stacks;
} growth_evidence;

typedef struct program_evidence {
    const process_outcome *outcome;
    bool was_ended; /* by --duration */
    const shim_counts *counts;
    leak_evidence leaks;
    growth_evidence growth;
} program_evidence;

/* After --duration, only a crash is a failure. */
bool program_has_failed(const process_outcome *outcome, bool was_ended);
/* A clause that names the process. */
const char *program_describe_problem(const shim_problem *found);
/* The list is empty unless leaks or growth were asked for. */
claim_list program_claims(const program_evidence *evidence);
/* For the last line. */
const char *program_claims_summary(const program_evidence *evidence, const claim_list *claims);
/* Why the blocks that are charged may not be all that a sound run would give, or NULL. */
const char *program_claims_gap(const program_evidence *evidence);
