#include "base/command.h"
#include "base/output.h"
#include "render/changes.h"
#include "render/html.h"
#include "render/markdown.h"
#include "render/terminal.h"
#include "results/read.h"

#include <math.h>

typedef struct compare_settings {
    double threshold, overall_threshold, max_overhead;
    int64_t memory_floor;
    bool absolute, allow_missing, strict, all;
    const char *markdown, *html, *json, *junit;
} compare_settings;

#define FIELD(name) offsetof(compare_settings, name)
static const option options[] = {
    {"threshold", "PERCENT", OPTION_PERCENT, FIELD(threshold),
     "The least change in one cell that counts", "10", .lowest = 0, .highest = 10000},
    {"overall-threshold", "PERCENT", OPTION_PERCENT, FIELD(overall_threshold),
     "The same for an allocator's cells together (default: half of --threshold)", .lowest = 0,
     .highest = 10000},
    {"memory-floor", "SIZE", OPTION_BYTES, FIELD(memory_floor),
     "The least change in peak RSS that counts", "4MiB", .lowest = 0, .highest = 0x1p40},
    {"max-overhead", "PERCENT", OPTION_PERCENT, FIELD(max_overhead),
     "Fail if stats cost more than this in NEW", .lowest = 0, .highest = 10000},
    {"absolute", NULL, OPTION_FLAG, FIELD(absolute),
     .help = "Compare raw times, not ratios to system/direct"},
    {"allow-missing", NULL, OPTION_FLAG, FIELD(allow_missing),
     .help = "Do not fail for cells of BASE that NEW lacks"},
    {"strict", NULL, OPTION_FLAG, FIELD(strict),
     .help = "Exit with 2 if timing was only advice, or mostly inconclusive"},
    {"all", NULL, OPTION_FLAG, FIELD(all), .help = "List every cell, also those that are the same"},
    {"markdown", "FILE", OPTION_FILE, FIELD(markdown),
     .help = "Write the tables for a job summary or a pull request"},
    {"html", "FILE", OPTION_FILE, FIELD(html), .help = "Write a page with charts of the changes"},
    {"json", "FILE", OPTION_FILE, FIELD(json), .help = "Write every verdict and figure"},
    {"junit", "FILE", OPTION_FILE, FIELD(junit), .help = "Write a test case for each cell"},
    {0},
};

static cell_set read_side(const char *path, double *rounding)
{
    results side;
    problem error;
    if (!results_read((text_list){&path, 1}, &side, &error))
        give_up("%s", error.text);
    *rounding = side.rounding;
    return cells_group(side.rows);
}

static void write_markdown(FILE *stream, const comparison *whole, bool every_cell)
{
    page to = markdown_page(stream, "memsys comparison");
    changes_write_outcome(&to, whole);
    if (whole->refusal)
        to.paragraph(&to, TONE_BAD, whole->refusal);
    changes_write(&to, whole, every_cell);
}

static int compare(const void *untyped, text_list operands)
{
    const compare_settings *settings = untyped;
    if (operands.count != 2)
        give_up("compare takes two results, BASE and NEW, and was given %zu; for several files on "
                "one side, name their folder",
                operands.count);
    output *markdown = output_open(settings->markdown), *html = output_open(settings->html);
    output *json = output_open(settings->json), *junit = output_open(settings->junit);

    double overall =
        isnan(settings->overall_threshold) ? settings->threshold / 2 : settings->overall_threshold;
    comparison_rules rules = {.threshold = settings->threshold / 100,
                              .overall_threshold = overall / 100,
                              .budget = settings->max_overhead / 100,
                              .memory_floor = (double)settings->memory_floor,
                              .absolute = settings->absolute,
                              .allow_missing = settings->allow_missing,
                              .strict = settings->strict};
    cell_set before = read_side(operands.items[0], &rules.before_rounding);
    cell_set after = read_side(operands.items[1], &rules.after_rounding);
    comparison whole = comparison_make(&before, &after, rules);

    if (markdown)
        write_markdown(markdown->stream, &whole, settings->all);
    if (html)
        html_write_changes(html->stream, &whole, operands.items[0], operands.items[1]);
    if (json)
        output_write_json(json, changes_to_json(&whole));
    if (junit)
        changes_write_junit(junit->stream, &whole);

    page screen = terminal_page(output_for_people());
    changes_write(&screen, &whole, settings->all);
    fputc('\n', screen.stream);
    fflush(screen.stream);
    if (whole.refusal)
        complain("%s", text_printable(whole.refusal));
    /* Not wrapped, so that `tail -1` has all of it. */
    fprintf(screen.stream, "%s\n", changes_outcome(&whole));
    return (int)whole.status;
}

const command compare_command = {
    .name = "compare",
    .summary = "Judge new results against earlier ones",
    .operands = "BASE NEW",
    .description =
        "Each side is a CSV file or a folder of them. Findings and counts are exact. "
        "Time is judged as a ratio to system/direct in the same round, and is worse only "
        "if the change is both significant and beyond the threshold. The exit status is "
        "1 if anything is worse or missing, and 2 if nothing could be judged.",
    .example = "compare results/baseline.csv results/latest.csv --markdown=summary.md",
    .options = options,
    .settings_size = sizeof(compare_settings),
    .run = compare,
};
