/* Memory that is kept until the command ends, which is how long nearly all of a command's data
 * lives. Running out of it ends the command with a message. For one thread only. */
#ifndef HARNESS_KEPT_H
#define HARNESS_KEPT_H

#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Zeroed. */
__attribute__((returns_nonnull)) void *kept_alloc(size_t count, size_t size);
/* Makes room for one more after `count` elements. The array must have grown only this way. */
__attribute__((returns_nonnull)) void *kept_grow(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *kept_copy(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *kept_format(const char *format, ...);
/* Frees everything, for a program that runs many commands, such as a fuzzer. */
void kept_release(void);

#define KEPT_APPEND(array, count, ...)                                                             \
    do {                                                                                           \
        (array) = kept_grow((void *)(array), (count), sizeof *(array));                            \
        (array)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

#endif
