/* docs/json.md lists the JSON's fields, which scripts depend on. */
#include "program/present/exec_changes.h"

#include "base/quantity.h"
#include "benchmark/present/changes.h"
#include "program/present/frames.h"
#include "program/present/sections.h"

#include <math.h>

enum { MOST_FAILING_SHOWN = 10, MOST_OTHERS_SHOWN = 5, MOST_OTHERS_IN_JSON = 200 };

static const char *summary_of(const comparison *whole)
{
    return arena_format("%s%s%s", changes_count_verdicts(whole->counts, "checks"),
                        whole->unmeasured.count ? "; not measured: " : "",
                        text_join(whole->unmeasured, ", "));
}

static size_t failing_stacks(const check *result)
{
    size_t count = 0;
    while (count < result->stack_count && result->stacks[count].fails)
        count++;
    return count;
}

static const char *show_held(route_side side)
{
    return arena_format("%s in %s",
                        show_counted((int64_t)memsys_whole(side.bytes), "byte", "bytes"),
                        show_counted((int64_t)memsys_whole(side.count), "block", "blocks"));
}

static const char *describe_leak(const changed_stack *change)
{
    const route_change *route = change->route;
    bool is_new = text_equal(change->how, "new");
    const char *places = route->after.stacks > 1
                             ? arena_format(" from %zu stacks like this one", route->after.stacks)
                             : "";
    const char *past = !route->before.stacks ? ""
                       : is_new ? arena_format("; BASE had %s from %zu", show_held(route->before),
                                               route->before.stacks)
                                : arena_format("; BASE had %s", show_held(route->before));
    return arena_format("%s: %s%s%s\n%s", is_new ? "New" : "More", show_held(route->after), places,
                        past, frames_show_stack(route->example));
}

static const char *describe_leaks(const check *result, size_t most)
{
    text_list parts = {0};
    for (size_t i = 0; i < failing_stacks(result) && i < most; i++)
        text_list_add(&parts, describe_leak(&result->stacks[i]));
    return text_join(parts, "\n");
}

static const char *route_of(const changed_stack *change)
{
    const route_change *route = change->route;
    size_t stacks = route->after.stacks ? route->after.stacks : route->before.stacks;
    const char *example = frames_show_route(route->example);
    return stacks > 1 ? arena_format("%s, and %zu more like it", example, stacks - 1) : example;
}

static void write_stacks(const page *to, const check *result, bool shows_all)
{
    size_t failing = failing_stacks(result), others = result->stack_count - failing;
    size_t shown = shows_all || failing < MOST_FAILING_SHOWN ? failing : MOST_FAILING_SHOWN;
    to->heading(to, arena_format("The stacks that changed: %s", check_name(result)));
    if (failing)
        to->verbatim(to, describe_leaks(result, shown));
    table rows = table_new("lrrl", "change", "base", "new", "stack");
    for (size_t i = 0; i < others && (shows_all || i < MOST_OTHERS_SHOWN); i++, shown++) {
        const changed_stack *change = &result->stacks[failing + i];
        table_add(&rows, change->how);
        table_add(&rows,
                  isnan(change->before) ? "not listed" : changes_figure(result, change->before));
        table_add(&rows,
                  isnan(change->after) ? "not listed" : changes_figure(result, change->after));
        table_add(&rows, route_of(change));
    }
    if (others)
        to->table(to, &rows);
    if (shown < result->stack_count)
        page_format(to, TONE_FAINT, "Not listed: %zu more. --all lists every stack.",
                    result->stack_count - shown);
}

static void write_body(const page *to, const comparison *whole, bool shows_all)
{
    page_format(to, TONE_FAINT, "A new lost stack counts, and any other change beyond %g%%.",
                100 * whole->rules.threshold);
    changes_write_checks(to, whole);
    const check *end = whole->cells->checks + whole->cells->check_count;
    for (const check *each = whole->cells->checks; each < end; each++)
        if (each->stack_count)
            write_stacks(to, each, shows_all);
    changes_write_notes(to, whole->notes);
}

static json_t *stacks_to_json(const check *result, bool shows_all)
{
    json_t *stacks = json_array();
    size_t most = shows_all ? SIZE_MAX : failing_stacks(result) + MOST_OTHERS_IN_JSON;
    for (size_t i = 0; i < result->stack_count && i < most; i++) {
        const changed_stack *each = &result->stacks[i];
        json_array_append_new(stacks,
                              json_pack("{ss sb so so so so}", "change", each->how, "fails",
                                        each->fails, "base", changes_json_number(each->before),
                                        "new", changes_json_number(each->after), "site",
                                        frames_site_to_json(each->route->example), "stack",
                                        frames_stack_to_json(each->route->example)));
    }
    return stacks;
}

static json_t *to_json(const comparison *whole, bool shows_all)
{
    json_t *checks = json_object();
    for (size_t i = 0; i < whole->cells->check_count; i++) {
        const check *each = &whole->cells->checks[i];
        json_t *object = changes_check_to_json(each);
        json_object_set_new(object, "stacks", stacks_to_json(each, shows_all));
        json_object_set_new(checks, changes_identifier(check_name(each)), object);
    }
    return json_pack("{so so}", "checks", checks, "not_measured",
                     output_json_texts(whole->unmeasured));
}

/* The figures and the stacks, for a check's case in JUnit. */
static const char *details_of(const check *result)
{
    text_list lines = {0};
    if (!isnan(result->after))
        text_list_add(&lines, changes_figures(result));
    if (failing_stacks(result))
        text_list_add(&lines, describe_leaks(result, MOST_FAILING_SHOWN));
    for (size_t i = 0; !failing_stacks(result) && i < result->stack_count && i < MOST_OTHERS_SHOWN;
         i++)
        text_list_add(&lines, route_of(&result->stacks[i]));
    return lines.count ? text_join(lines, "\n") : NULL;
}

static const char *describe_side(const comparison *whole, bool is_new)
{
    return section_title(is_new ? whole->new_report : whole->base_report);
}

const verdict_view exec_changes_view = {"checks", summary_of, describe_side, write_body,
                                        .to_json = to_json};

void exec_changes_add_details(const comparison *whole)
{
    for (size_t i = 0; i < whole->claims.count; i++)
        for (size_t c = 0; c < whole->cells->check_count; c++)
            if (text_equal(whole->claims.items[i]->name, check_name(&whole->cells->checks[c])))
                whole->claims.items[i]->details = details_of(&whole->cells->checks[c]);
}
