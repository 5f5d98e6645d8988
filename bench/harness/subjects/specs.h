/* Workloads as users name them: name[:key=value]..., or with the path of a library for the name. */
#pragma once

#include "base/text.h"
#include "workloads/workload.h"

typedef struct spec {
    const workload *workload;
    const char *source;     /* its name, or the path of its library */
    workload_config config; /* the values alone; threads, scale and seed are the caller's to set */
    const char *params;     /* every parameter in its standard spelling, defaults too */
    bool was_named;         /* and did not just come with a suite */
} spec;

typedef struct spec_list {
    spec *items;
    size_t count;
} spec_list;

text_list specs_known(void);
/* The same, and the names of the suites. */
text_list specs_and_suites(void);
bool specs_has_suite(text_list names);
bool spec_parse(const char *text, spec *parsed, problem *error);
/* Text that spec_parse turns into the same spec. */
const char *spec_text(const spec *parsed);
/* Also takes `all`, `quick` and `mechanisms`, which name suites. No names at all is `all`. */
bool specs_parse(text_list names, spec_list *list, problem *error);
/* A parameter's choices or range, as text. */
const char *spec_allowed(const workload_parameter *parameter);
