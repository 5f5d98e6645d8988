/* A program that defines malloc itself. */
#include "scenario.h"

#define EXPORTED __attribute__((visibility("default")))

static __attribute__((aligned(16))) char memory[1 << 20];
static size_t used;

EXPORTED void *malloc(size_t size)
{
    void *block = memory + used;
    used += (size + 16) / 16 * 16;
    return block;
}

EXPORTED void free(void *block)
{
    (void)block;
}

int main(void)
{
    static char *volatile text;
    text = strdup("ran");
    puts(text);
    return 0;
}
