/* The reader of exec's JSON, and the report and the comparison behind it.
 *
 * An input is BASE, or BASE and NEW with a form feed between. */
#include "fuzz/fuzz.h"
#include "outcome/outcome.h"
#include "program/present/document.h"
#include "program/present/exec_changes.h"
#include "program/present/report_text.h"
#include "program/report/report_json.h"
#include "render/markdown.h"
#include "render/terminal.h"

static const program_report *parse(const char *text, size_t length)
{
    problem error = {""};
    FILE *stream = fmemopen(arena_copy(text, length), length, "r");
    REQUIRE(stream);
    const program_report *saved = report_read_json(stream, "input", &error);
    fclose(stream);
    REQUIRE(saved || text_after(error.text, "input"));
    return saved;
}

static bool has_failing_stack(const comparison *whole)
{
    for (size_t i = 0; i < whole->cells->check_count; i++)
        if (whole->cells->checks[i].stack_count && whole->cells->checks[i].stacks[0].fails)
            return true;
    return false;
}

static void render(const program_report *before, const program_report *after)
{
    char *text = NULL;
    size_t length = 0;
    output file = {.stream = open_memstream(&text, &length)};
    REQUIRE(file.stream);
    page screen = terminal_page(file.stream), markdown = markdown_page(file.stream, "report");
    report_write_text(&screen, after);
    report_write_text(&markdown, after);
    document_write(file.stream, after);
    REQUIRE(report_write_json(file.stream, after));

    comparison_rules rules = {.threshold = 0.1};
    comparison itself = exec_comparison_make(after, after, rules);
    REQUIRE(!has_failing_stack(&itself));
    comparison whole = exec_comparison_make(before, after, rules);
    REQUIRE(outcome_status(&whole.claims) != EXIT_WELL ||
            !(has_failing_stack(&whole) || report_lacks_blocks(&after->leaks)));
    exec_changes_add_details(&whole);
    outcome_write_junit(file.stream, &whole.claims);
    verdict_write_files(&(verdict_outputs){&file, &file, &file, &file, .every_cell = true},
                        &exec_changes_view, &whole, "base", "new");
    fclose(file.stream);
    REQUIRE(!memchr(text, '\033', length));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes, *feed = memchr(text, '\f', length);
    const program_report *before = parse(text, feed ? (size_t)(feed - text) : length);
    const program_report *after =
        feed ? parse(feed + 1, length - (size_t)(feed + 1 - text)) : before;
    if (before && after)
        render(before, after);
    arena_release();
    return 0;
}
