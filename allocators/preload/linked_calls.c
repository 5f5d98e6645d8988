/* What the stand-ins for a linked allocator's calls have in common, and those of tcmalloc, which
 * need nothing more. */
#include "preload/linked.h"

#include "backends/kind.h"
#include "preload/misuse.h"

#include <malloc.h>
#include <stdlib.h>

static bool needs_aligning(size_t alignment)
{
    return alignment > sizeof(void *);
}

static void *hand_out(void *block, size_t zeroed_from, bool zeroed)
{
    size_t usable = block && zeroed ? malloc_usable_size(block) : 0;
    if (zeroed_from < usable)
        memset((char *)block + zeroed_from, 0, usable - zeroed_from);
    return shim_checks_families() || shim.settings.clears ? shim_note_family(block, SHIM_BY_ANY)
                                                          : block;
}

void *linked_take(size_t size, size_t alignment, bool zeroed)
{
    if (needs_aligning(alignment))
        return hand_out(memalign(alignment, size), 0, zeroed);
    return hand_out(zeroed ? calloc(1, size) : malloc(size), size, zeroed);
}

/* realloc keeps no alignment, so a block that needs one is allocated anew. */
void *linked_resize(void *block, size_t size, size_t alignment, bool zeroed)
{
    if (!block)
        return linked_take(size, alignment, zeroed);
    size_t kept = zeroed || needs_aligning(alignment) ? malloc_usable_size(block) : 0;
    kept = kept < size ? kept : size;
    if (!needs_aligning(alignment))
        return hand_out(realloc(block, size ? size : 1), kept, zeroed);
    void *moved = memalign(alignment, size);
    if (moved) {
        memcpy(moved, block, kept);
        linked_free(block);
    }
    return hand_out(moved, kept, zeroed);
}

void linked_free(void *block)
{
    shim_delete(block, SHIM_BY_ANY);
}

bool linked_handle_failed_new(bool throws)
{
    memsys_symbol (*get_handler)(void) =
        (memsys_symbol(*)(void))shim_next_function("_ZSt15get_new_handlerv");
    memsys_symbol handler = get_handler ? get_handler() : NULL;
    if (handler)
        handler();
    else if (throws)
        (shim_next_function("_ZSt17__throw_bad_allocv") ?: abort)();
    return handler;
}

void *linked_new(size_t size, size_t alignment, bool throws)
{
    void *block;
    while (!(block = linked_take(size, alignment, false)) && linked_handle_failed_new(throws))
        continue;
    return block;
}

/* A program may use that many bytes of a block for which it asked less. The scan would not read the
 * rest, and debug mode has a fence there. */
size_t linked_good_size(size_t size, size_t rounded)
{
    return shim.settings.leaks && rounded && size ? size : rounded;
}

bool linked_lose_track(const char *call)
{
    shim_current_route();
    strncpy(shim.process->own_allocator.unfollowed_call, call,
            sizeof shim.process->own_allocator.unfollowed_call - 1);
    return !shim.settings.scans && !shim.settings.debugs;
}

/* Arguments that a stand-in does not need are left in their registers. */
#define NEWS(X, plain, nothrow, aligned, aligned_nothrow)                                          \
    X(plain, void *, linked_new(size, 0, true), size_t size)                                       \
    X(nothrow, void *, linked_new(size, 0, false), size_t size)                                    \
    X(aligned, void *, linked_new(size, alignment, true), size_t size, size_t alignment)           \
    X(aligned_nothrow, void *, linked_new(size, alignment, false), size_t size, size_t alignment)
#define OPERATOR_NEWS(X, start)                                                                    \
    NEWS(X, start, start##RKSt9nothrow_t, start##St11align_val_t,                                  \
         start##St11align_val_tRKSt9nothrow_t)
#define TC_NEWS(X, start) NEWS(X, start, start##_nothrow, start##_aligned, start##_aligned_nothrow)
#define FREES(...) LINKED_AS(__VA_ARGS__, linked_free)
#define OPERATOR_DELETES(start)                                                                    \
    FREES(start)                                                                                   \
    FREES(start##m)                                                                                \
    FREES(start##RKSt9nothrow_t)                                                                   \
    FREES(start##St11align_val_t)                                                                  \
    FREES(start##mSt11align_val_t) FREES(start##St11align_val_tRKSt9nothrow_t)
#define TC_DELETES(start)                                                                          \
    FREES(start)                                                                                   \
    FREES(start##_sized)                                                                           \
    FREES(start##_nothrow)                                                                         \
    FREES(start##_aligned) FREES(start##_sized_aligned) FREES(start##_aligned_nothrow)

static size_t (*real_nallocx)(size_t size, int flags);

#define TC_CALLS(X)                                                                                \
    TC_NEWS(X, tc_new)                                                                             \
    TC_NEWS(X, tc_newarray)                                                                        \
    X(tc_malloc, void *, linked_take(size, 0, false), size_t size)                                 \
    X(tc_calloc, void *, linked_take(linked_product(count, size), 0, true), size_t count,          \
      size_t size)                                                                                 \
    X(tc_nallocx, size_t, linked_good_size(size, real_nallocx(size, flags)), size_t size, int flags)

// NOLINTBEGIN(bugprone-reserved-identifier)
OPERATOR_NEWS(LINKED_DEFINE, _Znwm)
OPERATOR_NEWS(LINKED_DEFINE, _Znam)
// NOLINTEND(bugprone-reserved-identifier)
TC_CALLS(LINKED_DEFINE)

// clang-format off
const linked_call linked_operators[] = {
    OPERATOR_NEWS(LINKED_ROW, _Znwm) OPERATOR_NEWS(LINKED_ROW, _Znam)
    OPERATOR_DELETES(_ZdlPv) OPERATOR_DELETES(_ZdaPv)
    {0}};

/* Other names that the libraries have for the malloc family. */
const linked_call linked_aliases[] = {
    LINKED_AS(__libc_malloc, malloc) LINKED_AS(__libc_calloc, calloc)
    LINKED_AS(__libc_realloc, realloc) LINKED_AS(__libc_memalign, memalign)
    LINKED_AS(__libc_valloc, valloc) LINKED_AS(__libc_pvalloc, pvalloc)
    LINKED_AS(__posix_memalign, posix_memalign) LINKED_AS(malloc_size, malloc_usable_size)
    FREES(__libc_free) FREES(__libc_cfree) FREES(vfree)
    {0}};

static const linked_call tcmalloc_calls[] = {
    TC_CALLS(LINKED_ROW) TC_DELETES(tc_delete) TC_DELETES(tc_deletearray)
    FREES(tc_free) FREES(tc_cfree) FREES(tc_free_sized)
    LINKED_AS(tc_malloc_skip_new_handler, tc_malloc) LINKED_AS(tc_realloc, realloc)
    LINKED_AS(tc_memalign, memalign) LINKED_AS(tc_posix_memalign, posix_memalign)
    LINKED_AS(tc_valloc, valloc) LINKED_AS(tc_pvalloc, pvalloc) LINKED_AS(nallocx, tc_nallocx)
    LINKED_AS(tc_malloc_size, malloc_usable_size)
    LINKED_AS(MallocExtension_GetAllocatedSize, malloc_usable_size)
    {0}};
// clang-format on

static void meet_tcmalloc(memsys_backend *backend)
{
    real_nallocx = (size_t(*)(size_t, int))memsys_backend_symbol(backend, "tc_nallocx");
}

const linked_library linked_tcmalloc = {&memsys_kind_tcmalloc, tcmalloc_calls, meet_tcmalloc};
