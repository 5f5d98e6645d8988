/* How `snapshot` asks a running `exec` for a report. The two meet at a socket in the abstract
 * namespace, each checks that the other is the same user's, and the program sees nothing of it. */
#pragma once

#include "base/problem.h"

#include <stdint.h>
#include <stdio.h>

typedef struct control_request {
    uint32_t detail; /* what the report must be enough for */
    uint32_t top;    /* as --top */
    uint32_t scans;  /* as --lost */
} control_request;

/* Writes JSON, or gives up. It runs in a copy of this process, so whatever memory it takes is given
 * back, and a lack of it ends only the copy. */
typedef void control_answer(control_request asked, FILE *reply, void *context);

/* Comes before the answer, for what only this process may do, such as to trace its descendants. */
typedef void control_prepare(control_request asked, void *context);

/* A descriptor, or -1 if the system forbids it. */
int control_socket_listen(const char *name);
/* Answers those who wait. It waits for nobody, and at most a second for one who stalls. */
void control_socket_serve(int listener, control_prepare *prepare, control_answer *answer,
                          void *context);
/* The stream on which the JSON comes, for the caller to close; or NULL. */
FILE *control_socket_ask(const char *name, control_request asked, problem *error);
