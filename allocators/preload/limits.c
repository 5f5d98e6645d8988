/* The store reserves gigabytes, which count against a limit that the program sets for itself. So it
 * gives back first what it would not have taken under that limit. */
#include "base/host.h"
#include "preload/next.h"
#include "preload/shim.h"
#include "profile/capture/store.h"

/* A child of vfork shares our memory, but not our limits. */
SHIM_EXPORT int prlimit(pid_t id, enum __rlimit_resource resource, const struct rlimit *limit,
                        struct rlimit *earlier)
{
    bool is_of_memory = limit && (resource == RLIMIT_AS || resource == RLIMIT_DATA);
    if (is_of_memory && shim_current_route() != SHIM_ASIDE && !memsys_is_sandboxed() &&
        shim_getpid() == shim.pid && (id == 0 || id == shim.pid))
        shim_segment_shrink_store(memsys_store_room((int)resource, limit->rlim_cur));
    return SHIM_NEXT(prlimit)(id, resource, limit, earlier);
}

SHIM_EXPORT int prlimit64(pid_t id, enum __rlimit_resource resource, const struct rlimit64 *limit,
                          struct rlimit64 *earlier)
{
    return prlimit(id, resource, (const struct rlimit *)limit, (struct rlimit *)earlier);
}

SHIM_EXPORT int setrlimit(enum __rlimit_resource resource, const struct rlimit *limit)
{
    return prlimit(0, resource, limit, NULL);
}

SHIM_EXPORT int setrlimit64(enum __rlimit_resource resource, const struct rlimit64 *limit)
{
    return prlimit(0, resource, (const struct rlimit *)limit, NULL);
}
