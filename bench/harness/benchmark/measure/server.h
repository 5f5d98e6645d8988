/* One sample of a server: start it, wait until it is ready, run the load, and stop all that it has
 * started. Only its own processes are measured. */
#ifndef HARNESS_SERVER_H
#define HARNESS_SERVER_H

#include "benchmark/rows/row.h"
#include "process/process.h"
#include "subjects/allocators.h"

typedef struct server_plan {
    const char *load;  /* for the shell */
    const char *ready; /* the same, or NULL to wait until the server is idle */
    int64_t ready_timeout_ns;
} server_plan;

/* The request is the server's, but its timeout is for the load. Completes the row, and returns the
 * load's output, to be freed; NULL if it never ran. Gives up if the allocator was not in use. */
char *server_sample(const server_plan *plan, process_request request, const char *input,
                    const allocator *which, row *result);
/* Before any is started: warns if something else seems to be serving. */
void server_check_absent(const server_plan *plan);

#endif
