/* A command that judges, and cannot do its job, has judged nothing. Its last line, its JSON and its
 * JUnit then say so, or a pipeline would read those of an earlier run. */
#pragma once

#include "base/command.h"

/* From now on, give_up does that, if the command judges, as each with --junit does. */
void refusal_prepare(const command *which, const void *settings, text_list operands);
/* Takes back a pass if the command's final status is another, because an output was not written.
 * The JSON keeps its figures. */
void refusal_confirm(int status);
