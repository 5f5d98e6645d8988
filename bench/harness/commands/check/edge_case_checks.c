/* Checks of the edges: missing functions, sizes of nothing and of too much, and error codes.
 * Where ISO C leaves a choice, whatever is not glibc's choice is a permitted difference. */
#include "commands/check/check_runner.h"
#include "commands/held_block.h"

#include <errno.h>
#include <stdio.h>

#define TOO_MUCH (SIZE_MAX / 4)

void check_entry_points(void)
{
    char missing[PROBE_TEXT] = "";
    for (probe_entry entry = ENTRY_MALLOC; entry < ENTRY_COUNT; entry++)
        if (entries[entry].family == FAMILY_USUAL && !probe_has(entry))
            snprintf(missing + strlen(missing), sizeof missing - strlen(missing), "%s%s",
                     missing[0] ? ", " : "", entries[entry].symbol);
    if (missing[0])
        probe_differs("it has no %s: if it is preloaded, such a call reaches glibc's", missing);
}

static void expect_overflow(size_t count, size_t size)
{
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_C_MAKER; entry++) {
        probe_call call = {entry, size, .other = count};
        if (probe_has(entry) && entry_takes(entry, 'c') && probe_try(call))
            probe_broken(call, "the product overflows, and yet it returned a block");
    }
}

void check_calloc_overflow(void)
{
    for (int bits = 1; bits < (int)sizeof(size_t) * 8; bits++) {
        size_t count = (size_t)1 << bits;
        /* The products wrap to 0, to `count`, and to more than either factor. */
        expect_overflow(count, SIZE_MAX / count + 1);
        expect_overflow(count, SIZE_MAX / count + 2);
        expect_overflow(count + 1, SIZE_MAX / count + 1);
    }
    /* This product overflows although each factor looks like a size that a machine could have. */
    expect_overflow(((size_t)1 << 32) - 1, ((size_t)1 << 32) + 3);
}

static void expect_empty_blocks(probe_call call)
{
    char text[PROBE_TEXT];
    held first = held_make(call), second = held_make(call);
    if (!first.block && entry_is_operator(call.entry))
        probe_broken(call, "it returned NULL");
    if (!first.block)
        probe_differs("%s gives NULL", call_spell(call, text));
    else if (first.block == second.block)
        probe_broken(call, "two live blocks have the same address, %p", (void *)first.block);
    held_free(&first, held_some_free(call.entry, 0));
    held_free(&second, held_some_free(call.entry, 0));
}

/* Reallocates a block to size 0. Returns whether that gave a block, which must then be live. */
static bool resize_to_nothing(probe_call making)
{
    held own = held_make(making);
    probe_call call = call_on(call_for(ENTRY_REALLOC, 0, 0, 0), own.block, making);
    void *left = own.block ? probe_try(call) : NULL;
    if (!left)
        return false;
    held later[] = {held_make(making), held_make(call_for(ENTRY_MALLOC, 0, 0, 0))};
    for (size_t i = 0; i < LENGTH(later); i++) {
        if (later[i].block == left)
            probe_broken(call, "it returned %p, which was then given out again", left);
        held_free(&later[i], ENTRY_FREE);
    }
    probe_free(left);
    return true;
}

void check_zero_size(void)
{
    probe_free(NULL);
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_MAKER; entry++)
        for (size_t way = 0; probe_has(entry) && way <= entry_takes(entry, 'c'); way++)
            expect_empty_blocks(call_for(entry, 0, 64, way));
    bool gives_block = false;
    for (probe_entry maker = ENTRY_MALLOC; maker <= ENTRY_LAST_C_MAKER; maker++)
        for (size_t size = 1; probe_has(maker) && size <= 1 << 20; size *= 32)
            gives_block |= resize_to_nothing(call_for(maker, size, 64, 0));
    if (gives_block)
        probe_differs("realloc(p, 0) gives a live block, not NULL");
}

static void expect_none(probe_call call)
{
    if (probe_try(call))
        probe_broken(call, "it returned a block, of a size that no machine has");
}

static void expect_refusal(size_t size)
{
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_LAST_C_MAKER; entry++) {
        if (!probe_has(entry))
            continue;
        expect_none(call_for(entry, size, 64, 0));
        if (entry_takes(entry, 'a') || entry_takes(entry, 'c'))
            expect_none(call_for(entry, size, 2 << 20, 7));
        for (size_t old = 1; entry_takes(entry, 'p') && old <= 1 << 20; old <<= 20) {
            probe_call making = call_for(ENTRY_MALLOC, old, 0, 0);
            void *block = probe_get(making);
            expect_none(call_on(call_for(entry, size, 0, 0), block, making));
            probe_free(block);
        }
    }
}

void check_huge_size(void)
{
    expect_refusal(TOO_MUCH + 1);
    expect_refusal(PTRDIFF_MAX);
    expect_refusal((size_t)PTRDIFF_MAX + 1);
    /* Adding a header, or rounding up to a page or a segment, makes these wrap. */
    for (size_t margin = 1 << 23; margin; margin /= 2) {
        expect_refusal(0 - margin);
        if (margin > 2)
            expect_refusal(1 - margin);
    }
}

static void expect_code(size_t alignment, size_t size, int code)
{
    probe_call call = {ENTRY_POSIX_MEMALIGN, size, .other = alignment};
    probe_try(call);
    if (probe_returned_code() != code)
        probe_broken(call, "it returned %d, not %s", probe_returned_code(), strerrorname_np(code));
}

void check_error_codes(void)
{
    if (probe_has(ENTRY_POSIX_MEMALIGN)) {
        const size_t invalid[] = {0,    1,  2,        sizeof(void *) / 2, 3 * sizeof(void *),
                                  4097, 48, 3 * 4096, (size_t)3 << 40,    SIZE_MAX};
        for (size_t i = 0; i < LENGTH(invalid); i++)
            expect_code(invalid[i], 1, EINVAL);
        expect_code(64, TOO_MUCH, ENOMEM);
        if (probe_cleared_result())
            probe_differs("a failed posix_memalign sets its result to NULL");
    }

    const struct {
        const char *name;
        probe_call call;
    } failing[] = {{"malloc", call_for(ENTRY_MALLOC, TOO_MUCH, 0, 0)},
                   {"malloc of more than PTRDIFF_MAX", call_for(ENTRY_MALLOC, 3 * TOO_MUCH, 0, 0)},
                   {"calloc", call_for(ENTRY_CALLOC, TOO_MUCH, 0, 0)},
                   {"calloc that overflows", {ENTRY_CALLOC, TOO_MUCH, .other = 8}},
                   {"realloc", {ENTRY_REALLOC, TOO_MUCH, .block = probe_malloc(1)}},
                   {"reallocarray", {ENTRY_REALLOCARRAY, TOO_MUCH, .other = 8}},
                   {"aligned_alloc", call_for(ENTRY_ALIGNED_ALLOC, TOO_MUCH, 64, 0)},
                   {"memalign", call_for(ENTRY_MEMALIGN, TOO_MUCH, 64, 0)},
                   {"valloc", call_for(ENTRY_VALLOC, TOO_MUCH, 0, 0)},
                   {"pvalloc", call_for(ENTRY_PVALLOC, TOO_MUCH, 0, 0)}};
    char silent[PROBE_TEXT] = "";
    for (size_t i = 0; i < LENGTH(failing); i++) {
        errno = 0;
        if (probe_has(failing[i].call.entry) && !probe_try(failing[i].call) && errno != ENOMEM)
            snprintf(silent + strlen(silent), sizeof silent - strlen(silent), "%s%s",
                     silent[0] ? ", " : "", failing[i].name);
    }
    if (silent[0])
        probe_differs("errno is not ENOMEM after a failed %s", silent);

    for (size_t size = 1; size <= PROBE_LARGEST_SIZE; size *= 4) {
        void *block = probe_malloc(size);
        errno = EDOM;
        probe_free(block);
        if (errno != EDOM) {
            probe_differs("free changes errno");
            break;
        }
    }
}
