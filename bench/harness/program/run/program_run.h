/* Runs the user's program under the shim, and writes its report. */
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef struct exec_settings {
    text_list allocators, tuning, suppressions, scope;
    const char *json, *junit, *html, *profile, *record;
    const char *budget_blocks, *budget_bytes, *new_suppressions;
    bool peak, leaks, lost, debug, wait; /* `lost` needs `leaks` too */
    int profile_format;                  /* an index of program_run_formats */
    int64_t sample_bytes, top, error_exitcode, watch_ns, duration_ns;
    double sample_rate;
} exec_settings;

/* It ends with NULL. */
extern const char *const program_run_formats[];

/* Returns the exit status, or dies of the signal that killed the program. */
int program_run_exec(const exec_settings *settings, text_list program);
