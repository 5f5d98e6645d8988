/* What check, stress and soak have in common: claims about allocators, which end as a last line,
 * an exit status, --json and --junit. */
#pragma once

#include "base/output.h"
#include "outcome/outcome.h"
#include "subjects/allocators.h"

#define ALLOCATOR_REPORT_OPTIONS(settings)                                                         \
    {"json", "FILE", OPTION_FILE, offsetof(settings, json), .help = "Write the results as JSON"},  \
        OUTCOME_JUNIT_OPTION(settings)

typedef struct allocator_report {
    output *json, *junit;
    json_t *document;
    claim_list claims;
} allocator_report;

/* Before the work starts. The document begins with the format, the command and the allocators. */
allocator_report allocator_report_open(const char *command_name, const char *json_path,
                                       const char *junit_path, allocator_list allocators);
/* Writes both files and the last line, and returns the exit status. */
int allocator_report_close(allocator_report *report);

/* In a list such as --skip's, an item is NAME, or LABEL:NAME for one allocator. */
bool allocator_is_named_with(text_list list, const allocator *subject, const char *name);
/* Gives up at an unknown label, or at a name that is no known thing of that kind. */
void allocator_require_names(const char *flag, text_list list, allocator_list allocators,
                             const char *kind, text_list known);
