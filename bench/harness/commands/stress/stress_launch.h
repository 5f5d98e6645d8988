/* Runs a phase of `stress` in a worker, and says how it went. */
#pragma once

#include "commands/allocator_report.h"
#include "commands/stress/stress_exchange.h"
#include "render/page.h"

extern const char *const stress_phase_names[]; /* ends with NULL */

typedef struct phase_result {
    stress_phase phase;
    const allocator *allocator; /* NULL for the mix */
    /* A finding is corrupt, leak, guard, crash, hang or oom. Otherwise it is ok, untried,
     * too-short, interrupted, skipped or not-run. */
    const char *status;
    bool is_finding;
    const char *blamed, *block, *detail; /* the first is a label; "" where they do not apply */
    const char *repeat;                  /* the command */
    int64_t refusals, wall_ns;
} phase_result;

typedef struct stress_session {
    allocator_list allocators;
    text_list mix_environment;
    stress_plan plan;
    int64_t timeout_ns;
    phase_result *phases; /* the mix, and then each allocator's others */
    size_t phase_count;
    /* The rest is of the mix. */
    int64_t balance; /* at the latest drain, if there was one */
    int64_t peak_resident;
    stress_counts counts;
} stress_session;

/* The allocators of the mix share one process, so this gives up if two are one library, or if
 * their tunings disagree. */
text_list stress_mix_environment(allocator_list allocators);
void stress_launch_mix(stress_session *session);
/* The result comes with its phase and its allocator. */
void stress_launch_phase(const stress_session *session, phase_result *result);

/* stress_report.c */
void stress_present_mix(const page *to, const stress_session *session);
void stress_present_phases(const page *to, const stress_session *session);
/* Fills in the JSON, and settles a claim for each phase. */
void stress_record(allocator_report *to, const stress_session *session);
