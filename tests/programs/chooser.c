/* Usage: chooser lose|free [BACKEND|own]
 * Takes 500 blocks of 200 bytes through the library. `own` is a backend made of an array. */
#include <memsys.h>
#include <stdio.h>
#include <string.h>

static void *take_from_array(void *context, size_t size)
{
    static _Alignas(16) char array[500 * 256];
    static size_t used;
    (void)context;
    return size <= 256 && used < sizeof array ? array + (used += 256) - 256 : NULL;
}

static void *refuse_resize(void *context, void *block, size_t size)
{
    (void)context, (void)block, (void)size;
    return NULL;
}

static void keep_in_array(void *context, void *block)
{
    (void)context, (void)block;
}

static memsys_status choose(const char *name)
{
    static const memsys_functions own = {
        .alloc = take_from_array, .realloc = refuse_resize, .free = keep_in_array};
    const memsys_backend *backend;
    memsys_status status = strcmp(name, "own") == 0 ? memsys_backend_create(&own, NULL, &backend)
                                                    : memsys_backend_open(name, &backend);
    return status == MEMSYS_OK ? memsys_set_backend(backend) : status;
}

int main(int count, char **arguments)
{
    if (count < 2 || (count > 2 && choose(arguments[2]) != MEMSYS_OK))
        return 64;
    for (int i = 0; i < 500; i++) {
        void *block = i % 2 || count > 2 ? memsys_alloc(200) : memsys_alloc_aligned(64, 200);
        if (!block)
            return 65;
        if (strcmp(arguments[1], "free") == 0)
            memsys_free(block, 200);
    }
    return 0;
}
