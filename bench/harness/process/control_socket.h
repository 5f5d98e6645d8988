/* How `snapshot` asks a running `exec` for a report. The two meet at a socket in the abstract
 * namespace, each checks that the other is the same user's, and the program sees nothing of it. */
#pragma once

#include "base/problem.h"

#include <stdint.h>
#include <stdio.h>

#define CONTROL_NO_MEMORY                                                                          \
    "its exec has no memory for the report; raise that process's limit (ulimit -v), or lower "     \
    "--top"

typedef enum control_form { CONTROL_TEXT, CONTROL_JSON, CONTROL_HTML, CONTROL_FORMS } control_form;

typedef struct control_request {
    uint32_t form;
    uint32_t top; /* as --top */
} control_request;

/* Writes the report, or returns false with the reason why there is none. */
typedef bool control_answer(control_request asked, FILE *reply, problem *error, void *context);

/* A descriptor, or -1 if the system forbids it. */
int control_socket_listen(const char *name);
/* Answers those who wait. It waits for nobody, and at most a second for one who stalls. */
void control_socket_serve(int listener, control_answer *answer, void *context);
/* The whole report, in the arena, or NULL. */
const char *control_socket_ask(const char *name, control_request asked, problem *error);
