/* The results of `check`, for people and for programs. */
#pragma once

#include "commands/allocator_report.h"
#include "commands/check/check_runner.h"
#include "render/page.h"

/* The failing call, if there is one, and the detail. */
const char *check_explanation(const check_result *result);
/* A sentence if an expected failure has passed, else NULL. */
const char *check_surprise(const check_result *result);
void check_present(const page *to, const check_results *results);
void check_record(allocator_report *to, const check_results *results);
