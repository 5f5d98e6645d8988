/* An allocator as a user deploys it: preloaded, with its tuning, and without memsys. */
#pragma once

#include "process/process.h"
#include "process/tracer.h"
#include "subjects/allocators.h"

/* The library to preload. */
const char *deploy_file(const allocator *which);
/* Changes to the environment, for a process_request. */
text_list deploy_environment(const allocator *which);
/* The same as the start of a shell command, from its name, file and tuning alone. */
const char *deploy_prefix(const allocator *which);
/* Whether the program's calls of malloc would reach this allocator. The dynamic loader is asked,
 * and stops before the program starts. Only a static program, which has no loader, runs. */
bool deploy_check(const allocator *which, text_list arguments, problem *error);
/* Why a traced run does not prove that the allocator served it, with the remedy; NULL if it does.
 */
const char *deploy_doubt(const tracer_report *traced);
