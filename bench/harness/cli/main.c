#include "base/output.h"
#include "cli/help.h"
#include "cli/refusal.h"

#include <fcntl.h>
#include <memsys.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

static const command *find_command(const char *name)
{
    text_list names = {0};
    for (const command *const *each = commands; *each; each++) {
        if (text_equal((*each)->name, name))
            return *each;
        if ((*each)->summary)
            text_list_add(&names, (*each)->name);
    }
    problem error;
    text_unknown(&error, "command", name, names);
    give_up("%s", error.text);
}

static int dispatch(text_list words)
{
    if (words.count && text_equal(words.items[0], "--version")) {
        printf("memsys-harness %s\n", memsys_version());
        return EXIT_WELL;
    }
    bool wants_help = words.count && text_equal(words.items[0], "help");
    words = (text_list){words.items + wants_help, words.count - wants_help};
    bool named = words.count && words.items[0][0] != '-';
    const command *which = named ? find_command(words.items[0]) : default_command;
    words = (text_list){words.items + named, words.count - named};

    void *settings = arena_alloc(1, which->settings_size);
    text_list operands = {0};
    problem error;
    if (!options_parse(which, words, settings, &operands, &wants_help, &error))
        give_up("%s", error.text);
    if (!wants_help) {
        refusal_prepare(which, settings, operands);
        return which->run(settings, operands);
    }
    named ? help_print_command(which) : help_print_overview();
    return EXIT_WELL;
}

static void carry_on(int number)
{
    (void)number;
}

/* A closed pipe or a size limit must be a failed write, not a death that loses the other outputs.
 * A handler, unlike SIG_IGN, does not pass to the programs that we start. */
static void survive(int number)
{
    if (signal(number, carry_on) == SIG_IGN)
        signal(number, SIG_IGN);
}

int main(int count, char **arguments)
{
    prctl(PR_SET_NAME, "memsys-harness"); /* a worker would show as "exe" */
    /* A closed standard stream's number must not go to the next file that we open. */
    for (int stream = 0; stream < 3; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
    survive(SIGPIPE);
    survive(SIGXFSZ);
    output_begin_json();

    int status = output_finish_all(
        dispatch((text_list){(const char **)arguments + 1, count > 0 ? (size_t)count - 1 : 0}));
    refusal_confirm(status);
    return status;
}
