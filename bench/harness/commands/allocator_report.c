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
