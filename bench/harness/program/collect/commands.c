#include "program/collect/commands.h"

static const char *line_of(const shim_process *process)
{
    text_list words = {0};
    for (size_t i = 0; i < process->command.count; i++)
        text_list_add(&words, text_shell_word(process->command.items[i]));
    return text_join(words, " ");
}

void commands_add(command_lists *all, size_t finding, text_list *list, const shim_process *process)
{
    if (process != all->latest)
        all->latest_line = intern_add_text(&all->lines, line_of(process));
    all->latest = process;
    size_t pair[] = {finding, all->latest_line}, known = all->pairs.count;
    if (intern_add(&all->pairs, pair, sizeof pair) == known)
        text_list_add(list, intern_key(&all->lines, all->latest_line));
}
