/* What every unit test includes. cmocka's assertions may be used on the main thread only. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <memsys.h>
#include <pthread.h>
#include <string.h>

/* Tests ask for impossible sizes on purpose. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Walloc-size-larger-than="
#endif

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define TEST_ALLOCATOR(name) BUILD_FOLDER "/tests/allocators/" name ".so"

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_text = (text);                                                           \
        if (!whole_text || !strstr(whole_text, part))                                              \
            fail_msg("'%s' is not in '%s'", part, whole_text ? whole_text : "(null)");             \
    } while (0)

/* Runs the function on `count` threads at once, and joins them. */
void run_threads(size_t count, void *(*function)(void *), void *argument);
/* Runs the function in a forked child, and returns what it returned, or 128 + the signal. */
int run_forked(int (*function)(void));
const memsys_backend *open_backend(const char *name_or_path);
memsys_stats read_stats(void);
