/* Runs the stress worker, and says how it went. */
#pragma once

#include "commands/allocator_report.h"
#include "commands/stress/stress_exchange.h"
#include "render/page.h"

typedef struct stress_result {
    allocator_list allocators;
    stress_plan plan;
    /* ok, corrupt, leak, guard, crash, hang, oom, too-short or interrupted. */
    const char *status;
    bool is_finding;
    const char *in_use, *block, *damage; /* "" where they do not apply */
    const char *repeat;                  /* the caller's to set */
    stress_counts counts;
    int64_t balance; /* at the latest drain, if there was one */
    int64_t wall_ns, peak_resident;
} stress_result;

/* All the allocators share one process, so this fails if two are one library, or if their tunings
 * disagree. */
bool stress_environment(allocator_list allocators, text_list *environment, problem *error);
stress_result stress_launch(allocator_list allocators, text_list environment, stress_plan plan,
                            int64_t patience_ns);

/* stress_report.c */
void stress_present(const page *to, const stress_result *result);
void stress_record(allocator_report *to, const stress_result *result);
/* Lists the one claim of the run, and settles it. */
void stress_add_claim(claim_list *claims, const stress_result *result);
