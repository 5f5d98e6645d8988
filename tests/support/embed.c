#include "support/embed.h"

#include <stdlib.h>

enum { MARK_BYTES = 16 };

static void *pool_realloc(void *context, void *block, size_t size)
{
    test_pool *pool = context;
    char *old = block ? (char *)block - MARK_BYTES : NULL;
    pool->foreign += old && memcmp(old, &context, sizeof context) != 0;
    char *marked = pool->refusing ? NULL : realloc(old, MARK_BYTES + size);
    if (!marked)
        return NULL;
    memcpy(marked, &context, sizeof context);
    pool->live += !block;
    return marked + MARK_BYTES;
}

static void *pool_alloc(void *context, size_t size)
{
    return pool_realloc(context, NULL, size);
}

static void pool_free(void *context, void *block)
{
    test_pool *pool = context;
    char *marked = (char *)block - MARK_BYTES;
    pool->foreign += memcmp(marked, &context, sizeof context) != 0;
    pool->live--;
    free(marked);
}

void test_pool_open(test_pool *pool)
{
    *pool = (test_pool){.allocator = {pool_alloc, pool_realloc, pool_free, pool, {0}}};
    memsys_functions functions = {.alloc = pool_alloc, .realloc = pool_realloc, .free = pool_free};
    assert_ok(memsys_backend_create(&functions, pool, &pool->backend));
}

misuse_log misuses;

static void log_misuse(memsys_misuse misuse, const void *block, const char *message, void *context)
{
    misuse_log *log = context;
    log->count++;
    log->latest = misuse;
    log->block = block;
    snprintf(log->message, sizeof log->message, "%s", message);
}

int embed_set_up(__attribute__((unused)) void **state)
{
    memsys_set_misuse_handler(log_misuse, &misuses);
    misuses.count = 0;
    memsys_stats_enable();
    memsys_stats_reset();
    return 0;
}

int embed_tear_down(__attribute__((unused)) void **state)
{
    memsys_fault_clear();
    assert_int_equal(memsys_live_blocks(), 0);
    assert_int_equal(memsys_live_refs(), 0);
    assert_ok(memsys_debug_disable());
    assert_ok(memsys_set_backend(open_backend("system")));
    if (misuses.count)
        fail_msg("unexpected misuse: %s", misuses.message);
    return 0;
}

memsys_tag new_tag(const char *name, unsigned flags)
{
    memsys_tag tag = 0;
    assert_ok(memsys_tag_register(name, flags, &tag));
    return tag;
}

int64_t counter_named(const char *name)
{
    int64_t value = 0;
    assert_ok(memsys_counter_value(name, &value));
    return value;
}

bool is_filled(const void *block, size_t size, unsigned char byte)
{
    for (size_t i = 0; i < size; i++)
        if (((const unsigned char *)block)[i] != byte)
            return false;
    return true;
}
