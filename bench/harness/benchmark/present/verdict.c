#include "benchmark/present/verdict.h"

#include "benchmark/present/changes.h"
#include "benchmark/present/html_documents.h"
#include "render/markdown.h"
#include "render/outcome_line.h"
#include "render/terminal.h"

#include <math.h>

#define FIELD(name) offsetof(verdict_settings, name)
const option verdict_options[] = {
    {"threshold", "PERCENT", OPTION_PERCENT, FIELD(threshold),
     "The least change in one cell that counts (default: 10, 3 for sides in one run, and 0.5 for "
     "instructions)",
     .lowest = 0, .highest = 10000},
    {"overall-threshold", "PERCENT", OPTION_PERCENT, FIELD(overall_threshold),
     "The same for an allocator's cells together (default: half of --threshold)", .lowest = 0,
     .highest = 10000},
    {"latency-threshold", "PERCENT", OPTION_PERCENT, FIELD(latency_threshold),
     "The same for the p99 and p99.9 of single calls", "50", .lowest = 0, .highest = 10000},
    {"memory-floor", "SIZE", OPTION_BYTES, FIELD(memory_floor),
     "The least change in RSS that counts; noise raises it", "128KiB", .lowest = 0,
     .highest = 0x1p40},
    {"max-overhead", "PERCENT", OPTION_PERCENT, FIELD(max_overhead),
     "Fail if stats cost more than this in NEW", .lowest = 0, .highest = 10000},
    {"absolute", NULL, OPTION_FLAG, FIELD(absolute),
     .help = "Compare raw times, not ratios to system/direct"},
    {"allow-missing", NULL, OPTION_FLAG, FIELD(allow_missing),
     .help = "Leave out absent shards, and cells of BASE that NEW lacks or runs otherwise"},
    {"strict", NULL, OPTION_FLAG, FIELD(strict),
     .help = "To pass, rule out the threshold itself, and not three times as much"},
    {"all", NULL, OPTION_FLAG, FIELD(all),
     .help = "List every cell or stack, also cells that are the same"},
    {"markdown", "FILE", OPTION_FILE, FIELD(markdown),
     .help = "Write the tables for a job summary or a pull request"},
    {"html", "FILE", OPTION_FILE, FIELD(html), .help = "Write a page with charts of the changes"},
    {"json", "FILE", OPTION_FILE, FIELD(json), .help = "Write every verdict and figure"},
    OUTCOME_JUNIT_OPTION(verdict_settings),
    {0},
};

comparison_rules verdict_rules(const verdict_settings *settings, bool paired)
{
    double threshold = !isnan(settings->threshold) ? settings->threshold : paired ? 3 : 10;
    double overall =
        isnan(settings->overall_threshold) ? threshold / 2 : settings->overall_threshold;
    return (comparison_rules){.threshold = threshold / 100,
                              .overall_threshold = overall / 100,
                              .count_threshold =
                                  (isnan(settings->threshold) ? 0.5 : threshold) / 100,
                              .latency_threshold = settings->latency_threshold / 100,
                              .budget = settings->max_overhead / 100,
                              .memory_floor = (double)settings->memory_floor,
                              .absolute = settings->absolute,
                              .allow_missing = settings->allow_missing,
                              .strict = settings->strict,
                              .paired = paired};
}

verdict_outputs verdict_open(const verdict_settings *settings)
{
    return (verdict_outputs){output_open(settings->markdown), output_open(settings->html),
                             output_open(settings->json), output_open(settings->junit),
                             .every_cell = settings->all};
}

static const char *describe_machine(const comparison *whole, bool is_new)
{
    return html_describe_machine(is_new ? whole->after : whole->before);
}

const verdict_view verdict_view_of_rows = {"cells",       changes_summary,    describe_machine,
                                           changes_write, html_write_changes, changes_to_json};

static void write_cards(FILE *stream, const size_t *counts, const char *things)
{
    static const struct {
        verdict verdict;
        const char *name, *style;
    } cards[] = {{VERDICT_WORSE, "Worse", "bad"},
                 {VERDICT_BETTER, "Better", "good"},
                 {VERDICT_SAME, "Same", ""},
                 {VERDICT_BOUNDED, "Bounded", ""},
                 {VERDICT_INCONCLUSIVE, "Inconclusive", "warning"}};
    size_t all = 0;
    for (verdict which = 0; which < VERDICT_COUNT; which++)
        all += counts[which];
    fputs("<div class=\"cards\">", stream);
    for (size_t i = 0; i < LENGTH(cards); i++) {
        size_t count = counts[cards[i].verdict];
        html_write_card(stream, cards[i].name, count ? cards[i].style : "",
                        show_count((int64_t)count), arena_format("of %zu %s", all, things));
    }
    fputs("</div>\n", stream);
}

void verdict_write_files(const verdict_outputs *to, const verdict_view *view,
                         const comparison *whole, const char *base_name, const char *new_name)
{
    const char *summary = view->summary(whole);
    if (to->markdown) {
        page text = markdown_page(to->markdown->stream, "memsys comparison");
        page_write_outcome(&text, &whole->claims, summary);
        view->write(&text, whole, to->every_cell);
    }
    if (to->html) {
        page html = html_begin_document(to->html->stream, "memsys comparison", NULL);
        page_format(&html, TONE_FAINT, "BASE: %s \u00b7 %s", base_name,
                    view->describe_side(whole, false));
        page_format(&html, TONE_FAINT, "NEW: %s \u00b7 %s", new_name,
                    view->describe_side(whole, true));
        page_write_outcome(&html, &whole->claims, summary);
        write_cards(html.stream, whole->counts, view->things);
        if (view->write_html)
            view->write_html(&html, whole);
        else
            view->write(&html, whole, to->every_cell);
        html_end_document(html.stream);
    }
    if (to->json) {
        json_t *document = changes_json_head(whole, summary);
        json_object_update_new(document, view->to_json(whole, to->every_cell));
        output_write_json(to->json, document);
    }
}

int verdict_write(const verdict_outputs *to, const verdict_view *view, const comparison *whole,
                  const char *base_name, const char *new_name)
{
    verdict_write_files(to, view, whole, base_name, new_name);
    page screen = terminal_page(output_for_people());
    if (to->is_quiet)
        changes_write_failures(&screen, whole);
    else
        view->write(&screen, whole, to->every_cell);
    return outcome_conclude(&whole->claims, view->summary(whole), screen.stream,
                            to->junit ? to->junit->stream : NULL);
}
