#include "measure/launch.h"

#include <stdio.h>

exchange *launch_prepare(const allocator *which, process_request *process)
{
    static exchange *shared;
    static text_list arguments;
    if (!shared) {
        int descriptor;
        shared = process_shared_create(sizeof *shared, &descriptor);
        arguments = text_list_of(
            (const char *[]){process_self(), "worker", arena_format("%d", descriptor), NULL});
    }
    memset(shared, 0, sizeof *shared);
    snprintf(shared->request.allocator, sizeof shared->request.allocator, "%s", which->source);
    process->arguments = arguments;
    process->environment = which->environment;
    return shared;
}

const char *launch_describe_failure(const process_outcome *outcome)
{
    const char *said = outcome->errors + strspn(outcome->errors, " =\n");
    int length = (int)strcspn(said, "\n");
    return arena_format("%s%s%.*s", process_describe(outcome), length ? ": " : "",
                        length < 300 ? length : 300, said);
}
