/* Reads /proc with little stack, and by bare calls, which are no cancellation points. */
#include "preload/shim.h"

#include <sys/syscall.h>
#include <unistd.h>

int64_t shim_proc_number(const char *path, const char *key)
{
    long file = memsys_open_bare(path);
    if (file < 0)
        return -1;
    int64_t number = -1;
    const char *wanted = key; /* the rest of it, or NULL on another line */
    char text[128];
    for (long size; (size = syscall(SYS_read, file, text, sizeof text)) > 0;) {
        for (const char *letter = text; letter < text + size; letter++) {
            if (*letter == '\n')
                wanted = key;
            else if (wanted && *wanted)
                wanted = *wanted == *letter ? wanted + 1 : NULL;
            else if (wanted && *letter >= '0' && *letter <= '9')
                number = (number < 0 ? 0 : 10 * number) + (*letter - '0');
        }
    }
    syscall(SYS_close, file);
    return number;
}
