/* The results reader, and every analysis and renderer behind it.
 *
 * An input is BASE, or BASE and NEW with a form feed between. A side is the bytes of a CSV file,
 * unless it starts with '!'. Then its lines are edits of a sound table, which has the cells and
 * rounds that the statistics need: "wall_ns 31 0" puts 0 in that column of every 3rd row from
 * row 1.
 */
#include "benchmark/analysis/allocator_builds.h"
#include "benchmark/analysis/row_claims.h"
#include "benchmark/present/changes.h"
#include "benchmark/present/html_documents.h"
#include "benchmark/present/summary.h"
#include "benchmark/present/verdict.h"
#include "benchmark/rows/read.h"
#include "fuzz/fuzz.h"
#include "outcome/outcome.h"
#include "render/markdown.h"
#include "render/terminal.h"

#include <math.h>

enum { GROUPS = 2, CELLS = 4, ROWS = GROUPS * CELLS * COMPARISON_FEWEST_ROUNDS };

static const char *sound_value(const char *column, size_t index)
{
    static const char *const modes[CELLS] = {"direct", "off", "on", "off"};
    static const char *const constants[][2] = {{"format", "1"},
                                               {"run_id", "r"},
                                               {"workload", "churn"},
                                               {"status", "ok"},
                                               {"ops", "1000"},
                                               {"live_blocks", "0"},
                                               {"allocs", "500"},
                                               {"frees", "500"},
                                               {"bytes_allocated", "64000"},
                                               {"cpu_count", "2"},
                                               {"swap_guard", "held"},
                                               {"tool_version", "1"},
                                               {"peak_rss_bytes", "9000000"},
                                               {"peak_live_bytes", "4000000"}};
    for (size_t i = 0; i < LENGTH(constants); i++)
        if (text_equal(column, constants[i][0]))
            return constants[i][1];
    if (text_equal(column, "allocator"))
        return index % CELLS == CELLS - 1 ? "mine" : "system";
    if (text_equal(column, "mode"))
        return modes[index % CELLS];
    if (text_equal(column, "threads"))
        return arena_format("%zu", 1 + index / CELLS % GROUPS);
    if (text_equal(column, "round"))
        return arena_format("%zu", 1 + index / CELLS / GROUPS);
    return text_equal(column, "wall_ns") ? arena_format("%zu", 9000000 + index * index % 17 * 9000)
                                         : "";
}

static const char **edited_column(size_t position, text_list edits)
{
    static char sound[sizeof(row) / sizeof(row_TEXT)][ROWS][16];
    static size_t known;
    const char *column = row_columns[position].name;
    for (size_t index = 0; position == known && index < ROWS; index++)
        snprintf(sound[position][index], sizeof **sound, "%s", sound_value(column, index));
    known += position == known;

    const char **values = arena_alloc(ROWS, sizeof *values);
    for (size_t index = 0; index < ROWS; index++)
        values[index] = sound[position][index];
    for (size_t i = 0; i < edits.count; i++) {
        const char *edit = text_after(edits.items[i], column);
        if (!edit || strlen(edit) < 4 || edit[0] != ' ')
            continue;
        size_t step = edit[1] & 15 ? edit[1] & 15 : ROWS;
        for (size_t index = edit[2] & 15; index < ROWS; index += step)
            values[index] = edit + 4;
    }
    return values;
}

static const char *edited_table(text_list edits)
{
    text_list cells[ROWS + 1] = {0}, lines = {0};
    for (size_t position = 0; position < row_column_count; position++) {
        const char **values = edited_column(position, edits);
        text_list_add(&cells[0], row_columns[position].name);
        for (size_t index = 0; index < ROWS; index++)
            text_list_add(&cells[index + 1], values[index]);
    }
    for (size_t line = 0; line <= ROWS; line++)
        text_list_add(&lines, text_join(cells[line], ","));
    text_list_add(&lines, "");
    return text_join(lines, "\n");
}

static bool read_side(const char *bytes, size_t length, results *side)
{
    if (length && bytes[0] == '!') {
        bytes = edited_table(text_split(arena_copy(bytes + 1, length - 1), '\n'));
        length = strlen(bytes);
    }
    problem error = {""};
    bool read = results_parse("input", bytes, length, side, &error);
    REQUIRE(read ? side->rows.count > 0 : strstr(error.text, "input") != NULL);
    return read;
}

static void write_json(FILE *stream, json_t *value)
{
    REQUIRE(value && json_dumpf(value, stream, 0) == 0);
    json_decref(value);
}

static void render(FILE *stream, const results *base, const results *new, size_t variant)
{
    allocator_builds_separate(new->rows);
    cell_set before = cells_group(base->rows), after = cells_group(new->rows);
    const char *against = variant & 1 ? new->rows.items[new->rows.count - 1].allocator : NULL;
    page to = variant & 2 ? markdown_page(stream, "results") : terminal_page(stream);
    summary_write(&to, &after, against);
    write_json(stream, summary_to_json(&after, against));
    claim_list claims = row_claims("report", &after);
    row_claims_add_files(&claims, NULL, new, false);
    html_write_results(stream, &after, against, &claims);

    comparison whole = comparison_make(&before, &after,
                                       (comparison_rules){.threshold = 0.1,
                                                          .overall_threshold = 0.05,
                                                          .budget = variant & 4 ? 0.05 : NAN,
                                                          .memory_floor = 1 << 22,
                                                          .before_rounding = base->rounding,
                                                          .after_rounding = new->rounding,
                                                          .absolute = variant & 8,
                                                          .strict = variant & 16});
    REQUIRE(claims_count(&whole.claims, CLAIM_OPEN) == 0);
    for (size_t i = 0; i < new->rows.count; i++)
        REQUIRE(!row_is_finding(&new->rows.items[i]) || outcome_status(&whole.claims) != EXIT_WELL);
    changes_write(&to, &whole, variant & 1);
    write_json(stream, changes_json_head(&whole, changes_summary(&whole)));
    write_json(stream, changes_to_json(&whole, true));
    outcome_write_junit(stream, &whole.claims);
    verdict_write_files(&(verdict_outputs){.html = &(output){.stream = stream}},
                        &verdict_view_of_rows, &whole, "base", "new");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes, *feed = memchr(text, '\f', length);
    size_t base_length = feed ? (size_t)(feed - text) : length;
    results base, new;
    if (read_side(text, base_length, &base) &&
        (!feed || read_side(feed + 1, length - base_length - 1, &new))) {
        char *written;
        size_t size;
        FILE *stream = open_memstream(&written, &size);
        REQUIRE(stream);
        render(stream, &base, feed ? &new : &base, length);
        REQUIRE(fclose(stream) == 0);
        /* No text of the file may drive a terminal. */
        REQUIRE(!memchr(written, '\033', size));
        free(written);
    }
    arena_release();
    return 0;
}
