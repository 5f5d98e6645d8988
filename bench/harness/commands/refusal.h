/* What check and stress need, to let the kernel refuse an allocator and nobody else. Both start
 * their threads first, and turn the refusals on only while those threads do nothing but call the
 * allocator and look at its blocks. */
#pragma once

#include "backends/backend.h"

/* Returns NULL, or why nothing can be refused here. `refuses` is that of
 * kernel_calls_refuse, or NULL if a limit is to do the refusing. */
const char *refusal_start(bool (*refuses)(const char *call));
/* Each thread calls this before the refusals begin. It does not call the backend. */
void refusal_prepare_thread(const memsys_backend *backend);

#define REFUSAL_NONE_MET "the allocator asked the kernel for nothing that could be refused"
