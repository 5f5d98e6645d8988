/* Its constructor makes the process's first allocation while libc holds a lock: that of the
 * locales, or with FIRST=atexit that of the exit handlers. */
#include "scenario.h"

#include <locale.h>

static void do_nothing(void)
{
}

__attribute__((constructor)) static void construct(int count, char **arguments)
{
    REQUIRE(count > 0 && arguments && arguments[0]);
    for (int i = 0; getenv("FIRST") && i < 40; i++)
        atexit(do_nothing);
    freelocale(newlocale(LC_ALL_MASK, "C.UTF-8", (locale_t)0));
    setlocale(LC_ALL, "");
}

__attribute__((visibility("default"))) void entry(void);

void entry(void)
{
}
