/* Completion for bash: a table from the descriptors of the commands, and a function that reads it.
 * It needs no bash-completion package, and never runs the harness, which might start a build. */
#include "cli/commands.h"

#include <stdio.h>

extern const char completer_script[]; /* completer.bash */

static const char *as_word(text_list words)
{
    return text_shell_word(text_join(words, " "));
}

static void print_values(const command *which, const option *row)
{
    if (row->type == OPTION_FILE || (row->argument && text_equal(row->argument, "FILE")))
        printf("    '%s --%s') kind=file ;;\n", which->name, row->name);
    else if (row->choices || row->suggest)
        printf("    '%s --%s') kind=%s values=%s ;;\n", which->name, row->name,
               row->type == OPTION_LIST ? "list" : "word",
               as_word(row->choices ? text_list_of(row->choices) : row->suggest()));
}

static void print_command(const command *which)
{
    text_list names = {0};
    for (const option *row = command_options(which); row && row->name; row++)
        text_list_format(&names, "--%s%s", row->name, row->argument ? "=" : "");
    printf("    '%s') options=%s operands=%s ;;\n", which->name, as_word(names),
           !which->operands                    ? "''"
           : text_after(which->operands, "--") ? "program"
                                               : "files");
    for (const option *row = command_options(which); row && row->name; row++)
        print_values(which, row);
}

static int print_completion(const void *settings, text_list operands)
{
    (void)settings;
    (void)operands;
    puts("# Completion for bash, written by: memsys-harness completion\n\n"
         "_memsys_harness_table() {\n"
         "    case ${1-} in");
    text_list names = {0};
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->summary) {
            text_list_add(&names, commands[i]->name);
            print_command(commands[i]);
        }
    text_list_add(&names, "help");
    printf("    '') commands=%s command=%s options= operands= ;;\n    esac\n}\n\n", as_word(names),
           default_command->name);
    fputs(completer_script, stdout);
    return EXIT_WELL;
}

const command completion_command = {
    .name = "completion",
    .summary = "Print the completion script for bash",
    .description = "It completes commands, options and their values, for memsys-harness and "
                   "./harness. An installed copy is loaded by the bash-completion package. In a "
                   "checkout, run: source <(./harness completion)",
    .example = "completion > ~/.local/share/bash-completion/completions/memsys-harness",
    .run = print_completion,
};
