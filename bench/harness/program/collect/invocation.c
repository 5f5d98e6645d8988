#include "program/collect/invocation.h"

#include "base/command.h"
#include "base/system_file.h"
#include "process/memory.h"
#include "process/tree.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *file_of(pid_t id, const char *name)
{
    process_memory memory;
    return memory_read(id, &memory) == MEMORY_READ ? arena_format("%s/%s", memory.folder, name)
                                                   : "";
}

/* Without the mark that the kernel adds once the file has been replaced. */
static const char *link_of(pid_t id, const char *name)
{
    static const char mark[] = " (deleted)";
    char *target = arena_alloc(PATH_MAX, 1);
    ssize_t length = readlink(file_of(id, name), target, PATH_MAX - 1) - (ssize_t)strlen(mark);
    if (length > 0 && text_equal(target + length, mark))
        target[length] = '\0';
    return target;
}

text_list invocation_arguments(pid_t id)
{
    text_list words = {0};
    FILE *file = fopen(file_of(id, "cmdline"), "re");
    char *word = NULL;
    for (size_t room = 0; file && getdelim(&word, &room, '\0', file) > 0;)
        text_list_add(&words, arena_format("%s", word));
    free(word);
    if (file)
        fclose(file);
    /* A title is padded with zeros, but one empty word at the end is more likely an argument. */
    size_t count = words.count;
    while (count && !*words.items[count - 1])
        count--;
    if (!count || words.count - count > 1)
        words.count = count;
    if (!words.count) {
        char *name = arena_alloc(32, 1);
        tree_name(id, name, 32);
        text_list_add(&words, name);
    }
    return words;
}

/* Whether that name, in that folder and on our PATH, starts the file that the process runs. */
static bool starts(const char *name, const char *folder, const char *program)
{
    const char *path = system_file_find_program(
        *name != '/' && strchr(name, '/') ? arena_format("%s/%s", folder, name) : name);
    const char *file = path ? realpath(path, arena_alloc(PATH_MAX, 1)) : NULL;
    return file && text_equal(file, program);
}

const char *invocation_line(text_list words)
{
    text_list line = {0};
    text_list_add(&line, text_shell_word(command_program_name()));
    text_list_add(&line, "exec --watch=1s --");
    for (size_t i = 0; i < words.count; i++)
        text_list_add(&line, text_shell_word(words.items[i]));
    return text_shell_pasteable(text_join(line, " "));
}

text_list invocation_command(pid_t id)
{
    text_list words = invocation_arguments(id), again = {0};
    const char *folder = link_of(id, "cwd"), *program = link_of(id, "exe");
    const char *name = words.items[0];
    bool is_title = false;
    if (!starts(name, folder, program)) {
        is_title = words.count == 1 && !text_equal(basename(name), basename(program));
        /* One file can be several programs, as with redis-server, so its path is the last resort.
         */
        name = arena_copy(name, strcspn(name, ": "));
        name = starts(name, folder, program) || !*program ? name : program;
    }
    if (*folder && !text_equal(folder, link_of(0, "cwd")))
        again = text_list_of((const char *[]){"env", "-C", folder, NULL});
    for (size_t i = 0; i < words.count; i++)
        text_list_add(&again, i ? words.items[i] : name);
    if (is_title)
        text_list_add(&again, "ARGUMENT...");
    return again;
}
