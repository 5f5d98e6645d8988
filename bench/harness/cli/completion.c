/* Completion for bash: a table from the descriptors of the commands, and a function that reads it.
 * It needs no bash-completion package, and never runs the harness, which might start a build. */
#include "cli/commands.h"

#include <stdio.h>

/* Bash breaks words at '=' and ':', so the function splits the line itself, and at the end takes
 * from each reply what lies before bash's own word ($2). */
static const char *const completer[] = {
    "_memsys_harness() {",
    "    local line=${COMP_LINE:0:COMP_POINT} IFS=$' \\t\\n'",
    "    local commands command options operands kind values words word head reply",
    "    read -a words <<<\"$line\"",
    "    [[ $line != *[^\\\\][[:blank:]] ]] || words+=('')",
    "    local current=${words[-1]} at=1 last=$((${#words[@]} - 1)) option= ended= given=0",
    "    COMPREPLY=()",
    "    _memsys_harness_table",
    "    [[ ${words[1]-} != help ]] || ((last == 1 || at++))",
    "    local first=$at",
    "    ((at >= last)) || [[ ${words[at]} == -* ]] || command=${words[at++]}",
    "    _memsys_harness_table \"$command\"",
    "    for word in \"${words[@]:at:last-at}\"; do",
    "        if [[ $option ]]; then option=",
    "        elif [[ $ended || $word != -?* ]]; then",
    "            given=1",
    "            [[ $operands != program ]] || ended=1",
    "        elif [[ $word == -- ]]; then ended=1",
    "        elif [[ \" $options \" == *\" $word= \"* ]]; then option=$word",
    "        fi",
    "    done",
    "",
    "    head= kind=word values=",
    "    if [[ ! $ended && ! $option && $current == --*=* ]]; then",
    "        option=${current%%=*} head=${current%%=*}=",
    "    fi",
    "    if [[ $option ]]; then",
    "        _memsys_harness_table \"$command $option\"",
    "        [[ $kind != list ]] || head=${current%\"${current##*[,=]}\"}",
    "    elif ((last == first)) && [[ $current != -* ]]; then",
    "        values=$commands",
    "    elif [[ ! $ended && ($current == -* || ! $operands) ]]; then",
    "        values=\"$options --help\"",
    "        ((last != 1)) || values+=' --version'",
    "    elif [[ $operands == program && $given == 0 && $current != */* ]]; then",
    "        kind=program",
    "    else",
    "        kind=file",
    "    fi",
    "",
    "    word=${current#\"$head\"}",
    "    [[ $kind == file || ! $option || $word != */* ]] || kind=path",
    "    case $kind in",
    "    file) compopt -o default 2>/dev/null; return 0 ;;",
    "    path) compopt -o filenames 2>/dev/null; mapfile -t words < <(compgen -f -- \"$word\") ;;",
    "    program) mapfile -t words < <(compgen -c -- \"$word\") ;;",
    "    *) mapfile -t words < <(compgen -W \"$values\" -- \"$word\") ;;",
    "    esac",
    "    for word in \"${words[@]}\"; do",
    "        reply=$head$word",
    "        reply=${reply#\"${current%\"$2\"}\"}",
    "        [[ $kind != path || ! -d $word || -d $reply ]] || reply+=/",
    "        COMPREPLY+=(\"$reply\")",
    "    done",
    "    [[ $kind != list && ${COMPREPLY[0]-} != *[=/] ]] || compopt -o nospace 2>/dev/null",
    "    return 0",
    "}",
    "",
    "complete -F _memsys_harness memsys-harness ./harness"};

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
        text_list_add(&names, arena_format("--%s%s", row->name, row->argument ? "=" : ""));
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
    for (size_t i = 0; i < LENGTH(completer); i++)
        puts(completer[i]);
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
