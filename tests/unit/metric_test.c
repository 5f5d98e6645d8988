#include "support/unit.h"

#include "benchmark/measure/metric_reader.h"

/* The column's word without its heading, or the problem. */
static const char *read_with(const char *pattern, const char *output)
{
    metric_reader reader;
    metric_list found;
    problem error;
    const char *spec = arena_format("m:lower:%s", pattern);
    if (!metric_reader_open((text_list){&spec, 1}, &reader, &error))
        return arena_format("%s", error.text);
    bool is_read = metric_reader_read(&reader, output, &found, &error);
    metric_reader_close(&reader);
    return is_read ? text_after(metrics_spell(&found), "m:lower:") : arena_format("%s", error.text);
}

TEST(figures_are_read_with_their_units)
{
    static const char *const cases[][3] = {
        {"99% +([0-9.]+)", "  99%  900.00us\n", "900000:ns"},
        {"99% +([0-9.]+[a-z]+)", "  99%  1.25ms\r\n", "1250000:ns"},
        {"99% +([0-9.]+)(.*)", "99% 1.5m", "90000000000:ns"},
        {"average = ([0-9.]+)", "latency average = 0.250 ms", "250000:ns"},
        {"t=(.*)", "t= 3 \u00b5s", "3000:ns"},
        {"Req/Sec +([^ ]+)", "Req/Sec 30.47k 3.00k", "30470"},
        {"([0-9.]+) .?ops", "did 1.5 Mops/s", "1500000:ops/s"},
        {"sec: +([0-9.]+)", "Transfer/sec: 1.5MB", "1572864:B"},
        {"tps = ([0-9.]+)", "tps = 812.5 (without initial connection time)", "812.5"},
        {"([0-9]+) requests", "30352 requests in 1s", "30352"},
        {"([0-9]+ frames)", "12 frames", "12:frames"},
        {"n=([0-9,.]+)", "n=1,234,567.5, and so on", "1234567.5"},
        {"n=(.*)", "n=1.5e3", "1500"},
        {"is ([0-9.]+)", "it is 12.", "12"},
        {"^GET,([0-9]+),", "SET,1,2\nGET,12,345\n", "12"},
        {"^rate ([0-9]+)", "rate 1\nrate 2\nno rate 3\n", "2"},
        {"([0-9]+)x", "1x 2x 3x", "3:x"},
        {"t=([0-9.]+)", "t=1.5   ms", "1500000:ns"},
        {"([0-9.]+) ", "1.5 million rows", "1500000"},
        {"^([0-9]+)", "12 345 678", "12"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(read_with(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(a_duration_is_read_with_all_its_parts)
{
    static const char *const cases[][3] = {
        {"took (.*)", "took 1m30.5s", "90500000000:ns"},
        {"took ([0-9.]+)", "took 1m30.5s", "90500000000:ns"},
        {"real.([0-9]+)m([0-9.]+)s", "real\t0m1.250s", "1250000000:ns"},
        {"m([0-9.]+)s", "real\t0m1.250s", "1250000000:ns"},
        {"took ([^ ]+)", "took 1h2m3s in all", "3723000000000:ns"},
        {"took ([0-9]+)", "took 1d 1h", "90000000000000:ns"},
        {"took ([0-9]+)", "took 2 minutes and 3 seconds", "123000000000:ns"},
        {"took (.*)", "took 1s 200ms", "1200000000:ns"},
        {"([0-9:.]+)elapsed", "0.50user 1:30.50elapsed", "90500000000:ns"},
        {"wall ([0-9]+)", "wall 1:02:03", "3723000000000:ns"},
        {":([0-9.]+)elapsed", "0:01.50elapsed", "1.5:elapsed"},
        /* These are columns, and names. */
        {"Latency +([0-9.]+)", "Latency 635.91ms 200.00us", "635910000:ns"},
        {"avg ([0-9]+)ms ", "avg 12ms 300us", "12000000:ns"},
        {"ms ([0-9]+)us", "avg 12ms 300us", "300000:ns"},
        {"avg ([0-9]+)", "avg 12ms 15ms", "12000000:ns"},
        {"^GET:([0-9]+):", "GET:12:34", "12"},
        {"p99:([0-9.]+)", "p99:12.5", "12.5"},
        {"rate ([0-9]+)", "07:15:02 rate 15", "15"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(read_with(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(what_could_be_misread_is_refused)
{
    static const char *const cases[][3] = {
        {"n=([0-9]+)", "n=12.5", "not all of a number"},
        {"n=([0-9.]+)", "n=1,234", "not all of a number"},
        {"n=([0-9,]+)", "n=1,5", "not all of a number"},
        {"n=([0-9,]+)", "n=0,125", "not all of a number"},
        {"n=([0-9.]+)", "n=1.234.567", "not all of a number"},
        {"n=([0-9.]+)", "n=1.5e+06", "not all of a number"},
        {".*([0-9]+) ops", "did 123 ops", "not all of a number"},
        {"([0-9.]+) ops", "did 1,234 ops", "not all of a number"},
        {"([0-9]+) ops", "did 1.5 ops", "not all of a number"},
        {"([0-9]+) ops", "did -5 ops", "not all of a number"},
        {"([0-9]+) ops", "did 1.5e+06 ops", "not all of a number"},
        {"rate[^0-9]*([0-9.]+)", "rate .5", "not all of a number"},
        {"rate[^0-9]*([0-9.]+)", "rate -5", "not all of a number"},
        {"rate[^0-9.]*([0-9.]+)", "rate=-.5", "not all of a number"},
        {"rate[^0-9]*([0-9.]+)", "rate \u22125", "not all of a number"},
        {".*[^0-9]([0-9]+)", "rate 1e-5", "not all of a number"},
        {"n=([0-9]+)", "n=1'234", "not all of a number"},
        {"n=(.*)", "n=1_000_000", "not all of a number"},
        {"n=(.*)", "n=12 345", "not all of a number"},
        {"([0-9]+) ops", "12\u202f345 ops", "not all of a number"},
        {"n=(.*)", "n=0x1f", "not all of a number"},
        {"([0-9.]+)s", "took 1m30.5s", "part of a duration"},
        {"m([0-9.]+)s", "took 1h0m3s", "part of a duration"},
        {"([0-9]+) seconds", "2 minutes, 3 seconds", "part of a duration"},
        {"([0-9.]+)elapsed", "1:30.50elapsed", "part of a duration"},
        {"took (.*)", "took 1:30,5", "part of a duration"},
        {"took ([0-9]+)", "took 1s 200ms", "part of a duration"},
        {"n=(.*)", "n=nan", "not a number"},
        {"n=(.*)", "n=-1", "not a number"},
        {"n=(.*)", "n=1e999", "above 1e+30"},
        {"n=(.*)", "n=0", "cannot be ranked"},
        {"n=([0-9]*)", "n=", "matches nothing"},
        {"n=[0-9]+", "n=1", "in brackets"},
        {"n=([\\d.]+)", "n=1", "in place of \\d"},
        {"n=([0-9]", "n=1", "not one for grep -E"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        if (!strstr(read_with(cases[i][0], cases[i][1]), cases[i][2]))
            fail_msg("%s in %s gave %s", cases[i][0], cases[i][1],
                     read_with(cases[i][0], cases[i][1]));
}

TEST(a_unit_that_cannot_be_converted_must_not_change)
{
    metric_reader reader;
    metric_list found;
    problem error;
    assert_true(metric_reader_open(text_split("a:higher:a(.*)", ' '), &reader, &error));
    assert_true(metric_reader_read(&reader, "a 900 hands", &found, &error));
    assert_false(metric_reader_read(&reader, "a 2 furlongs", &found, &error));
    assert_string_equal(error.text, "the metric a is in 'furlongs', and was in 'hands' before");
    metric_reader_close(&reader);
}

TEST(nor_must_a_word_outside_the_brackets_but_for_its_plural)
{
    metric_reader reader;
    metric_list found;
    problem error;
    assert_true(metric_reader_open(text_split("a:higher:a.([0-9]+)", ' '), &reader, &error));
    assert_true(metric_reader_read(&reader, "a 900 hands", &found, &error));
    assert_true(metric_reader_read(&reader, "a 1 hand", &found, &error));
    assert_false(metric_reader_read(&reader, "a 2 furlongs", &found, &error));
    metric_reader_close(&reader);
}

TEST(specs_and_columns_have_limits)
{
    metric_reader reader;
    problem error;
    text_list specs = {0};
    for (int i = 0; i <= METRICS_MOST; i++)
        text_list_add(&specs, arena_format("m%d:lower:(.)", i));
    assert_false(metric_reader_open(specs, &reader, &error));
    assert_non_null(strstr(error.text, "at most 16"));
    static const char *const bad[] = {"a:more:(.)", ":lower:(.)", "a:lower:(.) a:higher:(.)",
                                      "a_name_of_thirty_two_letters_xyz:lower:(.)"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(metric_reader_open(text_split(bad[i], ' '), &reader, &error));
    static const char *const columns[] = {"a:lower:",    "a:lower:-1", "a:lower:1e31",
                                          "a:lower:1ms", "a:lower:1:", "a=1"};
    for (size_t i = 0; i < LENGTH(columns); i++)
        assert_false(metrics_parse(columns[i], &(metric_list){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_read_with_their_units),
        cmocka_unit_test(a_duration_is_read_with_all_its_parts),
        cmocka_unit_test(nor_must_a_word_outside_the_brackets_but_for_its_plural),
        cmocka_unit_test(what_could_be_misread_is_refused),
        cmocka_unit_test(a_unit_that_cannot_be_converted_must_not_change),
        cmocka_unit_test(specs_and_columns_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
