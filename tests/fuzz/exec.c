/* The reader of exec's JSON, and the report and the comparison behind it.
 *
 * An input is BASE, or BASE and NEW with a form feed between. */
#include "fuzz/fuzz.h"
#include "outcome/outcome.h"
#include "program/present/exec_changes.h"
#include "program/present/saved_exec.h"
#include "render/markdown.h"
#include "render/terminal.h"

static const saved_exec *parse(const char *text, size_t length)
{
    problem error = {""};
    const saved_exec *saved = saved_exec_parse("input", text, length, &error);
    REQUIRE(saved || text_after(error.text, "input"));
    return saved;
}

static bool has_failing_stack(const exec_comparison *whole)
{
    for (size_t i = 0; i < whole->count; i++)
        if (whole->checks[i].stack_count && whole->checks[i].stacks[0].fails)
            return true;
    return false;
}

static void render(const saved_exec *before, const saved_exec *after)
{
    char *text = NULL;
    size_t length = 0;
    output file = {.stream = open_memstream(&text, &length)};
    REQUIRE(file.stream);
    page screen = terminal_page(file.stream), markdown = markdown_page(file.stream, "report");
    saved_write(&screen, after, true);
    saved_write(&markdown, after, false);
    saved_write_html(file.stream, after, true);

    comparison_rules rules = {.threshold = 0.1};
    exec_comparison itself = exec_comparison_make(after, after, rules);
    REQUIRE(!has_failing_stack(&itself));
    exec_comparison whole = exec_comparison_make(before, after, rules);
    REQUIRE(outcome_status(&whole.claims) != EXIT_WELL ||
            !(has_failing_stack(&whole) || after->leaks.lacks_blocks));
    outcome_write_junit(file.stream, &whole.claims);
    exec_changes_write_files(&(verdict_outputs){&file, &file, &file, &file, .every_cell = true},
                             &whole, "base", "new");
    fclose(file.stream);
    REQUIRE(!memchr(text, '\033', length));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes, *feed = memchr(text, '\f', length);
    const saved_exec *before = parse(text, feed ? (size_t)(feed - text) : length);
    const saved_exec *after = feed ? parse(feed + 1, length - (size_t)(feed + 1 - text)) : before;
    if (before && after)
        render(before, after);
    arena_release();
    return 0;
}
