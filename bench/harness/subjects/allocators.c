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
    size_t length = strlen(label);
    if (length == 0 || length > LONGEST_LABEL || text_printable(label) != label ||
        label[0] == ' ' || label[length - 1] == ' ')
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

static bool add_tuning(const char *text, allocator_list *list, problem *error)
{
    allocator *tuned = NULL;
    text_list labels = {0};
    for (allocator *each = list->items; each < list->items + list->count; each++) {
        const char *rest = text_after(text, each->label);
        if (rest && *rest == ':' && (!tuned || strlen(each->label) > strlen(tuned->label)))
            tuned = each;
        text_list_add(&labels, each->label);
    }
    if (!tuned && strcspn(text, ":") < strcspn(text, "="))
        return text_unknown(error, "label", arena_copy(text, strcspn(text, ":")), labels) ||
               problem_prefix(error, "--allocator-env: ");
    const char *setting = tuned ? text + strlen(tuned->label) + 1 : "";
    size_t name_length = strspn(setting, TEXT_VARIABLE_LETTERS);
    if (!tuned || name_length == 0 || setting[name_length] != '=')
        return problem_set(error,
                           "--allocator-env: '%.200s' is not LABEL:VAR=VALUE, as in "
                           "jemalloc:MALLOC_CONF=narenas:1",
                           text);
    text_list_add(&tuned->tuning, setting);
    return true;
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

bool allocators_parse(text_list asked, text_list tuning, allocator_list *list, problem *error)
{
    text_list names = asked;
    for (const memsys_kind *const *kind = memsys_kinds; !asked.count && *kind; kind++)
        if ((*kind)->is_usual)
            text_list_add(&names, (*kind)->name);
    if (names.count > ALLOCATORS_MOST)
        return problem_set(error, "%zu allocators are too many; a run takes 1 to %d", names.count,
                           ALLOCATORS_MOST);
    *list = (allocator_list){0};
    for (size_t i = 0; i < names.count; i++) {
        allocator parsed;
        if (!parse_one(names.items[i], &parsed, error))
            return false;
        for (size_t j = 0; j < list->count; j++)
            if (text_equal(list->items[j].label, parsed.label))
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

allocator_list allocators_choose(text_list asked, text_list tuning)
{
    allocator_list all = {0};
    allocator_list found = {0};
    problem error;
    if (!allocators_parse(asked, tuning, &all, &error))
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
