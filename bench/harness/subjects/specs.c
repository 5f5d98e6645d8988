#include "subjects/specs.h"

#include "base/output.h"
#include "base/quantity.h"
#include "process/process.h"
#include "subjects/workload_library.h"

#include <limits.h>

enum { LONGEST_SPEC = 2 * PATH_MAX - 1024, MOST_SPECS = 256 };

/* A weighted list is drawn from a table of SIZE_TABLE_LARGEST entries, so no share may round to 0.
 */
enum { MOST_WEIGHT = 10000 };

static const char *const suites[] = {"all", "quick", "mechanisms", NULL};
/* These reach every mechanism of an allocator. One that refuses the largest alignments, as it may,
 * would otherwise have none of its aligned paths measured. */
static const char *const mechanisms[] = {"churn",
                                         "batch",
                                         "handoff",
                                         "server",
                                         "thread-churn",
                                         "large",
                                         "grow",
                                         "aligned:highest=32KiB",
                                         "fragment",
                                         "tree",
                                         "medium",
                                         "upkeep",
                                         NULL};

text_list specs_known(void)
{
    text_list names = {0};
    for (const workload *const *each = workloads; *each; each++)
        text_list_add(&names, (*each)->name);
    return names;
}

bool specs_has_suite(text_list names)
{
    for (const char *const *suite = suites; *suite; suite++)
        if (text_list_has(names, *suite))
            return true;
    return false;
}

text_list specs_and_suites(void)
{
    text_list names = specs_known();
    for (const char *const *suite = suites; *suite; suite++)
        text_list_add(&names, *suite);
    return names;
}

static quantity_kind kind_of(const workload_parameter *parameter)
{
    return parameter->type == PARAMETER_COUNT || parameter->type == PARAMETER_PERCENT
               ? QUANTITY_COUNT
               : QUANTITY_BYTES;
}

const char *spec_allowed(const workload_parameter *parameter)
{
    if (parameter->choices)
        return text_join(text_list_of(parameter->choices), ", ");
    return parameter->type == PARAMETER_TEXT
               ? ""
               : quantity_spell_range(kind_of(parameter), (double)parameter->lowest,
                                      (double)parameter->highest);
}

static bool parse_number(const workload_parameter *parameter, const char *text, int64_t *number,
                         problem *error)
{
    double value;
    if (!quantity_parse(text, kind_of(parameter), (double)parameter->lowest,
                        (double)parameter->highest, &value, error))
        return false;
    *number = (int64_t)value;
    return true;
}

static const char *spell_size(size_t size)
{
    return quantity_spell((double)size, QUANTITY_BYTES);
}

static bool parse_size_list(const workload_parameter *parameter, const char *text,
                            workload_value *value, problem *error)
{
    workload_sizes *sizes = &value->sizes;
    text_list items = text_split(text, '+');
    text_list spelled = {0};
    double total = 0;
    if (items.count > WORKLOAD_MAX_SIZE_CHOICES)
        return problem_set(error, "a list has 1 to %d sizes", WORKLOAD_MAX_SIZE_CHOICES);
    *sizes = (workload_sizes){.smallest = SIZE_MAX, .choices = items.count};
    for (size_t i = 0; i < items.count; i++) {
        const char *times = strchrnul(items.items[i], 'x');
        int64_t size;
        double weight = 1;
        if (!parse_number(parameter, arena_copy(items.items[i], (size_t)(times - items.items[i])),
                          &size, error) ||
            (*times && !quantity_parse(times + 1, QUANTITY_COUNT, 1, MOST_WEIGHT, &weight, error)))
            return false;
        sizes->choice[i].size = (uint32_t)size;
        sizes->choice[i].weight = (uint32_t)weight;
        sizes->smallest = (size_t)size < sizes->smallest ? (size_t)size : sizes->smallest;
        sizes->largest = (size_t)size > sizes->largest ? (size_t)size : sizes->largest;
        total += weight;
        text_list_add(&spelled, arena_format("%sx%.0f", spell_size((size_t)size), weight));
    }
    value->text = text_join(spelled, "+");
    return total <= MOST_WEIGHT ||
           problem_set(error, "the weights add up to %.0f; scale them to at most %d", total,
                       MOST_WEIGHT);
}

static bool parse_sizes(const workload_parameter *parameter, const char *text,
                        workload_value *value, problem *error)
{
    if (strpbrk(text, "x+"))
        return parse_size_list(parameter, text, value, error);
    const char *dash = *text ? strchr(text + 1, '-') : NULL;
    int64_t smallest;
    int64_t largest;
    if (!parse_number(parameter, dash ? arena_copy(text, (size_t)(dash - text)) : text, &smallest,
                      error) ||
        !parse_number(parameter, dash ? dash + 1 : text, &largest, error))
        return false;
    if (smallest > largest)
        return problem_set(error, "'%s' runs backwards; put the smaller size first", text);
    value->sizes = (workload_sizes){.smallest = (size_t)smallest, .largest = (size_t)largest};
    value->text = smallest == largest ? spell_size((size_t)smallest)
                                      : arena_format("%s-%s", spell_size((size_t)smallest),
                                                     spell_size((size_t)largest));
    return true;
}

static bool parse_value(const workload_parameter *parameter, const char *text,
                        workload_value *value, problem *error)
{
    value->text = text;
    switch (parameter->type) {
    case PARAMETER_TEXT:
        return true;
    case PARAMETER_SIZES:
        return parse_sizes(parameter, text, value, error);
    case PARAMETER_CHOICE:
        for (value->number = 0; parameter->choices[value->number]; value->number++)
            if (text_equal(text, parameter->choices[value->number]))
                return true;
        return text_unknown(error, "value", text, text_list_of(parameter->choices));
    case PARAMETER_PERCENT:
        if (*text && text[strlen(text) - 1] == '%')
            text = arena_copy(text, strlen(text) - 1);
        break;
    default:
        break;
    }
    if (!parse_number(parameter, text, &value->number, error))
        return false;
    value->text = quantity_spell((double)value->number, kind_of(parameter));
    return true;
}

static size_t find_parameter(const workload *which, const char *setting)
{
    size_t index = 0;
    for (; which->parameters[index].name; index++) {
        const char *rest = text_after(setting, which->parameters[index].name);
        if (rest && *rest == '=')
            break;
    }
    return index;
}

static bool reject_setting(const workload *which, const char *setting, problem *error)
{
    text_list names = {0};
    for (const workload_parameter *parameter = which->parameters; parameter->name; parameter++)
        text_list_add(&names, parameter->name);
    if (!strchr(setting, '='))
        return problem_set(error, "%s: '%.100s' is not KEY=VALUE; the keys are: %s", which->name,
                           setting, text_join(names, ", "));
    return text_unknown(error, arena_format("parameter of %s", which->name),
                        arena_copy(setting, strcspn(setting, "=")), names);
}

/* A piece that is no setting continues a text value, so a file's name may hold a colon. */
static bool collect_settings(const workload *which, text_list pieces, const char **given,
                             problem *error)
{
    const char **open_text = NULL;
    for (size_t i = 1; i < pieces.count; i++) {
        size_t index = find_parameter(which, pieces.items[i]);
        const workload_parameter *parameter = &which->parameters[index];
        if (!parameter->name && (!open_text || strchr(pieces.items[i], '=')))
            return reject_setting(which, pieces.items[i], error);
        if (!parameter->name) {
            *open_text = arena_format("%s:%s", *open_text, pieces.items[i]);
            continue;
        }
        if (given[index])
            return problem_set(error, "%s: '%s' is given twice; keep one", which->name,
                               parameter->name);
        given[index] = strchr(pieces.items[i], '=') + 1;
        open_text = parameter->type == PARAMETER_TEXT ? &given[index] : NULL;
    }
    return true;
}

bool spec_parse(const char *text, spec *parsed, problem *error)
{
    if (strlen(text) > LONGEST_SPEC) {
        problem_set(error, "a workload's text is longer than %d bytes", LONGEST_SPEC);
        return false;
    }
    text_list pieces = text_split(text, ':');
    *parsed = (spec){.source = pieces.items[0],
                     .params = "",
                     .config.data_folder = process_own_file("share/memsys")};
    for (const workload *const *each = workloads; *each; each++)
        if (text_equal((*each)->name, pieces.items[0]))
            parsed->workload = *each;
    if (workload_library_is_path(parsed->source) &&
        !(parsed->workload = workload_library_load(parsed->source, error)))
        return false;
    if (!parsed->workload) {
        text_unknown(error, "workload", pieces.items[0],
                     pieces.count == 1 ? specs_and_suites() : specs_known());
        return false;
    }

    const char *given[WORKLOAD_MAX_PARAMETERS + 1] = {0};
    text_list settings = {0};
    if (!collect_settings(parsed->workload, pieces, given, error))
        return false;
    for (size_t i = 0; parsed->workload->parameters[i].name; i++) {
        const workload_parameter *parameter = &parsed->workload->parameters[i];
        workload_value *value = &parsed->config.values[i];
        if (!parse_value(parameter,
                         given[i]             ? given[i]
                         : parameter->initial ? parameter->initial
                                              : "",
                         value, error))
            return problem_prefix(error, "%s:%s: ", parsed->workload->name, parameter->name);
        if (*value->text || given[i])
            text_list_add(&settings, arena_format("%s=%s", parameter->name, value->text));
    }
    parsed->params = text_join(settings, ":");
    return true;
}

const char *spec_text(const spec *parsed)
{
    return *parsed->params ? arena_format("%s:%s", parsed->source, parsed->params) : parsed->source;
}

static bool add_spec(const char *text, bool was_named, spec_list *list, problem *error)
{
    spec parsed = {.params = ""};
    if (!spec_parse(text, &parsed, error))
        return false;
    parsed.was_named = was_named;
    for (size_t i = 0; i < list->count; i++) {
        spec *known = &list->items[i];
        if (known->workload == parsed.workload && text_equal(known->params, parsed.params)) {
            known->was_named |= was_named;
            return true;
        }
        if (known->workload != parsed.workload &&
            text_equal(known->workload->name, parsed.workload->name))
            return problem_set(error, "%s and %s both name their workload %s; rename one",
                               known->source, parsed.source, parsed.workload->name);
    }
    if (workload_library_is_path(parsed.source))
        output_protect(parsed.source);
    for (size_t i = 0; parsed.workload->parameters[i].name; i++)
        if (parsed.workload->parameters[i].type == PARAMETER_TEXT)
            output_protect(parsed.config.values[i].text);
    ARENA_APPEND(list->items, list->count, parsed);
    return list->count <= MOST_SPECS ||
           problem_set(error, "a run takes 1 to %d workloads", MOST_SPECS);
}

static bool add_name(const char *name, spec_list *list, problem *error)
{
    bool known = text_equal(name, "mechanisms");
    for (const char *const *each = mechanisms; known && *each; each++)
        if (!add_spec(*each, false, list, error))
            return false;
    for (const workload *const *each = workloads; *each; each++) {
        bool is_named = text_equal(name, (*each)->name);
        if (!(is_named || (text_equal(name, "all") && !(*each)->only_by_name) ||
              (text_equal(name, "quick") && (*each)->steady)))
            continue;
        known = true;
        if (!(*each)->suite && !add_spec((*each)->name, is_named, list, error))
            return false;
        for (const char *const *settings = (*each)->suite; settings && *settings; settings++)
            if (!add_spec(arena_format("%s:%s", (*each)->name, *settings), is_named, list, error))
                return false;
    }
    return known || add_spec(name, true, list, error);
}

bool specs_parse(text_list names, spec_list *list, problem *error)
{
    *list = (spec_list){0};
    for (size_t i = 0; i < names.count; i++)
        if (!add_name(names.items[i], list, error))
            return false;
    return names.count || add_name("all", list, error);
}
