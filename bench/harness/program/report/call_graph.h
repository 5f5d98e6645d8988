/* From stacks to the boxes of a flame graph, and of the bottom-up view. */
#pragma once

#include "program/report/report.h"

/* Browsers flatten what is nested more than 512 deep. */
enum { CALL_GRAPH_DEEPEST = 300 };

typedef enum call_graph_weight { WEIGH_BYTES, WEIGH_COUNT, WEIGH_TEMPORARY } call_graph_weight;

report_view call_graph_view(report_groups groups, call_graph_weight weight);
