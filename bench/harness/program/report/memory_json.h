/* The keys of the parts of a report that say where memory goes. For report_json.c. */
#pragma once

#include "base/json_table.h"

extern const json_key memory_json_resident[], memory_json_growth[], memory_json_live[],
    memory_json_peak[], memory_json_allocation[], memory_json_point[], memory_json_series[];
