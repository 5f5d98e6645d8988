/* What well-known load generators say of their own run: wrk, ab, pgbench and redis-benchmark. Most
 * of them exit with 0 when requests fail, and a server that fails its requests can be very fast. */
#pragma once

/* The first line of the output that reports failed requests, in the arena, or NULL. */
const char *load_report_failure(const char *output);
/* If the load ran for a fixed time, which then ranks nothing: the --metric that does. Else NULL. */
const char *load_report_needed_metric(const char *output);
