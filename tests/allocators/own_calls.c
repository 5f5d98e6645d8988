/* Linked without -Bsymbolic: its calloc and realloc call malloc by a name that glibc has too. */
#include "never_reuses.c" // NOLINT(bugprone-suspicious-include)

int owns(const void *block);
int owns(const void *block)
{
    return (uintptr_t)block - (uintptr_t)bump_start < BUMP_BYTES;
}
