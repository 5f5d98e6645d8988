#include "commands/refusal.h"

#include "base/arena.h"
#include "benchmark/measure/worker/kernel_calls.h"
#include "memsys/inline.h"

#include <errno.h>
#include <stdlib.h>

const char *refusal_start(bool (*refuses)(const char *call))
{
#ifdef MEMSYS_SANITIZED
    (void)refuses;
    return "this build has a sanitizer, which ends the process when it is refused memory";
#else
    if (refuses && !kernel_calls_refuse(refuses))
        return arena_format("the system calls cannot be intercepted (%s), which needs seccomp's "
                            "user notification of Linux 5.5",
                            strerror(errno));
    return NULL;
#endif
}

/* The loader takes a library's thread-local data from our own malloc, at the first use, and aborts
 * if it gets none. A preloaded library would not meet that, so our malloc gets room beforehand. */
void refusal_prepare_thread(const memsys_backend *backend)
{
    if (backend == memsys_backend_system())
        return;
    void *volatile room = malloc(60 << 10);
    free(room);
}
