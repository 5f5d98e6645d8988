/* One contract for every backend, with stats off and on; and what the loader refuses. */
#include "support/embed.h"

#include "backends/backend.h"

#include <errno.h>
#include <stdlib.h>

static void check_nothing_and_too_much(void)
{
    void *empty[] = {memsys_alloc(0), memsys_alloc(0), memsys_alloc_zeroed(0, 8),
                     memsys_alloc_aligned(64, 0), memsys_realloc(NULL, 0, 0)};
    assert_int_equal(memsys_live_blocks(), 5);
    for (size_t i = 0; i < 5; i++) {
        assert_non_null(empty[i]);
        assert_ptr_not_equal(empty[i], empty[(i + 1) % 5]);
    }
    for (size_t i = 0; i < 5; i++)
        memsys_free(empty[i], 0);
    memsys_free(NULL, 8);

    const volatile size_t huge[] = {SIZE_MAX, SIZE_MAX - 15, (size_t)PTRDIFF_MAX + 1,
                                    PTRDIFF_MAX / 2};
    for (size_t i = 0; i < 4; i++) {
        assert_fails_with(memsys_alloc(huge[i]), ENOMEM);
        assert_fails_with(memsys_alloc_zeroed(huge[i], 8), ENOMEM);
        assert_fails_with(memsys_alloc_aligned(4096, huge[i]), ENOMEM);
    }
    assert_fails_with(memsys_alloc_aligned(0, 8), EINVAL);
    assert_fails_with(memsys_alloc_aligned(48, 8), EINVAL);
    assert_fails_with(memsys_alloc_aligned((size_t)1 << 63, 8), ENOMEM);
}

static void check_realloc(void)
{
    char *block = memsys_realloc(NULL, 0, 100);
    memset(block, 7, 100);
    block = memsys_realloc(block, 100, 300000);
    assert_true(is_filled(block, 100, 7));
    assert_fails_with(memsys_realloc(block, 300000, SIZE_MAX), ENOMEM);
    assert_fails_with(memsys_realloc(block, 300000, PTRDIFF_MAX / 2), ENOMEM);
    block = memsys_realloc(block, 300000, 10);
    assert_true(is_filled(block, 10, 7));
    assert_int_equal(memsys_live_blocks(), 1);
    assert_null(memsys_realloc(block, 10, 0));
}

/* Several of each at once: mimalloc 2.0.9 misaligns only some blocks of a page. */
static void check_alignment_and_zeroing(void)
{
    for (size_t alignment = 1; alignment <= 2 << 20; alignment *= 2) {
        for (size_t size = 1; size <= 4096; size *= 2) {
            void *blocks[4];
            for (size_t i = 0; i < 4; i++) {
                blocks[i] = memsys_alloc_aligned(alignment, size);
                assert_non_null(blocks[i]);
                assert_int_equal((uintptr_t)blocks[i] % alignment, 0);
            }
            for (size_t i = 0; i < 4; i++)
                memsys_free(blocks[i], size);
        }
    }
    for (size_t size = 1; size < 100000; size = size * 3 / 2 + 1) {
        void *block = memsys_alloc(size);
        assert_int_equal((uintptr_t)block % (size >= 16 ? 16 : 8), 0);
        memsys_free(memset(block, 0xff, size), size);
        block = memsys_alloc_zeroed(size, 1);
        assert_true(is_filled(block, size, 0));
        memsys_free(block, size + 12345); /* a wrong size harms only the byte counts */
    }
}

static void keeps_the_contract(const memsys_backend *backend)
{
    assert_int_equal(memsys_set_backend(backend), MEMSYS_OK);
    for (int on = 0; on < 2; on++) {
        on ? memsys_stats_enable() : memsys_stats_disable();
        check_nothing_and_too_much();
        check_realloc();
        check_alignment_and_zeroing();
        assert_int_equal(memsys_live_blocks(), 0);
    }
    assert_int_equal(memsys_backend_release(backend),
                     backend->kind ? MEMSYS_OK : MEMSYS_UNSUPPORTED);
}

static void named_backend_keeps_the_contract(void **state)
{
    const char *name = *state;
    const memsys_backend *backend = open_backend(name);
    assert_string_equal(memsys_backend_name(backend), name);
    assert_non_null(strchr(memsys_backend_version(backend), '.'));
    keeps_the_contract(backend);
    if (strcmp(name, "system") != 0) {
        assert_contains(memsys_backend_file(backend), name);
        assert_ptr_equal(open_backend(memsys_backend_file(backend)), backend);
    }
}

/* As strict as its contract allows: memsys must never ask for what it refuses. */
static void *strict_alloc(void *context, size_t size)
{
    assert_in_range(size, 1, PTRDIFF_MAX);
    ++*(int *)context;
    return malloc(size);
}

static void *strict_realloc(void *context, void *block, size_t size)
{
    assert_non_null(context);
    assert_non_null(block);
    assert_in_range(size, 1, PTRDIFF_MAX);
    return realloc(block, size);
}

static void strict_free(void *context, void *block)
{
    assert_non_null(context);
    assert_non_null(block);
    free(block);
}

static void *strict_aligned(void *context, size_t alignment, size_t size)
{
    void *block;
    assert_non_null(context);
    assert_true(alignment >= sizeof(void *) && size > 0);
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

TEST(the_callers_own_backend_keeps_the_contract)
{
    static int calls;
    const memsys_backend *backend;
    memsys_functions functions = {
        .alloc = strict_alloc, .free = strict_free, .alloc_aligned = strict_aligned};
    assert_int_equal(memsys_backend_create(&functions, &calls, &backend), MEMSYS_INVALID_ARGUMENT);
    assert_contains(memsys_last_error(), "realloc is NULL");
    functions.realloc = strict_realloc;
    assert_int_equal(memsys_backend_create(&functions, &calls, &backend), MEMSYS_OK);
    keeps_the_contract(backend);
    assert_true(calls > 0);
}

static void assert_refused(const char *name, memsys_status status, const char *cause)
{
    const memsys_backend *backend = NULL;
    assert_int_equal(memsys_backend_open(name, &backend), status);
    assert_contains(memsys_last_error(), cause);
    assert_null(backend);
}

TEST(refuses_what_is_not_an_allocator_of_its_own)
{
    assert_refused(TEST_ALLOCATOR("no_malloc"), MEMSYS_BAD_BACKEND, "would reach glibc's");
    assert_refused(TEST_ALLOCATOR("no_realloc"), MEMSYS_BAD_BACKEND, "does not define realloc");
    assert_refused("libc.so.6", MEMSYS_BAD_BACKEND, "ask for it as 'system'");
    assert_refused("/no/such/library.so", MEMSYS_NOT_FOUND, "check the path");
    assert_refused("./Makefile", MEMSYS_BAD_BACKEND, "cannot load");
    assert_refused("hoard", MEMSYS_NOT_FOUND, "jemalloc");
}

TEST(a_missing_optional_function_costs_only_itself)
{
    const memsys_backend *backend = open_backend(TEST_ALLOCATOR("never_reuses"));
    assert_string_equal(memsys_backend_version(backend), "");
    assert_int_equal(memsys_set_backend(backend), MEMSYS_OK);
    check_realloc();
    assert_fails_with(memsys_alloc_aligned(64, 8), ENOTSUP);
    assert_int_equal(memsys_backend_release(backend), MEMSYS_UNSUPPORTED);
    assert_int_equal(memsys_live_blocks(), 0);
}

static int use_a_careless_library(void)
{
    const memsys_backend *backend = open_backend(TEST_ALLOCATOR("careless"));
    bool is_careless = backend->plain.malloc(SIZE_MAX) == backend->plain.malloc(0);
    memsys_stats_disable();
    memsys_set_backend(backend);
    memsys_free(memsys_alloc(1), 1);
    void *empty = memsys_alloc(0);
    return is_careless && !memsys_alloc(SIZE_MAX) && memsys_alloc(0) != empty ? 0 : 1;
}

TEST(the_policy_covers_for_a_careless_library)
{
    assert_int_equal(run_forked(use_a_careless_library), 0);
}

#ifndef MEMSYS_SANITIZED /* they forbid the loader's flag for this */
TEST(a_library_that_calls_its_own_malloc_gets_it)
{
    const memsys_backend *backend = open_backend(TEST_ALLOCATOR("own_calls"));
    int (*owns)(const void *) = (int (*)(const void *))memsys_backend_symbol(backend, "owns");
    assert_int_equal(memsys_set_backend(backend), MEMSYS_OK);
    void *block = memsys_alloc_zeroed(4, 8);
    assert_true(owns(block));
    memsys_free(block, 32);
}
#endif

#define CONTRACT(name)                                                                             \
    {                                                                                              \
        "contract of " name, named_backend_keeps_the_contract, NULL, NULL, (char[])                \
        {                                                                                          \
            name                                                                                   \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* First, since it forks: jemalloc then holds more locks than ThreadSanitizer can follow. */
        cmocka_unit_test(the_policy_covers_for_a_careless_library),
        CONTRACT("system"),
        CONTRACT("jemalloc"),
        CONTRACT("mimalloc"),
        CONTRACT("tcmalloc"),
        CONTRACT("tbbmalloc"),
        cmocka_unit_test(the_callers_own_backend_keeps_the_contract),
        cmocka_unit_test(refuses_what_is_not_an_allocator_of_its_own),
        cmocka_unit_test(a_missing_optional_function_costs_only_itself),
#ifndef MEMSYS_SANITIZED
        cmocka_unit_test(a_library_that_calls_its_own_malloc_gets_it),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
