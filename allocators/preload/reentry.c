/* A call that finds its thread already inside the profiler comes from a signal handler, or from a
 * program that has left such a handler by a jump. In the second case nobody would ever take the
 * thread out again. The stack tells the two apart: an interrupted call still has its frames. */
#include "preload/shim.h"
#include "profile/capture/recorder.h"
#include "profile/capture/spinlock.h"
#include "profile/capture/unwinder.h"

#include <errno.h>
#include <sys/single_threaded.h>

typedef struct stack_search {
    memsys_origin origin;
    bool is_interrupted;
} stack_search;

static void look_for_interrupted_call(void *argument)
{
    stack_search *search = argument;
    int saved_errno = errno;
    struct dl_find_object own;
    _dl_find_object(&shim, &own);
    memsys_range code = {(uintptr_t)own.dlfo_map_start, (uintptr_t)own.dlfo_map_end};
    memsys_walk walk = {0};
    memsys_unwind(&walk, memsys_own_store, search->origin, true);
    bool has_left_shim = false;
    for (size_t i = 0; i < walk.depth; i++) {
        bool is_own = memsys_range_holds(code, memsys_return_address(walk.returns[i]));
        search->is_interrupted |= is_own && has_left_shim;
        has_left_shim |= !is_own;
    }
    errno = saved_errno;
}

static bool is_held(const memsys_spinlock *spinlock)
{
    return __atomic_load_n(&spinlock->held, __ATOMIC_RELAXED);
}

/* The unwinder can need the store's spinlock, and the tracker needs its own. Where there are other
 * threads, one that this thread holds could not be told from one of theirs. */
static bool can_look(void)
{
    return memsys_own_store && !memsys_is_sandboxed() &&
           !memsys_range_holds(shim_own_stacks(), (uintptr_t)__builtin_frame_address(0)) &&
           (__libc_single_threaded ||
            !(is_held(&memsys_spinlocks.store) || is_held(&memsys_spinlocks.tracker)));
}

__attribute__((noinline, cold)) bool shim_reentry_recover(void)
{
    stack_search search = {MEMSYS_ORIGIN(false), false};
    if (!can_look())
        return false;
    shim_call_on_own_stack(look_for_interrupted_call, &search);
    if (search.is_interrupted)
        return false;
    /* The jump may have torn the thread's list of vacant records, so it starts another. */
    memsys_recorder_state *state = memsys_recorder_state_of(memsys_own_thread());
    state->vacant_count = state->vacant = 0;
    memsys_recorder_set_moving(false);
    memsys_recorder_set_inside(false);
    return true;
}
