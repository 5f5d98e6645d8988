/* The man page, in roff, from the descriptors of the commands. */
#include "cli/help.h"

#include <memsys.h>
#include <stdio.h>

#define PROGRAM "memsys-harness"

static const char *const introduction[] = {
    "Runs allocation workloads, recorded traces and unmodified programs on several allocators, "
    "compares their speed and memory, and looks for leaks and corruption.",
    "An option's value follows '=' or comes as the next word. A LIST has commas between its items. "
    "Sizes take k, M, KiB and MiB, and times take ms, s and m. A FILE of - is standard output, "
    "which then carries nothing else.",
    "An allocator is a name, the path of a shared library that defines malloc, or "
    "LABEL=NAME_OR_PATH. A workload is NAME[:KEY=VALUE]..., as in churn:sizes=16-4096:live=100k. "
    "The list command shows both."};

static const char *const statuses[][2] = {
    {"0", "All is well."},
    {"1", "A finding: a leak, corruption, a broken swap guard, a sample that crashed or timed out, "
          "or a regression."},
    {"2", "The job could not be done: wrong usage, a missing allocator, or a file that cannot be "
          "read or written."}};

/* A line of text that roff takes as it is. Unescaped, a hyphen or a quote may be set as a character
 * that a shell does not know. */
static void print_line(const char *before, const char *text, const char *after)
{
    printf("%s%s", before, text[0] == '.' ? "\\&" : "");
    for (; *text; text++) {
        static const char special[] = "\\-'`^~\n";
        static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                              "\\(ha", "\\(ti", " "};
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
    puts(after);
}

static void print_text(const char *request, const char *text)
{
    print_line(request, text, "");
}

static void print_entry(const char *term, const char *text)
{
    print_line(".TP\n\\fB", term, "\\fR");
    print_text("", text);
}

static void print_usage(const command *which)
{
    print_line("\\fB", arena_format(PROGRAM " %s", which->name), "\\fR");
    if (command_options(which))
        puts("[\\fIOPTIONS\\fR]");
    if (which->operands)
        print_line("\\fI", which->operands, "\\fR");
}

static void print_command(const command *which)
{
    print_text(".SS ", which->name);
    print_usage(which);
    print_line(".PP\n", which->summary, ".");
    if (which->description)
        print_text("", which->description);
    for (const option *row = command_options(which); row && row->name; row++)
        print_entry(help_option_form(row), option_explain(row));
    if (which->example)
        print_line(".PP\nExample:\n.IP \"\" 4\n", arena_format(PROGRAM " %s", which->example), "");
}

static void for_visible_commands(void (*print)(const command *which))
{
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->summary)
            print(commands[i]);
}

static void print_synopsis(const command *which)
{
    print_usage(which);
    puts(".br");
}

static int print_manual(const void *settings, text_list operands)
{
    (void)settings;
    (void)operands;
    printf(".TH MEMSYS\\-HARNESS 1 \"\" \"memsys %s\" \"User Commands\"\n", memsys_version());
    /* Flags and paths must not be hyphenated, and groff restores its own settings at each entry. */
    puts(".nr HY 0\n.ds AD l\n.nh\n.ad l");
    print_text(".SH NAME\n", PROGRAM " - benchmark, stress and leak-check memory allocators");
    puts(".SH SYNOPSIS");
    for_visible_commands(print_synopsis);
    print_line("\\fB", PROGRAM " --version", "\\fR");

    puts(".SH DESCRIPTION");
    for (size_t i = 0; i < LENGTH(introduction); i++)
        print_text(i ? ".PP\n" : "", introduction[i]);
    print_text(".PP\n", arena_format("Without a command, it is %s. Every command takes --help.",
                                     default_command->name));
    puts(".SH COMMANDS");
    for_visible_commands(print_command);

    puts(".SH EXIT STATUS");
    for (size_t i = 0; i < LENGTH(statuses); i++)
        print_entry(statuses[i][0], statuses[i][1]);
    print_text(".PP\n", "exec passes on the failure of its program; see --error-exitcode.");
    puts(".SH ENVIRONMENT");
    print_entry("NO_COLOR", "Turns colour off.");
    puts(".SH SEE ALSO\n.BR hyperfine (1),\n.BR malloc (3)");
    print_text(".PP\n", "The folder docs/ of the source has the method, the file formats and the "
                        "library.");
    return EXIT_WELL;
}

const command manual_command = {
    .name = "manual",
    .summary = "Print the man page",
    .description = "Writes the page as roff, for man to show. An installed copy is "
                   "memsys-harness(1).",
    .example = "manual | man -l -",
    .run = print_manual,
};
