#include "commands/check/present.h"

static const char *explanation(const check_result *result)
{
    return *result->call ? arena_format("%s: %s", result->call, result->detail) : result->detail;
}

static tone tone_of(const check_result *result)
{
    return result->is_finding                  ? TONE_BAD
           : result->check->is_misuse          ? TONE_PLAIN
           : text_equal(result->verdict, "ok") ? TONE_GOOD
                                               : TONE_WARNING;
}

/* Capitals, so that a finding stands out without colour too. */
static const char *cell_text(const check_result *result)
{
    char *text = arena_format("%s", result->verdict);
    for (char *letter = text; result->is_finding && *letter; letter++)
        *letter = (char)(*letter - 'a' + 'A');
    return text;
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
    if (table_is_empty(&grid))
        return;
    to->heading(to, misuse ? "Hardening (no verdict)" : "The malloc contract");
    to->table(to, &grid);
    if (misuse)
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
        if (each->check->is_misuse || each->is_finding != broken || !*each->detail)
            continue;
        table_add(&details, each->allocator->label);
        table_add(&details, each->check->name);
        table_add(&details, explanation(each));
    }
    if (table_is_empty(&details))
        return;
    to->heading(to, broken ? "Broken" : "Permitted differences");
    to->table(to, &details);
}

static void present_verdicts(const page *to, const check_results *results)
{
    size_t each = results->count / results->allocators.count;
    table verdicts = table_new("lll", "allocator", "version", "verdict", NULL);
    for (const check_result *first = results->items; first < results->items + results->count;
         first += each) {
        text_list failed = {0};
        size_t judged = 0;
        for (const check_result *result = first; result < first + each; result++) {
            judged += !result->check->is_misuse && !text_equal(result->verdict, "absent");
            if (result->is_finding)
                text_list_add(&failed, result->check->name);
        }
        if (!judged)
            continue;
        table_add(&verdicts, first->allocator->label);
        table_add(&verdicts, *first->allocator->version ? first->allocator->version : "-");
        table_add_toned(&verdicts, failed.count ? TONE_BAD : TONE_GOOD,
                        failed.count ? arena_format("FAILS %s", text_join(failed, ", "))
                                     : arena_format("passes %zu of %zu", judged, judged));
    }
    if (table_is_empty(&verdicts))
        return;
    to->heading(to, "Verdict");
    to->table(to, &verdicts);
}

void check_present(const page *to, const check_results *results)
{
    present_grid(to, results, false);
    present_details(to, results, false);
    present_grid(to, results, true);
    present_details(to, results, true);
    present_verdicts(to, results);
}

void check_record(findings *to, const check_results *results)
{
    json_t *contract = json_array();
    json_t *hardening = json_array();
    for (const check_result *each = results->items; each < results->items + results->count;
         each++) {
        double seconds = (double)each->wall_ns / SECOND;
        json_array_append_new(each->check->is_misuse ? hardening : contract,
                              json_pack("{so ss ss so so sf}", "allocator",
                                        findings_text(each->allocator->label), "check",
                                        each->check->name, "result", each->verdict, "call",
                                        findings_text(each->call), "detail",
                                        findings_text(each->detail), "seconds", seconds));
        if (each->check->is_misuse)
            continue;
        const char *text = arena_format("%s: %s", each->verdict, explanation(each));
        junit_add(&to->suite,
                  (junit_case){.group = each->allocator->label,
                               .name = each->check->name,
                               .failure = each->is_finding ? text : NULL,
                               .skipped = text_equal(each->verdict, "absent") ? text : NULL,
                               .output = text_equal(each->verdict, "differs") ? text : NULL,
                               .seconds = seconds});
    }
    json_object_set_new(to->document, "checks", contract);
    json_object_set_new(to->document, "hardening", hardening);
}
