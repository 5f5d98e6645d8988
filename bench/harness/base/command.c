#include "base/command.h"

#include <stdlib.h>

const char *command_program_name(void)
{
    const char *launcher = getenv("MEMSYS_LAUNCHER");
    return launcher && *launcher ? launcher : "memsys-harness";
}
