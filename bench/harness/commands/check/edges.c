/* Checks of the edges: missing functions, sizes of nothing and of too much, and error codes.
 * Where ISO C leaves a choice, whatever is not glibc's choice is a permitted difference. */
#include "commands/check/checks.h"
#include "commands/check/probe.h"

#include <errno.h>
#include <stdio.h>

#define TOO_MUCH (SIZE_MAX / 4)

void check_entry_points(void)
{
    char missing[PROBE_TEXT] = "";
    for (probe_entry entry = ENTRY_MALLOC; entry < ENTRY_COUNT; entry++)
        if (!probe_has(entry))
            snprintf(missing + strlen(missing), sizeof missing - strlen(missing), "%s%s",
                     missing[0] ? ", " : "", probe_entry_name(entry));
    if (missing[0])
        probe_differs("it has no %s: if it is preloaded, such a call reaches glibc's", missing);
}

void check_calloc_overflow(void)
{
    for (int bits = 1; bits < (int)sizeof(size_t) * 8; bits++) {
        size_t count = (size_t)1 << bits;
        /* The products wrap to 0 and to `count`. */
        for (size_t extra = 1; extra <= 2; extra++) {
            size_t size = SIZE_MAX / count + extra;
            probe_call call = {ENTRY_CALLOC, size, count, NULL};
            if (probe_try(call))
                probe_broken(call, "the product overflows, and yet it returned a block");
        }
    }
}

void check_zero_size(void)
{
    const probe_call calls[] = {{ENTRY_MALLOC, 0, 0, NULL},
                                {ENTRY_CALLOC, 0, 1, NULL},
                                {ENTRY_CALLOC, 1, 0, NULL},
                                {ENTRY_REALLOC, 0, 0, NULL},
                                {ENTRY_POSIX_MEMALIGN, 0, 64, NULL}};
    char text[PROBE_TEXT];
    probe_free(NULL);
    for (const probe_call *call = calls; call < calls + LENGTH(calls); call++) {
        if (!probe_has(call->entry))
            continue;
        void *first = probe_try(*call);
        void *second = probe_try(*call);
        if (!first)
            probe_differs("%s gives NULL", probe_spell(*call, text));
        else if (first == second)
            probe_broken(*call, "two live blocks have the same address, %p", first);
        probe_free(first);
        probe_free(second);
    }
    probe_free(probe_get((probe_call){ENTRY_REALLOC, .size = 1}));
    void *left = probe_try((probe_call){ENTRY_REALLOC, 0, 1, probe_malloc(1)});
    if (left)
        probe_differs("realloc(p, 0) gives a live block, not NULL");
    probe_free(left);
}

static void expect_refusal(size_t size)
{
    for (probe_entry entry = ENTRY_MALLOC; entry <= ENTRY_PVALLOC; entry++) {
        if (!probe_has(entry) || (entry == ENTRY_ALIGNED_ALLOC && size % 64))
            continue;
        probe_call call = {entry, size, entry <= ENTRY_REALLOC ? 1 : 64,
                           entry == ENTRY_REALLOC ? probe_malloc(1) : NULL};
        if (probe_try(call))
            probe_broken(call, "it returned a block, of a size that no machine has");
    }
}

/* Past 32 bits, where a size may be cut short. We touch only its two ends. */
static void try_giant_block(void)
{
    probe_call call = {ENTRY_MALLOC, .size = ((size_t)4 << 30) + 4096};
    probe_own_report()->holds_giant_block = true;
    volatile char *block = probe_try(call);
    if (!block) {
        probe_differs("it refuses 4 GiB on this machine");
        return;
    }
    if (probe_has(ENTRY_USABLE_SIZE) && probe_usable_size((void *)block) < call.size)
        probe_broken(call, "the usable size is only %zu", probe_usable_size((void *)block));
    block[0] = block[call.size - 1] = 1;
    probe_free((void *)block);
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
    try_giant_block();
}

static void expect_code(size_t alignment, size_t size, int code)
{
    probe_call call = {ENTRY_POSIX_MEMALIGN, size, alignment, NULL};
    probe_try(call);
    if (probe_returned_code() != code)
        probe_broken(call, "it returned %d, not %s", probe_returned_code(), strerrorname_np(code));
}

void check_error_codes(void)
{
    if (probe_has(ENTRY_POSIX_MEMALIGN)) {
        const size_t invalid[] = {0, 1, 2, sizeof(void *) / 2, 3 * sizeof(void *), 4097};
        for (size_t i = 0; i < LENGTH(invalid); i++)
            expect_code(invalid[i], 1, EINVAL);
        expect_code(64, TOO_MUCH, ENOMEM);
    }

    const struct {
        const char *name;
        probe_call call;
    } failing[] = {{"malloc", {ENTRY_MALLOC, TOO_MUCH, 0, NULL}},
                   {"malloc of more than PTRDIFF_MAX", {ENTRY_MALLOC, 3 * TOO_MUCH, 0, NULL}},
                   {"calloc", {ENTRY_CALLOC, TOO_MUCH, 1, NULL}},
                   {"calloc that overflows", {ENTRY_CALLOC, TOO_MUCH, 8, NULL}},
                   {"realloc", {ENTRY_REALLOC, TOO_MUCH, 1, probe_malloc(1)}},
                   {"aligned_alloc", {ENTRY_ALIGNED_ALLOC, TOO_MUCH + 1, 64, NULL}}};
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
