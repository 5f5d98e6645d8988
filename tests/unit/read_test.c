#include "support/unit.h"

#include "benchmark/analysis/cells.h"
#include "benchmark/rows/read.h"
#include "benchmark/rows/read_number.h"
#include "benchmark/rows/write.h"

#include <math.h>
#include <stdlib.h>

#define HEADER                                                                                     \
    "format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,"               \
    "peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,scale,tool_version"
#define ROW_WITH(round, status, wall)                                                              \
    "1,r,churn,a=1,je,off,2," round "," status ",500000," wall ",4096,0,,,held,0.5,v1.0"
#define FIRST ROW_WITH("1", "ok", "12000000")
#define SECOND ROW_WITH("2", "ok", "13000000")
#define PLAIN HEADER "\n" FIRST "\n" SECOND "\n"

static results parsed(const char *bytes, size_t length)
{
    results read;
    problem error;
    if (!results_parse("in.csv", bytes, length, &read, &error))
        fail_msg("%s, for:\n%s", error.text, bytes);
    return read;
}

static const char *refusal(const char *text)
{
    results read;
    problem error;
    if (results_parse("in.csv", text, strlen(text), &read, &error))
        fail_msg("this was read:\n%s", text);
    return arena_format("%s", error.text);
}

static const char *as_csv(row_list rows)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    results_write_csv(stream, rows);
    fclose(stream);
    const char *copy = arena_copy(text, length);
    free(text);
    return copy;
}

static const char *swapped(const char *text, char from, const char *to)
{
    return text_join(text_split(text, from), to);
}

static void assert_reads_as_plain(const char *text)
{
    assert_string_equal(as_csv(parsed(text, strlen(text)).rows),
                        as_csv(parsed(PLAIN, strlen(PLAIN)).rows));
}

TEST(columns_are_read_and_absent_ones_are_not_measured)
{
    results read = parsed(PLAIN, strlen(PLAIN));
    assert_int_equal(read.rows.count, 2);
    const row *second = &read.rows.items[1];
    assert_string_equal(second->allocator, "je");
    assert_string_equal(second->pass, "throughput");
    assert_int_equal(second->wall_ns, 13000000);
    assert_int_equal(second->live_blocks, 0);
    assert_true(second->allocs == NOT_MEASURED && second->seed == NOT_MEASURED);
    assert_true(second->scale == 0.5 && isnan(second->rss_per_live) && read.rounding == 0);
}

TEST(a_file_saved_again_reads_the_same)
{
    const char *semicolons = swapped(HEADER, ',', ";");
    const char *const variants[] = {
        "\xef\xbb\xbf" PLAIN,
        swapped(PLAIN, '\n', "\r\n"),
        swapped(PLAIN, '\n', "\r"),
        swapped(PLAIN, ',', "\t"),
        swapped(PLAIN, ',', " , "),
        swapped(PLAIN, '\n', ",,\n\n,,,,\n"),
        arena_format("\"%s\"\n",
                     swapped(swapped(HEADER "\n" FIRST "\n" SECOND, ',', "\",\""), '\n', "\"\n\"")),
        HEADER "\n" FIRST "\n" SECOND,
        "Nightly \"run\", 3 May\nsep=,\n\n" PLAIN "# the end\n",
        FIRST "\n" SECOND "\n" HEADER "\n",
        PLAIN PLAIN,
        "note," HEADER ",more\nx," FIRST ",\"a\nb\"\n," SECOND "\n",
        HEADER "\n" FIRST "\n" ROW_WITH("2.0", " OK", "1.3E+07") "\n",
        HEADER "\n" FIRST "\n" ROW_WITH("2", "ok", "\"13,000,000\"") "\n",
        arena_format(HEADER "\n" FIRST "\n\xef\xbb\xbfPart two\n%s\n%s\n", semicolons,
                     "1;r;churn;a=1;je;off;2;2;ok;500.000;1,3E+07;4.096;0;NA;;held;0,5;v1.0"),
        HEADER "\n" FIRST "\n"
               "Tool Version,SCALE,Format,Run ID,Workload,Params,Allocator,Mode,Threads,Round, "
               "Status,Ops,wall-ns,peakRssBytes,Live_Blocks,Allocs,Bytes Allocated,Swap Guard\n"
               "v1.0,.5,1,r,churn,a=1,je,off,2,2,ok,500000,13000000,4096,0,,,held\n"};
    for (size_t i = 0; i < LENGTH(variants); i++)
        assert_reads_as_plain(variants[i]);
}

TEST(only_utf8_is_read)
{
    char wide[2 * sizeof PLAIN] = "\xff\xfe";
    for (size_t i = 0; PLAIN[i]; i++)
        wide[2 + 2 * i] = PLAIN[i];
    for (size_t skipped = 0; skipped <= 2; skipped += 2) {
        results read;
        problem error;
        assert_false(results_parse("in.csv", wide + skipped, sizeof wide - skipped, &read, &error));
        assert_contains(error.text, "in.csv, line 1: this is not UTF-8");
    }
    assert_contains(refusal(swapped(PLAIN, 'j', "\xe9")), "line 2: this is not UTF-8");
    assert_contains(refusal(PLAIN "# caf\xc3"), "line 4: this is not UTF-8");
    assert_contains(refusal(arena_format("#%*s\r\n\r\xe9\n" PLAIN, 100000, "")),
                    "line 3: this is not UTF-8");
    const char *accented = swapped(PLAIN, 'j', "\u00e9");
    assert_string_equal(parsed(accented, strlen(accented)).rows.items[0].allocator, "\u00e9e");
}

TEST(labels_come_back_unchanged)
{
    static const char *const labels[] = {"=cmd",  "+1",         "-x",     "@a", "'q",
                                         "''",    "<script>",   "a|b",    "NA", " a ",
                                         "a,b;c", "say \"so\"", "\u00e9", "#1"};
    for (size_t i = 0; i < LENGTH(labels); i++) {
        row_list rows = parsed(PLAIN, strlen(PLAIN)).rows;
        rows.items[1].allocator = labels[i];
        const char *written = as_csv(rows);
        assert_string_equal(parsed(written, strlen(written)).rows.items[1].allocator, labels[i]);
    }
}

TEST(control_characters_are_spelled_out_in_a_cell)
{
    row_list rows = parsed(PLAIN, strlen(PLAIN)).rows;
    rows.items[1].allocator = "\033[2J\xc2\x9b\r\n\t\x7f\xe9\u00e9";
    const char *written = as_csv(rows);
    assert_string_equal(parsed(written, strlen(written)).rows.items[1].allocator,
                        "\\033[2J\\302\\233\\015\\n\\011\\177\\351\u00e9");
}

TEST(a_refusal_names_the_place_and_the_cause)
{
    const char *const cases[][2] = {
        {"", "in.csv, line 1: the file is empty"},
        {"a,b\n1,2\n", "no CSV header"},
        {HEADER "\n", "a header but no row"},
        {HEADER ",OPS\n" FIRST ",1\n", "line 1: two columns are named 'ops'"},
        {swapped(PLAIN, 'k', "c"), "no CSV header"},
        {swapped(PLAIN, 'g', "x"), "line 2: the header has no column 'swap_guard'"},
        {PLAIN "2,r,churn,a=1,je,off,2,3,new,1,1,1,0,,,held,1,v2.0\n",
         "line 4, column 1 (format): the file has format 2"},
        {PLAIN "1,r,chu", "line 4, column 4 (params): the row is cut short"},
        {PLAIN "1,r,chu\n" ROW_WITH("3", "ok", "1") "\n",
         "line 4, column 4 (params): the row is cut short"},
        {PLAIN "1,r,churn,\"a=1", "line 4, column 4 (params): a quote is never closed"},
        {PLAIN ROW_WITH("3", "o\"k", "1") "\n",
         "line 4, column 9 (status): a quote is out of place"},
        {PLAIN ROW_WITH("3", "ok", "1,5") "\n", "line 4, column 19: the row has 19 cells"},
        {PLAIN ROW_WITH("3", "fine", "1") "\n",
         "line 4, column 9 (status): the cell must be ok, leak"},
        {PLAIN ROW_WITH("3", "ok", "0") "\n", "column 11 (wall_ns): the cell must be above 0"},
        {PLAIN ROW_WITH("3", "ok", "") "\n", "column 11 (wall_ns): the cell must be above 0"},
        {PLAIN ROW_WITH("3", "ok", "NaN") "\n", "column 11 (wall_ns): the cell must be above 0"},
        {PLAIN ROW_WITH("3", "ok", "inf") "\n",
         "column 11 (wall_ns): 'inf' is not a finite number"},
        {PLAIN ROW_WITH("3", "ok", "1.5") "\n", "'1.5' is not a whole number"},
        {PLAIN ROW_WITH("3", "ok", "1e19") "\n", "'1e19' is too large"},
        {PLAIN ROW_WITH("3", "oom", "-1") "\n", "must not be negative"},
        {PLAIN ROW_WITH("2", "ok", "1") "\n",
         "line 4: round 2 of this cell in run 'r' was read before"},
        {arena_format("%s\n1;r;churn;;je;off;1;1;ok;1.000;5;0;0;;;held;1;v1\n",
                      swapped(HEADER, ',', ";")),
         "line 2, column 10 (ops): '1.000' could have a decimal mark or a thousands separator"},
        {arena_format(PLAIN "1,%*s\n", RESULTS_LONGEST_ROW, "r"),
         "line 4, column 1 (format): the row is longer than 1 MiB"},
        {arena_format(PLAIN FIRST "%s\n",
                      swapped(arena_format("%*s", RESULTS_MOST_COLUMNS, ""), ' ', ",")),
         "more than 16384 cells"}};
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_contains(refusal(cases[i][0]), cases[i][1]);
}

static const char *with_figures(const char *figures)
{
    return arena_format("format,run_id,workload,params,allocator,mode,threads,round,status,"
                        "live_blocks,allocs,bytes_allocated,swap_guard,timer,ops,wall_ns,cpu_ns,"
                        "peak_rss_bytes,steady_rss_bytes,rested_rss_bytes,return_ns,watched_ns\n"
                        "1,r,long,,je,direct,2,1,ok,,,,,%s\n",
                        figures);
}

TEST(figures_that_their_own_row_rules_out_are_refused)
{
    static const char *const impossible[][2] = {
        {",5000,1,90000,0,,,,", "(wall_ns): the cell must be long enough"},
        {",9,9,9,0,70000000,0,,", "(steady_rss_bytes): the cell must not be far above peak"},
        {",9,9,9,70000000,0,99000000,,", "(rested_rss_bytes): the cell must not be far above peak"},
        {",9,9,9,0,0,0,1001,1000", "(return_ns): the cell must not be above watched_ns"}};
    static const char *const possible[] = {
        "hyperfine,5000,1,90000,0,,,,",     ",1,40,90000,0,,,,",
        ",9000000,900,900,0,,,,",           ",9,9,9,0,300000,300000,1000,1000",
        ",9,9,9,70000000,75000000,0,,1000", ",9,9,9,,70000000,0,,"};
    for (size_t i = 0; i < LENGTH(impossible); i++)
        assert_contains(refusal(with_figures(impossible[i][0])), impossible[i][1]);
    for (size_t i = 0; i < LENGTH(possible); i++) {
        const char *text = with_figures(possible[i]);
        assert_int_equal(parsed(text, strlen(text)).rows.count, 1);
    }
}

TEST(a_cut_anywhere_in_a_row_is_noticed)
{
    for (size_t length = strlen(HEADER "\n" FIRST "\n") + 1; length < strlen(PLAIN) - 1; length++)
        assert_contains(refusal(arena_copy(PLAIN, length)), "cut short");
}

TEST(numbers_follow_the_files_decimal_mark)
{
    static const struct {
        const char *text;
        char mark;
        number_outcome outcome;
        int64_t whole;
    } cases[] = {{"1.000", '.', NUMBER_READ, 1},
                 {"1.000", ',', NUMBER_READ, 1000},
                 {"1,000", 0, NUMBER_AMBIGUOUS, 0},
                 {"12,345", 0, NUMBER_READ, 12345},
                 {"12,345", ',', NUMBER_NOT_WHOLE, 0},
                 {"1 234\u00a0567,0", 0, NUMBER_READ, 1234567},
                 {"-1'234", 0, NUMBER_READ, -1234},
                 {"9.007199254740993E+15", 0, NUMBER_READ, 9007199254740993},
                 {"9223372036854775808", 0, NUMBER_TOO_LARGE, 0},
                 {"12,34,567", 0, NUMBER_MALFORMED, 0},
                 {"0x10", 0, NUMBER_MALFORMED, 0},
                 {"1e", 0, NUMBER_MALFORMED, 0}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        number_style style = {.decimal_mark = cases[i].mark};
        number value = {0};
        assert_int_equal(number_read(cases[i].text, true, &style, &value), cases[i].outcome);
        if (cases[i].outcome == NUMBER_READ)
            assert_int_equal(value.whole, cases[i].whole);
    }
}

TEST(damage_is_read_or_refused_and_never_crashes)
{
    static const char letters[] = ",;\t\"\r\n0.e-'#\xff\xef";
    unsigned short random[3] = {4, 5, 6};
    int refused = 0;
    for (int trial = 0; trial < 1000; trial++) {
        size_t length = sizeof PLAIN - 1;
        char *bytes = memcpy(arena_alloc(length, 1), PLAIN, length);
        for (int i = 0; i <= trial % 3; i++)
            bytes[(size_t)nrand48(random) % length] =
                letters[(size_t)nrand48(random) % sizeof letters];
        results read;
        problem error;
        if (results_parse("in.csv", bytes, length, &read, &error)) {
            assert_in_range(cells_group(read.rows).count, 1, 2);
        } else {
            assert_contains(error.text, "in.csv");
            refused++;
        }
        arena_release();
    }
    assert_in_range(refused, 300, 990);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_read_and_absent_ones_are_not_measured),
        cmocka_unit_test(a_file_saved_again_reads_the_same),
        cmocka_unit_test(only_utf8_is_read),
        cmocka_unit_test(labels_come_back_unchanged),
        cmocka_unit_test(control_characters_are_spelled_out_in_a_cell),
        cmocka_unit_test(a_refusal_names_the_place_and_the_cause),
        cmocka_unit_test(figures_that_their_own_row_rules_out_are_refused),
        cmocka_unit_test(a_cut_anywhere_in_a_row_is_noticed),
        cmocka_unit_test(numbers_follow_the_files_decimal_mark),
        cmocka_unit_test(damage_is_read_or_refused_and_never_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
