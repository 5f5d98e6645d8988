/* How `snapshot` asks a running `exec` for a report. The two meet at a socket in the abstract
 * namespace, each checks that the other is the same user's, and the program sees nothing of it. */
#ifndef HARNESS_INQUIRY_H
#define HARNESS_INQUIRY_H

#include "base/problem.h"

#include <stdint.h>
#include <stdio.h>

#define INQUIRY_NO_MEMORY                                                                          \
    "its exec has no memory for the report; raise that process's limit (ulimit -v), or lower "     \
    "--top"

typedef enum inquiry_form { INQUIRY_TEXT, INQUIRY_JSON, INQUIRY_HTML, INQUIRY_FORMS } inquiry_form;

typedef struct inquiry {
    uint32_t form;
    uint32_t top; /* as --top */
} inquiry;

/* Writes the report, or returns false with the reason why there is none. */
typedef bool inquiry_answer(inquiry asked, FILE *reply, problem *error, void *context);

/* A descriptor, or -1 if the system forbids it. */
int inquiry_listen(const char *name);
/* Answers those who wait. It waits for nobody, and at most a second for one who stalls. */
void inquiry_serve(int listener, inquiry_answer *answer, void *context);
/* The whole report, in the arena, or NULL. */
const char *inquiry_ask(const char *name, inquiry asked, problem *error);

#endif
