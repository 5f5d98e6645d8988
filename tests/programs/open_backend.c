/* An embedding program: opens a backend, and says which file its first block's malloc is in. */
#include "backends/backend.h"

#include <dlfcn.h>
#include <memsys.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    const memsys_backend *backend;
    if (count != 2 || memsys_backend_open(arguments[1], &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK) {
        puts(memsys_last_error());
        return 1;
    }
    memsys_free(memsys_alloc(10), 10);
    Dl_info info;
    memsys_stats stats = {0};
    dladdr((void *)backend->plain.malloc, &info);
    memsys_status status = memsys_stats_read(&stats);
    printf("%s; %s; allocs %d\n", info.dli_fname, memsys_status_text(status), (int)stats.allocs);
    return 0;
}
