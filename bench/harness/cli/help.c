#include "cli/help.h"

#include "render/terminal.h"

enum { HELP_INDENT = 30 };

const char *help_option_form(const option *row)
{
    return row->argument ? arena_format("--%s=%s", row->name, row->argument)
                         : arena_format("--%s", row->name);
}

static void print_entry(const char *term, size_t indent, const char *text)
{
    bool fits = strlen(term) + 4 <= indent;
    printf(fits ? "  %-*s" : "  %-*s\n", fits ? (int)indent - 2 : 0, term);
    printf("%*s", fits ? 0 : (int)indent, "");
    terminal_wrap(stdout, text, indent);
}

void help_print_command(const command *which)
{
    const char *program = command_program_name();
    printf("Usage: %s %s%s%s%s\n\n", program, which->name,
           command_options(which) ? " [OPTIONS]" : "", which->operands ? " " : "",
           which->operands ? which->operands : "");
    terminal_wrap(stdout,
                  which->description ? which->description
                  : which->summary   ? which->summary
                                     : "Started by the harness itself.",
                  0);
    if (command_options(which))
        puts("\nOptions:");
    for (const option *row = command_options(which); row && row->name; row++)
        print_entry(help_option_form(row), HELP_INDENT, option_explain(row));
    if (which->example)
        printf("\nExample:\n  %s %s\n", program, which->example);
}

void help_print_overview(void)
{
    const char *program = command_program_name();
    printf("Benchmark, stress and leak-check memory allocators.\n\nUsage: %s [COMMAND] "
           "[OPTIONS]\n\nCommands:\n",
           program);
    for (const command *const *each = commands; *each; each++)
        if ((*each)->summary)
            print_entry((*each)->name, 14, (*each)->summary);
    printf("\nExit status: 0 all is well; 1 a finding; 2 the job could not be done.\n"
           "'%s COMMAND --help' explains a command, and --version gives the version.\n"
           "Without a command, it is '%s':\n\n",
           program, default_command->name);
    help_print_command(default_command);
}
