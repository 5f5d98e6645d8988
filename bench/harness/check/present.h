/* The results of `check`, for people and for programs. */
#ifndef HARNESS_CHECK_PRESENT_H
#define HARNESS_CHECK_PRESENT_H

#include "check/checks.h"
#include "report/page.h"
#include "stress/findings.h"

void check_present(const page *to, const check_results *results);
void check_record(findings *to, const check_results *results);

#endif
