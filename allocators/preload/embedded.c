/* What the shim tells a copy of memsys in the program, and learns from it: see backends/backend.h.
 */
#include "preload/shim.h"

#include <stdio.h>

static int64_t (*count_unseen)(void);
static int64_t inherited_unseen; /* a forked child is not charged for these */

memsys_shim_hook MEMSYS_SHIM_HOOK;

SHIM_EXPORT bool MEMSYS_SHIM_HOOK(const char *backend, int64_t (*unseen_blocks)(void))
{
    if (shim_current_route() == SHIM_ASIDE || !shim.settings.follows)
        return false;
    shim.process->has_own_backend |= unseen_blocks != NULL;
    if (unseen_blocks)
        __atomic_store_n(&count_unseen, unseen_blocks, __ATOMIC_RELAXED);
    else if (backend)
        snprintf(shim.process->backend, sizeof shim.process->backend, "%s", backend);
    return true;
}

static int64_t unseen_now(void)
{
    int64_t (*count)(void) = __atomic_load_n(&count_unseen, __ATOMIC_RELAXED);
    return count ? count() : 0;
}

void shim_embedded_inherit(void)
{
    shim.process->has_own_backend = count_unseen != NULL;
    inherited_unseen = unseen_now();
}

void shim_embedded_end(void)
{
    shim.process->own_backend_blocks = unseen_now() - inherited_unseen;
}
