#include "benchmark/measure/worker/guard_check.h"

#include "backends/backend.h"

/* The other backend only has to be another: nothing is allocated while it is set. */
static void *never_alloc(void *context, size_t size)
{
    (void)size;
    return context;
}

static void *never_realloc(void *context, void *block, size_t size)
{
    (void)block;
    return never_alloc(context, size);
}

static void never_free(void *context, void *block)
{
    never_realloc(context, block, 0);
}

bool guard_check_begin(guard_check *check, const memsys_backend *measured)
{
    *check = (guard_check){.measured = measured, .held = true};
    memsys_functions functions = {.alloc = never_alloc,
                                  .realloc = never_realloc,
                                  .free = never_free,
                                  .name = "the guard check's backend"};
    return memsys_backend_create(&functions, NULL, &check->other) == MEMSYS_OK;
}

static void expect_swap(guard_check *check, memsys_status expected)
{
    check->held &= memsys_set_backend(check->other) == expected;
    check->held &= memsys_get_backend() == (expected == MEMSYS_OK ? check->other : check->measured);
    check->held &= memsys_set_backend(check->measured) == MEMSYS_OK;
}

void guard_check_live(guard_check *check)
{
    if (memsys_live_blocks() != 0)
        expect_swap(check, MEMSYS_BLOCKS_LIVE);
}

void guard_check_drained(guard_check *check, bool cheat)
{
    if (memsys_live_blocks() != 0) {
        expect_swap(check, MEMSYS_BLOCKS_LIVE);
        return;
    }
    void *block = cheat ? memsys_backend_alloc(check->measured, 1) : memsys_alloc(1);
    if (block) {
        expect_swap(check, MEMSYS_BLOCKS_LIVE);
        cheat ? memsys_backend_free(check->measured, block) : memsys_free(block, 1);
    }
    expect_swap(check, MEMSYS_OK);
}
