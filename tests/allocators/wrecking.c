/* At its thousandth call it does what WRECK says: `kill` ends the process as the kernel does when
 * memory runs out, and a number writes over the worker's channel from that byte on. */
#include "bump.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void write_over_channel(size_t from)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    void *start;
    void *end;
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "memfd:memsys-harness") && sscanf(line, "%p-%p", &start, &end) == 2)
            memset((char *)start + from, 0x7f, (size_t)((char *)end - (char *)start) - from);
    if (maps)
        fclose(maps);
}

void *malloc(size_t size)
{
    static __thread unsigned calls;
    const char *wreck = ++calls == 1000 ? getenv("WRECK") : NULL;
    if (wreck && strcmp(wreck, "kill") == 0)
        raise(SIGKILL);
    else if (wreck)
        write_over_channel(strtoul(wreck, NULL, 10));
    return bump_alloc(size ? size : 1);
}

void free(void *block)
{
    (void)block;
}
