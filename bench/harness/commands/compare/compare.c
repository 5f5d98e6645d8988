#include "benchmark/analysis/allocator_builds.h"
#include "benchmark/analysis/row_claims.h"
#include "benchmark/present/verdict.h"
#include "benchmark/rows/read.h"
#include "program/present/exec_changes.h"
#include "program/report/report_json.h"

#include <math.h>

typedef struct compare_settings {
    text_list between;
    verdict_settings verdict;
} compare_settings;

static const option options[] = {
    {"between", "OLD,NEW", OPTION_LIST, offsetof(compare_settings, between),
     .help = "Judge one label of a run against another, as gate does"},
    {0},
};

static results read_side(text_list paths)
{
    results side;
    problem error;
    if (!results_read(paths, &side, &error))
        give_up("%s", error.text);
    return side;
}

/* Only the `labels` are judged, or all if there are none. Nothing tells which of two builds under
 * one of them is meant. */
static void admit_side(comparison_rules *rules, const char *side_name, const results *side,
                       text_list labels)
{
    label_clashes clashes = allocator_builds_separate(side->rows);
    for (const label_clash *each = clashes.items; each < clashes.items + clashes.count; each++) {
        bool is_judged = labels.count == 0;
        for (size_t i = 0; i < labels.count; i++)
            is_judged |= comparison_label_rest(each->label, labels.items[i]) != NULL;
        if (is_judged)
            give_up("in %s, %s. Leave out the files of one, or measure again with a single build",
                    side_name ? side_name : "these results", each->account);
    }
    row_claims_add_files(&rules->inputs, side_name, side, rules->allow_missing);
    row_claims_add_runs(&rules->inputs, side_name, side->rows);
}

static void add_notes(comparison *whole, const char *side_name, const results *side)
{
    for (size_t i = 0; i < side->notes.count; i++)
        text_list_format(&whole->notes, "%s%s", side_name, side->notes.items[i]);
}

static void require_label(row_list rows, const char *label)
{
    text_list labels = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (comparison_label_rest(rows.items[i].allocator, label))
            return;
        if (labels.count < 100 && !text_list_has(labels, rows.items[i].allocator))
            text_list_add(&labels, rows.items[i].allocator);
    }
    text_require_known("between", "label", label, labels);
}

static const program_report *load_counted(FILE *stream, const char *path)
{
    const program_report *report = report_load(stream, path);
    if (report->is_from_outside)
        give_up("%s is a snapshot from outside, which counts nothing; give two reports of exec",
                text_printable(path));
    return report;
}

static int compare_labels(const compare_settings *settings, text_list operands)
{
    const char *const *labels = settings->between.items;
    if (settings->between.count != 2 || text_equal(labels[0], labels[1]) || operands.count == 0)
        give_up("--between takes two different labels, and the results that hold them, as in: "
                "compare --between=old,new gate.csv");
    verdict_outputs outputs = verdict_open(&settings->verdict);
    results run = read_side(operands);
    if (run.exec)
        give_up("a report of exec has no labels; give two reports, without --between");
    require_label(run.rows, labels[0]);
    require_label(run.rows, labels[1]);
    comparison_rules rules = verdict_rules(&settings->verdict, true);
    rules.before_rounding = rules.after_rounding = run.rounding;
    admit_side(&rules, NULL, &run, settings->between);
    comparison whole = comparison_between(run.rows, labels[0], labels[1], rules);
    add_notes(&whole, "", &run);
    return verdict_write(&outputs, &verdict_view_of_rows, &whole, labels[0], labels[1]);
}

static int compare_execs(const verdict_outputs *outputs, comparison_rules rules, FILE *base,
                         FILE *new, text_list names)
{
    if (!base || !new)
        give_up("%s is a report of exec, and %s is not; give two of a kind",
                text_printable(names.items[!base]), text_printable(names.items[base != NULL]));
    if (!isnan(rules.budget) || rules.absolute)
        give_up("exec measures no time, so --max-overhead and --absolute do not apply; for those, "
                "compare the CSV files of `time`");
    const program_report *before = load_counted(base, names.items[0]);
    comparison whole = exec_comparison_make(before, load_counted(new, names.items[1]), rules);
    exec_changes_add_details(&whole);
    return verdict_write(outputs, &exec_changes_view, &whole, names.items[0], names.items[1]);
}

static int compare(const void *untyped, text_list operands)
{
    const compare_settings *settings = untyped;
    if (settings->between.count)
        return compare_labels(settings, operands);
    if (operands.count != 2)
        give_up("compare takes two results, BASE and NEW, and was given %zu; for several files on "
                "one side, name their folder",
                operands.count);
    verdict_outputs outputs = verdict_open(&settings->verdict);
    results base = read_side((text_list){operands.items, 1});
    results new = read_side((text_list){operands.items + 1, 1});
    comparison_rules rules = verdict_rules(&settings->verdict, false);
    if (base.exec || new.exec)
        return compare_execs(&outputs, rules, base.exec, new.exec, operands);
    rules.before_rounding = base.rounding;
    rules.after_rounding = new.rounding;
    admit_side(&rules, "BASE", &base, (text_list){0});
    admit_side(&rules, "NEW", &new, (text_list){0});
    cell_set before = cells_group(base.rows), after = cells_group(new.rows);
    comparison whole = comparison_make(&before, &after, rules);
    add_notes(&whole, "BASE: ", &base);
    add_notes(&whole, "NEW: ", &new);
    return verdict_write(&outputs, &verdict_view_of_rows, &whole, operands.items[0],
                         operands.items[1]);
}

const command compare_command = {
    .name = "compare",
    .summary = "Judge new results against earlier ones",
    .operands = "BASE NEW",
    .description =
        "Each side is a CSV file or a folder of them. Findings and counts are exact. "
        "Time is judged as a ratio to system/direct in the same round, and is worse only "
        "if the change is both significant and beyond the threshold. With --between, the "
        "operands are one set of results, which holds both sides. Two JSON files of exec "
        "are judged by their lost stacks, allocs, bytes and peak. The exit status is "
        "1 if anything is worse or missing, and 2 if something could not be judged.",
    .example = "compare results/baseline.csv results/latest.csv --markdown=summary.md",
    .options = options,
    .borrowed = {{verdict_options, .offset = offsetof(compare_settings, verdict)}},
    .settings_size = sizeof(compare_settings),
    .run = compare,
};
