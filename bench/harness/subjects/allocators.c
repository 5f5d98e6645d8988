#include "subjects/allocators.h"

#include "backends/kind.h"
#include "base/output.h"

#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_LABEL = 64 };

static const char tunables[] = "GLIBC_TUNABLES=";

text_list allocators_known(void)
{
    text_list names = {0};
    for (const memsys_kind *const *kind = memsys_kinds; *kind; kind++)
        text_list_add(&names, (*kind)->name);
    return names;
}

static bool names_something(const char *text)
{
    return text_list_has(allocators_known(), text) || access(text, F_OK) == 0;
}

/* Both a label and a path may hold '=', so the split goes where what follows exists. */
static const char *source_in(const char *text)
{
    if (names_something(text))
        return text;
    for (const char *sign = strchr(text, '='); sign; sign = strchr(sign + 1, '='))
        if (names_something(sign + 1) || !strchr(sign + 1, '='))
            return sign + 1;
    return text;
}

static bool is_label(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && length <= LONGEST_LABEL && text_printable(text) == text &&
           text[0] != ' ' && text[length - 1] != ' ';
}

static bool parse_one(const char *text, allocator *parsed, problem *error)
{
    const char *source = source_in(text);
    const char *slash = strrchr(source, '/');
    *parsed = (allocator){.label = source != text ? arena_copy(text, (size_t)(source - text) - 1)
                                   : slash        ? slash + 1
                                                  : source,
                          .source = source};
    if (!text_list_has(allocators_known(), source)) {
        char path[PATH_MAX];
        if (realpath(source, path))
            parsed->source = arena_format("%s", path);
        else if (!slash && !strstr(source, ".so"))
            return text_unknown(error, "allocator", source, allocators_known()) ||
                   problem_set(error, "%s, or the path of a library",
                               arena_format("%s", error->text));
    }
    const char *label = parsed->label;
    if (!is_label(label))
        return problem_set(error,
                           "'%.200s' needs a label of 1 to %d printable bytes, with no space at "
                           "either end, as in LABEL=NAME_OR_PATH",
                           text, LONGEST_LABEL);
    if (text_equal(label, "system") && !text_equal(parsed->source, "system"))
        return problem_set(
            error, "the label 'system' is kept for glibc, the reference; give %s another", source);
    return strlen(parsed->source) < PATH_MAX ||
           problem_set(error, "an allocator's path is longer than %d bytes", PATH_MAX - 1);
}

/* The one whose label and a colon start the text. A label may hold colons, so the longest. */
static allocator *labelled_in(const char *text, const allocator_list *list)
{
    allocator *found = NULL;
    for (allocator *each = list->items; each < list->items + list->count; each++) {
        const char *rest = text_after(text, each->label);
        if (rest && *rest == ':' && (!found || strlen(each->label) > strlen(found->label)))
            found = each;
    }
    return found;
}

static bool is_setting(const char *text)
{
    size_t name_length = strspn(text, TEXT_VARIABLE_LETTERS);
    return name_length > 0 && text[name_length] == '=';
}

text_list allocators_labels(allocator_list list)
{
    text_list labels = {0};
    for (size_t i = 0; i < list.count; i++)
        text_list_add(&labels, list.items[i].label);
    return labels;
}

char allocators_separator(const char *assignment)
{
    if (text_after(assignment, "GLIBC_TUNABLES="))
        return ':';
    if (text_after(assignment, "MALLOC_CONF="))
        return ',';
    return '\0';
}

void allocators_tune(allocator *which, const char *assignment)
{
    text_list *tuning = &which->tuning;
    char separator = allocators_separator(assignment);
    const char *value = strchr(assignment, '=') + 1;
    const char *start = arena_copy(assignment, (size_t)(value - assignment));
    for (size_t i = tuning->count; separator && i-- > 0;) {
        if (text_after(tuning->items[i], start)) {
            tuning->items[i] = arena_format("%s%c%s", tuning->items[i], separator, value);
            return;
        }
    }
    /* Inherited tunables are added to any of glibc's own as the program is started. */
    const char *inherited = getenv("MALLOC_CONF");
    bool extends = separator == ',' && inherited && *inherited;
    text_list_add(tuning, extends ? arena_format("%s%s,%s", start, inherited, value) : assignment);
}

static bool add_setting(allocator *which, const char *setting, problem *error)
{
    const char separator[] = {allocators_separator(setting), '\0'};
    const char *value = strchr(setting, '=') + 1;
    if (*separator && !value[strspn(value, separator)])
        return problem_set(error,
                           "%.200s would not tune '%s': it adds no option; give one, or unset the "
                           "variable to be rid of what is inherited",
                           setting, which->label);
    allocators_tune(which, setting);
    return true;
}

static bool add_tuning(const char *text, allocator_list *list, problem *error)
{
    allocator *tuned = labelled_in(text, list);
    if (!tuned && strcspn(text, ":") < strcspn(text, "="))
        return text_unknown(error, "label", arena_copy(text, strcspn(text, ":")),
                            allocators_labels(*list)) ||
               problem_prefix(error, "--allocator-env: ");
    const char *setting = tuned ? text + strlen(tuned->label) + 1 : "";
    if (!tuned || !is_setting(setting))
        return problem_set(error,
                           "--allocator-env: '%.200s' is not LABEL:VAR=VALUE, as in "
                           "jemalloc:MALLOC_CONF=narenas:1",
                           text);
    return add_setting(tuned, setting, error);
}

/* A worker must not run on a preloaded allocator, nor count or dump because of our environment.
 * jemalloc loads only into a process that started with room for its thread-local storage. */
static void build_environment(allocator *which)
{
    text_list *changes = &which->environment;
    text_list_add(changes, "LD_PRELOAD");
    for (char **variable = environ; *variable; variable++)
        if (text_after(*variable, "MEMSYS_") && !text_after(*variable, "MEMSYS_MEMBARRIER="))
            text_list_add(changes, arena_copy(*variable, strcspn(*variable, "=")));
    const char *inherited = getenv("GLIBC_TUNABLES");
    const char *all_tunables =
        arena_format("%sglibc.rtld.optional_static_tls=16384%s%s", tunables,
                     inherited && *inherited ? ":" : "", inherited ? inherited : "");
    for (size_t i = 0; i < which->tuning.count; i++) {
        const char *value = text_after(which->tuning.items[i], tunables);
        if (value)
            all_tunables = arena_format("%s:%s", all_tunables, value);
        else
            text_list_add(changes, which->tuning.items[i]);
    }
    text_list_add(changes, all_tunables);
}

static bool are_few_enough(size_t count, problem *error)
{
    return count <= ALLOCATORS_MOST ||
           problem_set(error, "%zu allocators are too many; a run takes 1 to %d", count,
                       ALLOCATORS_MOST);
}

bool allocators_parse(text_list asked, text_list tuning, allocator_list *list, problem *error)
{
    text_list names = asked;
    for (const memsys_kind *const *kind = memsys_kinds; !asked.count && *kind; kind++)
        if ((*kind)->is_usual)
            text_list_add(&names, (*kind)->name);
    if (!are_few_enough(names.count, error))
        return false;
    *list = (allocator_list){0};
    for (size_t i = 0; i < names.count; i++) {
        allocator parsed;
        if (!parse_one(names.items[i], &parsed, error))
            return false;
        if (text_list_has(allocators_labels(*list), parsed.label))
            return problem_set(
                error,
                "two allocators have the label '%s'; tell them apart with LABEL=NAME_OR_PATH",
                parsed.label);
        ARENA_APPEND(list->items, list->count, parsed);
    }
    for (size_t i = 0; i < tuning.count; i++)
        if (!add_tuning(tuning.items[i], list, error))
            return false;
    for (size_t i = 0; i < list->count; i++)
        build_environment(&list->items[i]);
    return true;
}

/* As it was typed, where that makes a label. Else its number tells it from its neighbours. */
static const char *variant_label(const char *base, const char *setting, size_t number)
{
    const char *typed = arena_format("%s:%s", base, setting);
    if (is_label(typed))
        return typed;
    const char *ending = arena_format("... #%zu", number);
    size_t kept = strnlen(typed, LONGEST_LABEL - strlen(ending));
    return arena_format("%s%s", text_printable(arena_copy(typed, kept)), ending);
}

static bool parse_variant(const char *text, const allocator_list *bases, size_t number,
                          allocator *variant, problem *error)
{
    const allocator *base = labelled_in(text, bases);
    size_t length = base ? strlen(base->label) : strcspn(text, ":");
    if (!text[length] || !is_setting(text + length + 1))
        return problem_set(error,
                           "'%.200s' is not ALLOCATOR:VAR=VALUE, as in "
                           "jemalloc:MALLOC_CONF=narenas:1",
                           text);
    allocator named;
    if (!base && !parse_one(arena_copy(text, length), &named, error))
        return false;
    base = base ? base : &named;
    const char *setting = text + length + 1;
    *variant = (allocator){variant_label(base->label, setting, number), .source = base->source};
    for (size_t i = 0; i < base->tuning.count; i++)
        text_list_add(&variant->tuning, base->tuning.items[i]);
    if (!add_setting(variant, setting, error))
        return false;
    build_environment(variant);
    return true;
}

bool allocators_vary(text_list variants, allocator_list *list, problem *error)
{
    size_t bases = list->count;
    if (!are_few_enough(bases + variants.count, error))
        return false;
    for (size_t i = 0; i < variants.count; i++) {
        allocator variant;
        if (!parse_variant(variants.items[i], &(allocator_list){list->items, .count = bases}, i + 1,
                           &variant, error))
            return problem_prefix(error, "--variant: ");
        if (text_list_has(allocators_labels(*list), variant.label))
            return problem_set(error, "--variant: '%s' is given twice", variant.label);
        ARENA_APPEND(list->items, list->count, variant);
    }
    return true;
}

allocator_list allocators_choose_varied(text_list asked, text_list tuning, text_list variants)
{
    allocator_list all = {0};
    allocator_list found = {0};
    problem error;
    if (!allocators_parse(asked, tuning, &all, &error) || !allocators_vary(variants, &all, &error))
        give_up("%s", error.text);
    for (allocator *each = all.items; each < all.items + all.count; each++) {
        bool absent;
        if (allocators_probe(each, &absent, &error)) {
            output_protect(each->file);
            ARENA_APPEND(found.items, found.count, *each);
        } else if (absent && !asked.count && !each->tuning.count) {
            complain("left out: %s", error.text);
            text_list_add(&found.missing, each->label);
        } else {
            give_up("%s", error.text);
        }
    }
    return found;
}

allocator_list allocators_choose(text_list asked, text_list tuning)
{
    return allocators_choose_varied(asked, tuning, (text_list){0});
}

allocator allocators_reference(void)
{
    allocator reference = {.label = "system", .source = "system"};
    bool absent;
    problem error;
    build_environment(&reference);
    if (!allocators_probe(&reference, &absent, &error))
        give_up("%s", error.text);
    return reference;
}
