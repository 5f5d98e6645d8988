/* Memory that lasts until the command ends, which is how long nearly all of a command's data lives.
 * Running out of it ends the command with a message. For one thread only. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
/* For qsort: negative if `a` is the smaller, and 0 if neither is. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(size_t count, size_t size);
/* Makes room for one more after `count` elements. The array must have grown only this way. */
__attribute__((returns_nonnull)) void *arena_grow(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *arena_copy(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *arena_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *arena_format_list(const char *format,
                                                                               va_list arguments);
/* For work that recurs: the second frees what was first allocated after the mark was set. */
typedef struct header *arena_mark;
arena_mark arena_set_mark(void);
void arena_release_to(arena_mark mark);
/* Frees what was first allocated between the two marks, and the marks. What came later stays. */
void arena_release_between(arena_mark earlier, arena_mark later);
/* Frees everything, for a program that runs many commands, such as a fuzzer. */
void arena_release(void);

#define ARENA_APPEND(array, count, ...)                                                            \
    do {                                                                                           \
        (array) = arena_grow((void *)(array), (count), sizeof *(array));                           \
        (array)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)
