/* Objects of a runtime's own heap. They draw from a sampler of their own, by the same plan, so the
 * hot path's budgets know nothing of them. */
#include "memsys/guest.h"
#include "profile/capture/labels.h"
#include "profile/capture/live.h"
#include "profile/capture/recorder.h"
#include "profile/capture/samples.h"

typedef struct __attribute__((may_alias)) object_state {
    uint64_t plan;
    memsys_sampler sampler;
} object_state;

_Static_assert(sizeof(object_state) <= sizeof(memsys_observer_state){0}.words[1], "it must fit");

static const void *key_of(const void *object)
{
    return (const void *)((uintptr_t)object | MEMSYS_OBJECT_BIT);
}

static double weigh(memsys_thread *thread, size_t size)
{
    if (!(thread->switches & MEMSYS_SWITCH_SAMPLING) || memsys_recorder_is_inside)
        return 0;
    object_state *state = (object_state *)thread->observer.words[1];
    if (state->plan != __atomic_load_n(&memsys_samples_plan, __ATOMIC_RELAXED))
        state->plan = memsys_samples_join(&state->sampler);
    return memsys_sampler_offer(&state->sampler, size);
}

bool memsys_object_offer(const void *object, size_t size, const char *type)
{
    memsys_thread *thread = memsys_thread_enter();
    double weight = weigh(thread, size);
    memsys_store *store = weight != 0 ? memsys_store_open() : NULL;
    bool is_taken =
        store && memsys_recorder_take(
                     thread, &(memsys_stored_sample){
                                 {.address = (uintptr_t)key_of(object),
                                  .size = size,
                                  .tag = type ? memsys_labels_intern(store, type, NULL, 0) : 0},
                                 weight});
    memsys_thread_leave(thread);
    if (is_taken && !object)
        memsys_object_freed(NULL);
    return is_taken;
}

static bool may_be_sampled(const void *object)
{
    return memsys_observer_get() && MEMSYS_UNLIKELY(memsys_live_may_hold(object));
}

void memsys_object_freed(const void *object)
{
    if (may_be_sampled(object))
        memsys_live_remove(key_of(object), NULL);
}

void memsys_object_moved(const void *from, const void *to)
{
    if (may_be_sampled(from))
        memsys_samples_move(memsys_own_store, key_of(from), key_of(to));
}
