/* Two reports of exec, judged. docs/leaks.md gives the rules. Counts need no statistics. */
#pragma once

#include "program/analysis/exec_check.h"

comparison exec_comparison_make(const program_report *before, const program_report *after,
                                comparison_rules rules);
