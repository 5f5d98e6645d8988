/* Usage: footprint BLOCKS SIZE STACKS ROUNDS
 * Holds that many blocks at once, from that many stacks of about 25 calls, that many times over.
 * Prints the shared memory that it then has, in bytes: under the shim, that is the records. */
#include "scenario.h"

enum { BRANCHES = 20 };

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

static NOT_INLINED void *allocate(size_t size, size_t path, unsigned depth)
{
    if (depth == 0)
        return kept(malloc(size));
    if (path & 1)
        return kept(allocate(size, path / 2, depth - 1));
    void *block = allocate(size, path / 2, depth - 1);
    __asm__ volatile("nop"); /* keeps the two calls apart */
    return block;
}

static long shared_kib(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    long kib = -1;
    while (status && fgets(line, sizeof line, status) && sscanf(line, "RssShmem: %ld", &kib) != 1)
        continue;
    REQUIRE(kib >= 0 && fclose(status) == 0);
    return kib;
}

int main(int count, char **arguments)
{
    REQUIRE(count == 5);
    size_t blocks = (size_t)atol(arguments[1]);
    size_t size = (size_t)atol(arguments[2]);
    size_t stacks = (size_t)atol(arguments[3]);
    void **held = calloc(blocks, sizeof *held);
    REQUIRE(held && stacks);
    for (long rounds = atol(arguments[4]); rounds > 0; rounds--) {
        for (size_t i = 0; i < blocks; i++)
            held[i] = allocate(size, i % stacks, BRANCHES);
        for (size_t i = 0; i < blocks; i++)
            free(held[i]);
    }
    free((void *)held);
    printf("%ld\n", 1024 * shared_kib());
    return 0;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
