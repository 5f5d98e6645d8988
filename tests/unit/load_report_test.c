#include "support/unit.h"

#include "base/text.h"
#include "benchmark/measure/load_report.h"

TEST(a_line_that_reports_failed_requests_is_found)
{
    static const char *const lines[] = {
        "Socket errors: connect 0, read 3, write 0, timeout 0",
        "Non-2xx or 3xx responses: 12",
        "0 requests in 1.00s, 0.00B read",
        "Failed requests:        7",
        "Non-2xx responses:      10",
        "number of failed transactions: 4 (0.100%)",
        "pgbench: error: client 0 aborted in command 4",
        "Error: Server closed the connection",
        "errors=3",
        "Failures: 0.5%",
        "ok: 17, failed: 3",
        "timeouts: 0, errors: 3",
        "errors: 0 timeouts=2",
        "{\"requests\": 20, \"errors\": 3}",
        "{'error_count': '3'}",
        "http_req_failed......: 0.25%",
        "17 passed 1,000 failed in 2s",
        "done (1 error)",
        "ok 17, errors 3",
        "requests: 100 total, 98 succeeded, 2 failed, 0 timeout",
    };
    for (size_t i = 0; i < LENGTH(lines); i++) {
        const char *found = load_report_failure(arena_format("start\n%s\nend\n", lines[i]));
        assert_string_equal(found ? found : "nothing", lines[i]);
    }
}

TEST(a_count_of_none_is_no_failure)
{
    assert_null(load_report_failure("Socket errors: connect 0, read 0, write 0, timeout 0\n"
                                    "  30350 requests in 1.00s, 5.00MB read\n"
                                    "Failed requests:        0\n"
                                    "number of failed transactions: 0 (0.000%)\n"
                                    "Failures: 0.00%\n"
                                    "requests: 100 total, 100 succeeded, 0 failed, 0 timeout\n"
                                    "rate 15 errors 0\n"
                                    "{\"errors\": 0, \"ok\": 3, \"timeout\": 30}\n"
                                    "failed: 0, ok: 17, standard error: 0.3\n"
                                    "0 errors\n"));
}

TEST(only_a_load_of_a_fixed_time_needs_a_metric)
{
    assert_non_null(load_report_needed_metric("Running 2s test @ http://127.0.0.1:8080/\n"));
    assert_non_null(load_report_needed_metric("number of threads: 1\nduration: 2 s\n"));
    assert_null(load_report_needed_metric("number of transactions per client: 10\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_that_reports_failed_requests_is_found),
        cmocka_unit_test(a_count_of_none_is_no_failure),
        cmocka_unit_test(only_a_load_of_a_fixed_time_needs_a_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
