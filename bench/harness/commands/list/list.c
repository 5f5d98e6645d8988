#include "render/terminal.h"
#include "subjects/allocators.h"
#include "subjects/specs.h"

typedef struct list_settings {
    text_list allocators, tuning;
} list_settings;

static const option options[] = {
    {"allocator", "LIST", OPTION_LIST, offsetof(list_settings, allocators),
     "Show these names or library paths instead of the known allocators",
     .suggest = allocators_known},
    {0},
};

static void list_workloads(const page *to)
{
    table rows = table_new("lll", "workload", "parameter=default", "what it does");
    text_list quick = {0};
    for (const workload *const *each = workloads; *each; each++) {

        table_add(&rows, (*each)->name);
        table_add_toned(&rows, TONE_FAINT, arena_format("(version %d)", (*each)->version));
        table_add(&rows, (*each)->summary);
        for (const workload_parameter *parameter = (*each)->parameters; parameter->name;
             parameter++) {
            const char *allowed = spec_allowed(parameter);
            table_add(&rows, "");
            table_add(&rows, arena_format("%s=%s", parameter->name,
                                          parameter->initial ? parameter->initial : ""));
            table_add_toned(&rows, TONE_FAINT,
                            *allowed ? arena_format("%s (%s)", parameter->help, allowed)
                                     : parameter->help);
        }
        if ((*each)->steady)
            text_list_add(&quick, (*each)->name);
    }
    to->heading(to, "Workloads");
    to->table(to, &rows);
    to->paragraph(to, TONE_PLAIN, arena_format("--workload=quick is %s.", text_join(quick, ", ")));
}

static int list(const void *untyped, text_list operands)
{
    (void)operands;
    const list_settings *settings = untyped;
    allocator_list allocators;
    problem error;
    if (!allocators_parse(settings->allocators.count ? settings->allocators : allocators_known(),
                          settings->tuning, &allocators, &error))
        give_up("%s", error.text);

    page screen = terminal_page(stdout);
    list_workloads(&screen);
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
    screen.heading(&screen, "Allocators");
    screen.table(&screen, &rows);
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
