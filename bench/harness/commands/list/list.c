#include "render/terminal.h"
#include "subjects/allocators.h"
#include "subjects/specs.h"
#include "subjects/workload_library.h"

typedef struct list_settings {
    text_list allocators, libraries;
} list_settings;

static const option options[] = {
    {"allocator", "LIST", OPTION_LIST, offsetof(list_settings, allocators),
     "Show these names or library paths instead of the known allocators",
     .suggest = allocators_known},
    {"workload", "LIST", OPTION_LIST, offsetof(list_settings, libraries),
     "Show the workloads of these libraries too", .initial = NULL},
    {0},
};

static void add_workload(table *rows, const workload *which)
{
    table_add(rows, which->name);
    table_add_toned(rows, TONE_FAINT, arena_format("(version %d)", which->version));
    table_add(rows, which->summary);
    for (const workload_parameter *parameter = which->parameters; parameter->name; parameter++) {
        const char *allowed = spec_allowed(parameter);
        table_add(rows, "");
        table_add(rows, arena_format("%s=%s", parameter->name,
                                     parameter->initial ? parameter->initial : ""));
        table_add_toned(rows, TONE_FAINT,
                        *allowed ? arena_format("%s (%s)", parameter->help, allowed)
                                 : parameter->help);
    }
}

static void list_workloads(const page *to, text_list libraries)
{
    table rows = table_new("lll", "workload", "parameter=default", "what it does");
    text_list quick = {0};
    for (const workload *const *each = workloads; *each; each++) {
        add_workload(&rows, *each);
        if ((*each)->steady)
            text_list_add(&quick, (*each)->name);
    }
    for (size_t i = 0; i < libraries.count; i++) {
        problem error;
        const workload *loaded = workload_library_load(libraries.items[i], &error);
        if (!loaded)
            give_up("%s", error.text);
        add_workload(&rows, loaded);
    }
    page_section(to, "Workloads", &rows);
    page_format(to, TONE_PLAIN, "--workload=quick is %s.", text_join(quick, ", "));
}

static int list(const void *untyped, text_list operands)
{
    (void)operands;
    const list_settings *settings = untyped;
    allocator_list allocators;
    problem error;
    if (!allocators_parse(settings->allocators.count ? settings->allocators : allocators_known(),
                          (text_list){0}, &allocators, &error))
        give_up("%s", error.text);

    page screen = terminal_page(stdout);
    list_workloads(&screen, settings->libraries);
    table rows = table_new("lll", "allocator", "version", "file");
    bool all_found = true;
    for (allocator *each = allocators.items; each < allocators.items + allocators.count; each++) {
        bool absent;
        bool found = allocators_probe(each, &absent, &error);
        bool recognised = found && !text_equal(each->name, each->label) && *each->version;
        table_add(&rows, each->label);
        table_add(&rows, !found           ? "-"
                         : recognised     ? arena_format("%s %s", each->name, each->version)
                         : *each->version ? each->version
                                          : "unknown");
        table_add_toned(&rows, found ? TONE_PLAIN : TONE_WARNING,
                        found ? each->file : arena_format("%s", error.text));
        all_found &= found;
    }
    page_section(&screen, "Allocators", &rows);
    return all_found || !settings->allocators.count ? EXIT_WELL : EXIT_TROUBLE;
}

const command list_command = {
    .name = "list",
    .summary = "Show the workloads with their parameters, and the allocators",
    .example = "list --allocator=system,./libmine.so",
    .options = options,
    .settings_size = sizeof(list_settings),
    .run = list,
};
