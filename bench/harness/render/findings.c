#include "render/findings.h"

#include <memsys.h>

enum { FINDINGS_FORMAT = 1 };

json_t *findings_text(const char *text)
{
    return *text ? output_json_text(text) : json_null();
}

findings findings_open(const char *command_name, const char *json_path, const char *junit_path,
                       allocator_list allocators)
{
    json_t *described = json_array();
    for (const allocator *each = allocators.items; each < allocators.items + allocators.count;
         each++)
        json_array_append_new(
            described, json_pack("{so so so so}", "label", findings_text(each->label), "version",
                                 findings_text(each->version), "file", findings_text(each->file),
                                 "env", findings_text(each->tuned_by)));
    findings results = {.suite.name = command_name};
    results.document =
        json_pack("{si ss ss so}", "format", FINDINGS_FORMAT, "command", command_name,
                  "tool_version", memsys_version(), "allocators", described);
    results.json = output_open(json_path);
    results.junit = output_open(junit_path);
    return results;
}

int findings_close(findings *results)
{
    bool found = false;
    for (size_t i = 0; i < results->suite.count; i++)
        found |= results->suite.cases[i].failure != NULL;
    json_object_set_new(results->document, "finding", json_boolean(found));
    output_write_json(results->json, results->document);
    if (results->junit)
        junit_write(results->junit->stream, &results->suite);
    return found ? EXIT_FINDING : EXIT_WELL;
}
