/* Runs the stress worker, and says how it went. */
#pragma once

#include "commands/allocator_report.h"
#include "commands/stress/phase.h"
#include "commands/stress/stress_exchange.h"
#include "render/page.h"

extern const char *const stress_phase_names[]; /* ends with NULL */

typedef struct phase_result {
    const allocator *allocator;
    stress_phase phase;
    /* ok, corrupt, leak, crash, hang, oom, untried, interrupted, skipped or not-run. */
    const char *status;
    bool is_finding;
    const char *detail; /* may be "" */
    const char *repeat;
    int64_t refusals, wall_ns;
} phase_result;

/* All but the phases is about the mix. */
typedef struct stress_result {
    allocator_list allocators;
    stress_plan plan;
    /* ok, corrupt, leak, guard, crash, hang, oom, too-short, interrupted or skipped. */
    const char *status;
    bool is_finding;
    const char *in_use, *block, *damage; /* "" where they do not apply */
    const char *repeat;                  /* the caller's to set */
    stress_counts counts;
    int64_t balance; /* at the latest drain, if there was one */
    int64_t wall_ns, peak_resident;
    phase_result *phases;
    size_t phase_count;
} stress_result;

/* All the allocators share one process, so this fails if two are one library, or if their tunings
 * disagree. */
bool stress_environment(allocator_list allocators, text_list *environment, problem *error);
stress_result stress_launch(allocator_list allocators, text_list environment, stress_plan plan,
                            int64_t patience_ns);
/* Of a worker that did not come to its own end. */
const char *stress_explain_ending(const process_outcome *outcome, const char **status);

/* phase_launch.c. The result comes with its allocator and its phase. */
void stress_launch_phase(phase_result *result, stress_plan plan, int64_t patience_ns);

/* stress_report.c */
void stress_present_mix(const page *to, const stress_result *result);
void stress_present_phases(const page *to, const stress_result *result);
void stress_record(allocator_report *to, const stress_result *result);
/* Lists and settles a claim for the mix, and one for each phase on each allocator. */
void stress_add_claims(claim_list *claims, const stress_result *result);
