#include "base/command.h"
#include "base/output.h"
#include "commands/history/present.h"
#include "render/markdown.h"
#include "render/outcome_line.h"
#include "render/terminal.h"

/* Rows of the table: for one screen, and for what GitHub takes as a job's summary. */
enum { MOST_ON_SCREEN = 15, MOST_IN_MARKDOWN = 200 };

typedef struct history_settings {
    past_rules rules;
    const char *html, *markdown, *json, *junit;
} history_settings;

#define FIELD(name) offsetof(history_settings, name)
static const option options[] = {
    {"accept", "COMMITS", OPTION_LIST, FIELD(rules.accepted),
     .help = "The steps at these commits were meant, and do not fail"},
    {"threshold", "PERCENT", OPTION_PERCENT, FIELD(rules.threshold),
     "The least change that is a step; without it 5, and 0.5 for counts", .lowest = 0.01,
     .highest = 10000},
    {"allow-missing", NULL, OPTION_FLAG, FIELD(rules.allow_missing),
     .help = "Leave out unreadable files, and what the latest commit lacks"},
    {"html", "FILE", OPTION_FILE, FIELD(html),
     .help = "Write a page with a trend chart for each workload"},
    {"markdown", "FILE", OPTION_FILE, FIELD(markdown), .help = "Write the outcome and the table"},
    {"json", "FILE", OPTION_FILE, FIELD(json), .help = "Write the outcome and every change"},
    OUTCOME_JUNIT_OPTION(history_settings),
    {0},
};

static int run(const void *untyped, text_list operands)
{
    const history_settings *settings = untyped;
    if (operands.count == 0)
        give_up("history needs a folder of runs, each as `run --csv=FOLDER/NAME.csv` writes it");
    output *html = output_open(settings->html), *markdown = output_open(settings->markdown);
    output *json = output_open(settings->json), *junit = output_open(settings->junit);

    past_verdict verdict = {.claims = {.command = "history"}};
    past all = past_read(operands, settings->rules.allow_missing, &verdict.claims);
    past_judge(&all, settings->rules, &verdict);

    if (html)
        past_write_html(html->stream, &all, &verdict);
    if (markdown) {
        page to = markdown_page(markdown->stream, "memsys history");
        page_write_outcome(&to, &verdict.claims, NULL);
        past_write(&to, &all, &verdict, MOST_IN_MARKDOWN);
    }
    output_write_json(json, past_to_json(&all, &verdict));
    page screen = terminal_page(output_for_people());
    past_write(&screen, &all, &verdict, MOST_ON_SCREEN);
    return outcome_conclude(&verdict.claims, NULL, screen.stream, junit ? junit->stream : NULL);
}

const command history_command = {
    .name = "history",
    .summary = "Find the commits at which saved runs stepped, and chart the trend",
    .operands = "FOLDER...",
    .description =
        "Puts the runs in the order of their dates, and finds where a figure moved to another "
        "level and stayed, in one step or in a creep. A change of machine is no step. The exit "
        "status is 1 if the latest commit has a finding, or a step for the worse is neither mended "
        "nor accepted. It is 2 if something could not be judged.",
    .example = "history runs/ --html=trend.html",
    .options = options,
    .settings_size = sizeof(history_settings),
    .run = run,
};
