/* Has the shape of a mimalloc 3 built without overriding: only mi_ names, and the version number
 * that MIMALLOC_TEST_VERSION gives. */
#include <stdlib.h>

void *mi_malloc(size_t size);
void *mi_calloc(size_t count, size_t size);
void *mi_realloc(void *block, size_t size);
void mi_free(void *block);
int mi_version(void);

void *mi_malloc(size_t size)
{
    return malloc(size);
}

void *mi_calloc(size_t count, size_t size)
{
    return calloc(count, size);
}

void *mi_realloc(void *block, size_t size)
{
    return realloc(block, size);
}

void mi_free(void *block)
{
    free(block);
}

int mi_version(void)
{
    const char *number = getenv("MIMALLOC_TEST_VERSION");
    return number ? (int)strtol(number, NULL, 10) : 3208;
}
