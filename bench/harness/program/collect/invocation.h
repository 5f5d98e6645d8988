/* How a running process was started, as far as the kernel's files still tell. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Its arguments as ps shows them, or else its name. */
text_list invocation_arguments(pid_t id);
/* The words that start the same program from our folder. Where the process has written a title
 * over its arguments, they end in "ARGUMENT...". */
text_list invocation_command(pid_t id);
/* A line for a shell, which runs that command under `exec --watch`. */
const char *invocation_line(text_list words);
