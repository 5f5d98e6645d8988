/* One sample of a server: start it, wait until it is ready, run the load, and stop all that it has
 * started. Only its own processes are measured. */
#pragma once

#include "benchmark/rows/row.h"
#include "process/launcher.h"

typedef struct server_plan {
    const char *load;  /* for the shell */
    const char *ready; /* the same, or NULL to wait until the server is idle */
    int64_t ready_timeout_ns;
    bool is_ranked_by_time;   /* there is no metric */
    bool is_ready_without_us; /* from server_check_absent */
} server_plan;

/* The request is the server's, but its timeout is for the load. Completes the row, and returns the
 * load's output, to be freed; NULL if it never ran. */
char *server_sample(const server_plan *plan, process_request request, launcher_options options,
                    row *result, tracer_report *traced);
/* Before any is started. If --ready succeeds already, no sample will run the load, or be judged. */
void server_check_absent(server_plan *plan);
