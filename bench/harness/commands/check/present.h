/* The results of `check`, for people and for programs. */
#ifndef HARNESS_CHECK_PRESENT_H
#define HARNESS_CHECK_PRESENT_H

#include "commands/check/checks.h"
#include "render/findings.h"
#include "render/page.h"

void check_present(const page *to, const check_results *results);
void check_record(findings *to, const check_results *results);

#endif
