/* The one place that turns claims into a verdict. The exit status, the last line, the JSON's
 * `outcome` and the JUnit cases all come from the same list, so they cannot disagree. */
#pragma once

#include "base/problem.h"
#include "outcome/claims.h"

#include <jansson.h>
#include <stdio.h>

/* The row of --junit, for a command whose settings have a `const char *junit`. */
#define OUTCOME_JUNIT_OPTION(settings)                                                             \
    {                                                                                              \
        "junit", "FILE", OPTION_FILE, offsetof(settings, junit),                                   \
            .help = "Write a JUnit test case for each thing that is judged"                        \
    }

/* EXIT_FINDING if any claim failed, else EXIT_TROUBLE if any was not judged, else EXIT_WELL. */
enum exit_status outcome_status(const claim_list *claims);

/* One printable line. It starts with "Passed: ", "Failed: " or "Not judged: ", goes on with the
 * summary, and names the first claim that kept it from passing. The summary is a clause without a
 * full stop; NULL gives a count of the claims. */
const char *outcome_line(const claim_list *claims, const char *summary);
/* {"result", "failed", "not_judged"}; each entry of the two lists is {"claim", "reason"}. */
json_t *outcome_to_json(const claim_list *claims);
/* A claim that was not judged is an error, and one that was waived is skipped. */
void outcome_write_junit(FILE *stream, const claim_list *claims);

/* How a command that judges ends: writes JUnit, if that stream is not NULL, and the last line on
 * the screen, if there is a claim. Returns the exit status. */
int outcome_conclude(const claim_list *claims, const char *summary, FILE *screen, FILE *junit);
/* Whether the latest such ending was a pass. */
bool outcome_has_passed(void);
