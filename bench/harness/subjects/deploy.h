/* An allocator as a user deploys it: preloaded, with its tuning, and without memsys. */
#pragma once

#include "process/process.h"
#include "process/tracer.h"
#include "subjects/allocators.h"

/* The library to preload. */
const char *deploy_file(const allocator *which);
/* Changes to the environment, for a process_request. */
text_list deploy_environment(const allocator *which);
bool deploy_is_same_file(const char *a, const char *b);
/* Whether the program's calls of malloc would reach this allocator. The dynamic loader is asked,
 * and stops before the program starts. Only a static program, which has no loader, runs. */
bool deploy_check(const allocator *which, text_list arguments, problem *error);
/* If the program links jemalloc, mimalloc or tcmalloc: that one, as the reference, and then those
 * of the chosen that can take its place. Otherwise none. Gives up if one that the user named
 * cannot, or if no allocator can be put into the program. */
allocator_list deploy_against_own(allocator_list chosen, bool are_defaults, text_list arguments);
/* Those allocators under the same labels, whatever the program links, so that a suite has the same
 * contenders everywhere. The first is the reference. Gives up if one cannot serve the program. */
allocator_list deploy_each(allocator_list all, text_list arguments);
/* Why a traced run does not prove that the allocator served it, with the remedy; NULL if it does.
 */
const char *deploy_doubt(const tracer_report *traced);
