/* What `exec` was asked to judge of a program, and what its report says of each claim. */
#pragma once

#include "outcome/claims.h"
#include "program/report/report.h"

/* A clause that names the process. */
const char *program_describe_problem(const shim_problem *found);
/* The list is empty unless leaks or growth were asked for. */
claim_list program_claims(const program_report *report);
/* The first crash of a descendant or misuse of the heap, even if no verdict was asked for; or NULL.
 */
const char *program_claims_fault(const program_report *report);
/* False for a report from the middle of a watch, whose files state no outcome. */
bool program_claims_are_final(const program_report *report);
/* For the last line. */
const char *program_claims_summary(const program_report *report, const claim_list *claims);
/* Why the blocks that are charged may not be all that a sound run would give, or NULL. */
const char *program_claims_gap(const program_report *report);
