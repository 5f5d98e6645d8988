#include "render/junit.h"

#include "base/arena.h"
#include "base/markup.h"

void junit_add(junit_suite *suite, junit_case result)
{
    ARENA_APPEND(suite->cases, suite->count, result);
}

static void write_case(FILE *stream, const junit_suite *suite, const junit_case *result)
{
    fprintf(stream, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">",
            markup_text(result->group ? result->group : suite->name), markup_text(result->name),
            result->seconds);
    if (result->failure) {
        const char *why = markup_text(result->failure);
        fprintf(stream, "<failure message=\"%s\">%s</failure>", why, why);
    } else if (result->skipped) {
        fprintf(stream, "<skipped message=\"%s\"/>", markup_text(result->skipped));
    }
    if (result->output)
        fprintf(stream, "<system-out>%s</system-out>", markup_text(result->output));
    fputs("</testcase>\n", stream);
}

void junit_write(FILE *stream, const junit_suite *suite)
{
    size_t failures = 0, skipped = 0;
    double seconds = 0;
    for (size_t i = 0; i < suite->count; i++) {
        failures += suite->cases[i].failure != NULL;
        skipped += !suite->cases[i].failure && suite->cases[i].skipped;
        seconds += suite->cases[i].seconds;
    }
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" "
            "time=\"%.3f\">\n",
            markup_text(suite->name), suite->count, failures, skipped, seconds);
    for (size_t i = 0; i < suite->count; i++)
        write_case(stream, suite, &suite->cases[i]);
    fputs("  </testsuite>\n</testsuites>\n", stream);
}
