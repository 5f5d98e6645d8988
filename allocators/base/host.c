#include "base/host.h"

#include "base/pages.h"

#include <stdlib.h>
#include <string.h>

memsys_host_settings memsys_host = {.map_thread_record = memsys_pages_map,
                                    .map_store = memsys_pages_map};

const char *memsys_setting(const char *variable)
{
    return memsys_host.ignores_environment ? NULL : secure_getenv(variable);
}

bool memsys_setting_is(const char *variable, const char *value)
{
    const char *setting = memsys_setting(variable);
    return setting && strcmp(setting, value) == 0;
}
