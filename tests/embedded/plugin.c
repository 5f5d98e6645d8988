/* A plug-in with a copy of memsys of its own. */
#include <memsys.h>

long plugin_leak(void);

/* Returns the balance, or -1 if the library's own calls see another than the plug-in's do. */
long plugin_leak(void)
{
    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    memsys_alloc(10);
    memsys_alloc_zeroed(1, 10);
    return memsys_leak_check_end(&check) == MEMSYS_LEAKED ? memsys_live_blocks() : -1;
}
