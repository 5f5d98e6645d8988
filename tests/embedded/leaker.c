/* Usage: leaker [overrun]
 * Leaks 1,000 blocks, and says where they came from. */
#include <memsys.h>
#include <stdlib.h>

/* Without -fPIE, this gives malloc a stub's address. */
void *(*volatile address_of_malloc)(size_t);
void (*volatile address_of_free)(void *);

int main(int count, char **arguments)
{
    (void)arguments;
    address_of_malloc = malloc;
    address_of_free = free;
    volatile char *block = NULL;
    for (int i = 0; i < 1000; i++)
        block = memsys_alloc(100);
    block[count > 1 ? 100 : 0] = 1;

    void *aligned = memsys_unsized_aligned_alloc(256, 256);
    if (!aligned || (uintptr_t)aligned % 256 || memsys_unsized_usable_size(aligned) < 256)
        return 1;
    memsys_unsized_free(aligned);

    const memsys_backend *backend = memsys_get_backend();
    const memsys_backend *glibc;
    memsys_backend_open("system", &glibc);
    printf("%s in %s; system in %s\n", memsys_backend_name(backend), memsys_backend_file(backend),
           memsys_backend_file(glibc));
    return 0;
}
