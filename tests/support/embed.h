/* For tests of the embedding interface: an allocator that keeps books, and a misuse handler. */
#pragma once

#include "support/unit.h"

#include <errno.h>

/* malloc with a mark before each block, so that it notices a block that is not its own. */
typedef struct test_pool {
    _Atomic long live, foreign;
    bool refusing;
    memsys_allocator allocator;
    const memsys_backend *backend; /* has no aligned call and no usable size */
} test_pool;

void test_pool_open(test_pool *pool);

typedef struct misuse_log {
    int count;
    memsys_misuse latest;
    const void *block;
    char message[512];
} misuse_log;

extern misuse_log misuses;

/* A cmocka set-up: stats on and reset, and misuse logged. */
int embed_set_up(void **state);
/* A cmocka teardown: requires that nothing is live and no misuse went unchecked. */
int embed_tear_down(void **state);
#define EMBED_TEST(name) cmocka_unit_test_setup_teardown(name, embed_set_up, embed_tear_down)

/* Requires exactly one misuse since the last call. */
#define assert_misuse(kind, part)                                                                  \
    do {                                                                                           \
        assert_int_equal(misuses.count, 1);                                                        \
        assert_int_equal(misuses.latest, kind);                                                    \
        assert_contains(misuses.message, part);                                                    \
        misuses.count = 0;                                                                         \
    } while (0)

#define assert_ok(status) assert_int_equal(status, MEMSYS_OK)
#define assert_fails_with(call, error)                                                             \
    do {                                                                                           \
        errno = 0;                                                                                 \
        assert_null(call);                                                                         \
        assert_int_equal(errno, error);                                                            \
    } while (0)

memsys_tag new_tag(const char *name, unsigned flags);
int64_t counter_named(const char *name);
bool is_filled(const void *block, size_t size, unsigned char byte);
