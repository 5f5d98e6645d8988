/* A user's own workload, from a shared library. */
#pragma once

#include "base/text.h"
#include "workloads/workload.h"

/* Whether a user means a library by this, and not a workload's name. */
bool workload_library_is_path(const char *text);
/* The library stays loaded. Returns NULL if it is no sound workload of this interface. */
const workload *workload_library_load(const char *path, problem *error);
