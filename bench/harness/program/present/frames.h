/* Frames and stacks, for people and as JSON. */
#pragma once

#include "profile/analyse/snapshot.h"

#include <jansson.h>

/* "parse(char const*) at main.cpp:12", with a short name. NULL is a stack that has no site. */
const char *frames_show_site(const memsys_frame *site);
/* As the leak report has them, a line each. */
const char *frames_show_stack(const memsys_profile *profile, const memsys_stack *stack);
/* One of the library's text reports, for a page to escape. */
const char *frames_show_report(memsys_profile *profile, memsys_report_format format, size_t most);
/* With full names. NULL gives null. */
json_t *frames_frame_to_json(const memsys_frame *frame);
json_t *frames_stack_to_json(const memsys_profile *profile, const memsys_stack *stack);
