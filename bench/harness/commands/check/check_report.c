#include "commands/check/check_report.h"

const char *check_explanation(const check_result *result)
{
    return *result->call ? arena_format("%s: %s", result->call, result->detail) : result->detail;
}

static bool was_judged(const check_result *result)
{
    return result->has_failed || text_equal(result->verdict, "ok") ||
           text_equal(result->verdict, "differs");
}

const char *check_surprise(const check_result *result)
{
    if (!result->is_expected || result->has_failed || !was_judged(result))
        return NULL;
    return arena_format("%s was expected to fail %s, and passes: take it out of --expect.",
                        result->allocator->label, result->check->name);
}

static tone tone_of(const check_result *result)
{
    return checks_is_finding(result)           ? TONE_BAD
           : result->check->is_misuse          ? TONE_PLAIN
           : text_equal(result->verdict, "ok") ? TONE_GOOD
                                               : TONE_WARNING;
}

/* Capitals, so that a finding stands out without colour too. */
static const char *cell_text(const check_result *result)
{
    char *text = arena_format("%s", result->verdict);
    for (char *letter = text; checks_is_finding(result) && *letter; letter++)
        *letter = (char)(*letter - 'a' + 'A');
    return result->is_expected && result->has_failed ? arena_format("%s (expected)", text) : text;
}

static void present_grid(const page *to, const check_results *results, bool misuse)
{
    size_t columns = results->allocators.count;
    size_t each = results->count / columns;
    table grid = table_new(memset(arena_alloc(columns + 2, 1), 'l', columns + 1), NULL);
    table_add(&grid, misuse ? "misuse" : "check");
    for (size_t column = 0; column < columns; column++)
        table_add(&grid, results->allocators.items[column].label);
    for (size_t line = 0; line < each; line++) {
        if (results->items[line].check->is_misuse != misuse)
            continue;
        table_add(&grid, results->items[line].check->name);
        for (size_t column = 0; column < columns; column++) {
            const check_result *result = &results->items[column * each + line];
            table_add_toned(&grid, tone_of(result), cell_text(result));
        }
    }
    if (page_section(to, misuse ? "Hardening (no verdict)" : "The malloc contract", &grid) &&
        misuse)
        to->paragraph(
            to, TONE_FAINT,
            "stopped: the process was ended at the misuse, or later on purpose. reported: "
            "a message, and it ran on. crash, hang: the damage took its course.");
}

static void present_details(const page *to, const check_results *results, bool broken)
{
    table details = table_new("lll", "allocator", "check",
                              broken ? "smallest failing call" : "difference", NULL);
    for (const check_result *each = results->items; each < results->items + results->count;
         each++) {
        if (each->check->is_misuse || each->has_failed != broken || !*each->detail ||
            text_equal(each->verdict, "unfinished"))
            continue;
        table_add(&details, each->allocator->label);
        table_add(&details, each->check->name);
        table_add(&details, check_explanation(each));
    }
    page_section(to, broken ? "Broken" : "Permitted differences", &details);
}

static const char *listed(const char *words, text_list names)
{
    return names.count ? arena_format("; %s %s", words, text_join(names, ", ")) : "";
}

static void add_verdict(table *verdicts, const check_result *first, size_t count)
{
    text_list failed = {0}, expected = {0}, skipped = {0}, unfinished = {0};
    size_t judged = 0;
    for (const check_result *result = first; result < first + count; result++) {
        judged += was_judged(result);
        if (result->has_failed)
            text_list_add(result->is_expected ? &expected : &failed, result->check->name);
        if (text_equal(result->verdict, "skipped"))
            text_list_add(&skipped, result->check->name);
        if (text_equal(result->verdict, "unfinished"))
            text_list_add(&unfinished, result->check->name);
    }
    if (!judged)
        return;
    table_add(verdicts, first->allocator->label);
    table_add(verdicts, *first->allocator->version ? first->allocator->version : "-");
    const char *words = failed.count
                            ? arena_format("FAILS %s", text_join(failed, ", "))
                            : arena_format("passes %zu of %zu", judged - expected.count, judged);
    table_add_toned(verdicts,
                    failed.count       ? TONE_BAD
                    : unfinished.count ? TONE_WARNING
                                       : TONE_GOOD,
                    arena_format("%s%s%s%s", words, listed("as expected, fails", expected),
                                 listed("could not finish", unfinished),
                                 listed("skipped", skipped)));
}

static void present_verdicts(const page *to, const check_results *results)
{
    size_t each = results->count / results->allocators.count;
    table verdicts = table_new("lll", "allocator", "version", "verdict", NULL);
    for (size_t first = 0; first < results->count; first += each)
        add_verdict(&verdicts, results->items + first, each);
    page_section(to, "Verdict", &verdicts);
    for (size_t i = 0; i < results->count; i++)
        if (check_surprise(&results->items[i]))
            to->paragraph(to, TONE_WARNING, check_surprise(&results->items[i]));
}

void check_present(const page *to, const check_results *results)
{
    present_grid(to, results, false);
    present_details(to, results, false);
    present_grid(to, results, true);
    present_details(to, results, true);
    present_verdicts(to, results);
}

void check_record(allocator_report *to, const check_results *results)
{
    json_t *contract = json_array();
    json_t *hardening = json_array();
    for (const check_result *each = results->items; each < results->items + results->count;
         each++) {
        double seconds = (double)each->wall_ns / SECOND;
        json_array_append_new(each->check->is_misuse ? hardening : contract,
                              json_pack("{so ss ss so so sf sb}", "allocator",
                                        json_text_or_null(each->allocator->label), "check",
                                        each->check->name, "result", each->verdict, "call",
                                        json_text_or_null(each->call), "detail",
                                        json_text_or_null(each->detail), "seconds", seconds,
                                        "expected_to_fail", each->is_expected));
    }
    json_object_set_new(to->document, "checks", contract);
    json_object_set_new(to->document, "hardening", hardening);
}
