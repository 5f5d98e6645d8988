/* Gives each of some findings the command lines of the processes that had it, each line once. */
#pragma once

#include "base/intern_table.h"
#include "subjects/shim/shim.h"

/* It starts out zeroed. */
typedef struct command_lists {
    intern_table lines, pairs;
    const shim_process *latest;
    size_t latest_line;
} command_lists;

/* `finding` is any number that stands for the list. */
void commands_add(command_lists *all, size_t finding, text_list *list, const shim_process *process);
