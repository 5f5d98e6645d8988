/* From stacks to the boxes of a flame graph. */
#pragma once

#include "program/report/report.h"

/* Browsers flatten what is nested more than 512 deep. */
enum { CALL_GRAPH_DEEPEST = 300 };

report_graph call_graph_of(report_groups groups, bool by_count);
