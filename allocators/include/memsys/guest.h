/* What a runtime tells the profiler about its own language: frames, tasks, generated code, and the
 * objects of its own heap. Include <memsys.h>, not this file.
 *
 * Names are copied, and cut to MEMSYS_MAX_GUEST_NAME bytes; a file's keeps its end. */
#ifndef MEMSYS_GUEST_H
#define MEMSYS_GUEST_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MEMSYS_MAX_GUEST_NAME 250

/* The stack of a record that is being taken. */
typedef struct memsys_guest_stack memsys_guest_stack;

/* Both run for each sample and each tracked block, on the allocating thread, just before the
 * allocation returns. After a realloc, the runtime's own pointer to the block is still the old one.
 * They must return, and must not wait for a lock that their caller may hold. What they allocate is
 * counted, and never recorded. Either may be NULL. */
typedef struct memsys_guest {
    /* Adds the frames, innermost first. If it adds none, the record has the native stack. */
    void (*frames)(memsys_guest_stack *stack, void *context);
    /* Any number that names the running task, fiber or coroutine; 0 is none. */
    uint64_t (*task)(void *context);
    void *context;
    void *reserved[5]; /* leave zero */
} memsys_guest;

/* There is one guest for the process; NULL removes it. The struct is not copied, and must outlive
 * every allocation that began before it was replaced. */
MEMSYS_API void memsys_guest_set(const memsys_guest *guest);
/* Both return false once the stack has MEMSYS_STACK_DEPTH frames. The file may be NULL, and the
 * line 0. The second adds the whole native stack at this place. */
MEMSYS_API bool memsys_guest_add_frame(memsys_guest_stack *stack, const char *function,
                                       const char *file, uint32_t line);
MEMSYS_API bool memsys_guest_add_native(memsys_guest_stack *stack);

/* Names a range of generated code in the native stacks that are taken from now on. It replaces the
 * ranges that it overlaps. For a line table, name each line's range. */
MEMSYS_API memsys_status memsys_code_name(const void *start, size_t size, const char *function,
                                          const char *file, uint32_t line);
/* Forgets the ranges that overlap this one. Records keep the names that they were taken with. */
MEMSYS_API void memsys_code_forget(const void *start, size_t size);

/* Offers an object of the runtime's own heap to the sampler, and returns whether it was taken. The
 * type becomes the record's tag, and there can be any number of types. No count or balance moves.
 *
 * A sampled object is live until memsys_object_freed, and memsys_object_moved follows it. Both cost
 * one load for most other addresses. An object offered as NULL is never live. */
MEMSYS_API bool memsys_object_offer(const void *object, size_t size, const char *type);
MEMSYS_API void memsys_object_freed(const void *object);
MEMSYS_API void memsys_object_moved(const void *from, const void *to);

#ifdef __cplusplus
}
#endif

#endif
