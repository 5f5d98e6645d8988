/* The output that check, stress and soak have in common: --json and --junit. */
#ifndef HARNESS_FINDINGS_H
#define HARNESS_FINDINGS_H

#include "base/output.h"
#include "render/junit.h"
#include "subjects/allocators.h"

#define FINDINGS_OPTIONS(settings)                                                                 \
    {"json", "FILE", OPTION_FILE, offsetof(settings, json), .help = "Write the results as JSON"},  \
    {                                                                                              \
        "junit", "FILE", OPTION_FILE, offsetof(settings, junit),                                   \
            .help = "Write the results as JUnit XML"                                               \
    }

typedef struct findings {
    output *json, *junit;
    json_t *document;
    junit_suite suite;
} findings;

/* Before the work starts. The document begins with the format, the command and the allocators. */
findings findings_open(const char *command_name, const char *json_path, const char *junit_path,
                       allocator_list allocators);
/* Writes both files, and returns the exit status: a finding if any case of the suite failed. */
int findings_close(findings *results);
/* null for "". */
json_t *findings_text(const char *text);

#endif
