#include "base/command.h"

#include <stdlib.h>

const char *command_program_name(void)
{
    const char *launcher = getenv("MEMSYS_LAUNCHER");
    return launcher && *launcher ? launcher : "memsys-harness";
}

const option *command_options(const command *which)
{
    if (!which->borrowed[0].table)
        return which->options;
    option *all = NULL;
    size_t count = 0;
    for (const option *row = which->options; row && row->name; row++)
        ARENA_APPEND(all, count, *row);
    for (size_t b = 0; b < LENGTH(which->borrowed); b++) {
        const borrowed_options *shared = &which->borrowed[b];
        text_list changes = text_split(shared->changes ? shared->changes : "", ' ');
        for (const option *row = shared->table; row && row->name; row++) {
            option copy = *row;
            copy.offset += shared->offset;
            for (size_t i = 0; i < changes.count; i++) {
                const char *rest = text_after(changes.items[i], row->name);
                copy.initial = rest && *rest == '=' ? rest + 1 : copy.initial;
            }
            if (!text_list_has(changes, row->name))
                ARENA_APPEND(all, count, copy);
        }
    }
    ARENA_APPEND(all, count, (option){0});
    return all;
}
