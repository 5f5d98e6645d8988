#include "commands/allocator_report.h"

#include <memsys.h>

enum { JSON_FORMAT = 1 };

allocator_report allocator_report_open(const char *command_name, const char *json_path,
                                       const char *junit_path, allocator_list allocators)
{
    json_t *described = json_array();
    for (const allocator *each = allocators.items; each < allocators.items + allocators.count;
         each++)
        json_array_append_new(described,
                              json_pack("{so so so so}", "label", json_text_or_null(each->label),
                                        "version", json_text_or_null(each->version), "file",
                                        json_text_or_null(each->file), "env",
                                        json_text_or_null(each->tuned_by)));
    allocator_report report = {.claims.command = command_name};
    report.document = json_pack("{si ss ss so}", "format", JSON_FORMAT, "command", command_name,
                                "tool_version", memsys_version(), "allocators", described);
    report.json = output_open(json_path);
    report.junit = output_open(junit_path);
    return report;
}

int allocator_report_close(allocator_report *report)
{
    const claim_list *claims = &report->claims;
    json_object_set_new(report->document, "finding",
                        json_boolean(outcome_status(claims) == EXIT_FINDING));
    json_object_set_new(report->document, "outcome", outcome_to_json(claims));
    output_write_json(report->json, report->document);
    return outcome_conclude(claims, NULL, output_for_people(),
                            report->junit ? report->junit->stream : NULL);
}

bool allocator_is_named_with(text_list list, const allocator *subject, const char *name)
{
    return text_list_has(list, name) ||
           text_list_has(list, arena_format("%s:%s", subject->label, name));
}

void allocator_require_names(const char *flag, text_list list, allocator_list allocators,
                             const char *kind, text_list known)
{
    text_list labels = allocators_labels(allocators);
    for (size_t i = 0; i < list.count; i++) {
        const char *text = list.items[i], *colon = strrchr(text, ':');
        if (colon)
            text_require_known(flag, "label", arena_copy(text, (size_t)(colon - text)), labels);
        text_require_known(flag, kind, colon ? colon + 1 : text, known);
    }
}
