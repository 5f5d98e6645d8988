/* Test results as JUnit XML, which most CI services show. Any bytes are safe in any text. */
#ifndef HARNESS_JUNIT_H
#define HARNESS_JUNIT_H

#include <stdio.h>

/* It passed if `failure` and `skipped` are both NULL. */
typedef struct junit_case {
    const char *group; /* the class name, by which CI services fold cases */
    const char *name;
    const char *failure; /* why it failed */
    const char *skipped; /* why it was not judged */
    const char *output;  /* may be NULL */
    double seconds;
} junit_case;

typedef struct junit_suite {
    const char *name;
    junit_case *cases;
    size_t count;
} junit_suite;

void junit_add(junit_suite *suite, junit_case result);
void junit_write(FILE *stream, const junit_suite *suite);

#endif
