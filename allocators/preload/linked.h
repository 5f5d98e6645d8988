/* A program that links jemalloc, mimalloc or tcmalloc is counted on top of that library.
 *
 * The library has calls of its own, such as mallocx. The shim cannot export those, or a program
 * that tests for one would find it on every allocator. So each has a stand-in, and as the process
 * starts, the loader's tables are made to lead there. A stand-in works through the shim's malloc,
 * so either family can free the other's blocks. */
#pragma once

#include "preload/shim.h"

#pragma GCC visibility push(hidden)

typedef struct linked_call {
    const char *name;
    memsys_symbol stand_in;
} linked_call;

#define LINKED_AS(name, stand_in) {#name, (memsys_symbol)(stand_in)},
#define LINKED_ROW(name, ...) LINKED_AS(name, name)
/* A stand-in has the name of its call, which is what a block's stack then shows. */
#define LINKED_DEFINE(name, type, result, ...)                                                     \
    static type name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        return result;                                                                             \
    }

typedef struct linked_library {
    const struct memsys_kind *kind;
    const linked_call *calls; /* the last has no name */
    /* Finds the library's real functions, and may put its own into the backend. */
    void (*meet)(memsys_backend *backend);
} linked_library;

extern const linked_library linked_jemalloc, linked_mimalloc, linked_tcmalloc;

/* linked.c. The first comes before shim_operators_prepare, in a process where nothing else has run.
 * It returns the file of such a library, if that serves malloc; otherwise NULL. */
const char *shim_linked_prepare(void);
/* Takes the backend of that file, and returns the one to use; NULL if the calls cannot be led here.
 */
const memsys_backend *shim_linked_open(const memsys_backend *backend);
/* Notes a call by which the program gets blocks that the shim will not see. */
void shim_linked_find_unseen(void);

/* linked_calls.c: what the stand-ins are made of. An alignment is 0 or a power of two, and a zeroed
 * block is so up to its usable size. */
extern const linked_call linked_operators[], linked_aliases[];
void *linked_take(size_t size, size_t alignment, bool zeroed);
void *linked_resize(void *block, size_t size, size_t alignment, bool zeroed);
void linked_free(void *block);
void *linked_new(size_t size, size_t alignment, bool throws);
/* Returns only if the caller should try again, or must give NULL. */
bool linked_handle_failed_new(bool throws);
/* What to tell a program that asks how much it would get, given the library's answer. */
size_t linked_good_size(size_t size, size_t rounded);
/* For a call that frees or makes blocks behind the shim's back: the run then has no report. Returns
 * whether the library may free them, which it must not while a quarantine holds some. */
bool linked_lose_track(const char *call);

static inline size_t linked_product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

#pragma GCC visibility pop
