#include "outcome/outcome.h"

#include "base/markup.h"
#include "base/output.h"

static bool has_passed;

static enum exit_status status_of(const claim *which)
{
    if (which->state == CLAIM_FAILED)
        return EXIT_FINDING;
    return which->state == CLAIM_PASSED || which->state == CLAIM_WAIVED ? EXIT_WELL : EXIT_TROUBLE;
}

static size_t count_with(const claim_list *claims, enum exit_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < claims->count; i++)
        count += status_of(claims->items[i]) == status;
    return count;
}

enum exit_status outcome_status(const claim_list *claims)
{
    if (count_with(claims, EXIT_FINDING))
        return EXIT_FINDING;
    return count_with(claims, EXIT_TROUBLE) ? EXIT_TROUBLE : EXIT_WELL;
}

static const char *full_name(const claim *which)
{
    return which->group ? arena_format("%s %s", which->group, which->name) : which->name;
}

static const char *count_claims(const claim_list *claims)
{
    size_t failed = count_with(claims, EXIT_FINDING), unjudged = count_with(claims, EXIT_TROUBLE);
    size_t waived = claims_count(claims, CLAIM_WAIVED);
    return arena_format("%zu of %zu checks passed%s%s%s", claims_count(claims, CLAIM_PASSED),
                        claims->count - waived, failed ? arena_format(", %zu failed", failed) : "",
                        unjudged ? arena_format(", %zu not judged", unjudged) : "",
                        waived ? arena_format(" (%zu left out as asked)", waived) : "");
}

static const char *first_obstacle(const claim_list *claims, enum exit_status status)
{
    for (size_t i = 0; status != EXIT_WELL && i < claims->count; i++) {
        const claim *which = claims->items[i];
        if (status_of(which) != status)
            continue;
        size_t others = count_with(claims, status) - 1;
        return arena_format(" %s: %s%s.", full_name(which), which->reason,
                            others ? arena_format(" (and %zu more)", others) : "");
    }
    return "";
}

const char *outcome_line(const claim_list *claims, const char *summary)
{
    static const char *const words[] = {
        [EXIT_WELL] = "Passed", [EXIT_FINDING] = "Failed", [EXIT_TROUBLE] = "Not judged"};
    enum exit_status status = outcome_status(claims);
    return text_printable(arena_format("%s: %s.%s", words[status],
                                       summary ? summary : count_claims(claims),
                                       first_obstacle(claims, status)));
}

static json_t *list_to_json(const claim_list *claims, enum exit_status status)
{
    json_t *array = json_array();
    for (size_t i = 0; i < claims->count; i++) {
        const claim *which = claims->items[i];
        if (status_of(which) == status)
            json_array_append_new(array,
                                  json_pack("{so so}", "claim", output_json_text(full_name(which)),
                                            "reason", output_json_text(which->reason)));
    }
    return array;
}

json_t *outcome_to_json(const claim_list *claims)
{
    static const char *const words[] = {
        [EXIT_WELL] = "passed", [EXIT_FINDING] = "failed", [EXIT_TROUBLE] = "not judged"};
    return json_pack("{ss so so}", "result", words[outcome_status(claims)], "failed",
                     list_to_json(claims, EXIT_FINDING), "not_judged",
                     list_to_json(claims, EXIT_TROUBLE));
}

static void write_case(FILE *stream, const char *command_name, const claim *which)
{
    fprintf(stream, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">",
            markup_text(which->group ? which->group : command_name), markup_text(which->name),
            which->seconds);
    const char *why = which->reason ? markup_text(which->reason) : "";
    if (which->state == CLAIM_WAIVED)
        fprintf(stream, "<skipped message=\"%s\"/>", why);
    else if (status_of(which) == EXIT_FINDING)
        fprintf(stream, "<failure message=\"%s\">%s</failure>", why, why);
    else if (status_of(which) == EXIT_TROUBLE)
        fprintf(stream, "<error type=\"not judged\" message=\"%s\">%s</error>", why, why);
    if (which->details)
        fprintf(stream, "<system-out>%s</system-out>", markup_text(which->details));
    fputs("</testcase>\n", stream);
}

void outcome_write_junit(FILE *stream, const claim_list *claims)
{
    double seconds = 0;
    for (size_t i = 0; i < claims->count; i++)
        seconds += claims->items[i]->seconds;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
            "skipped=\"%zu\" time=\"%.3f\">\n",
            markup_text(claims->command), claims->count, count_with(claims, EXIT_FINDING),
            count_with(claims, EXIT_TROUBLE), claims_count(claims, CLAIM_WAIVED), seconds);
    for (size_t i = 0; i < claims->count; i++)
        write_case(stream, claims->command, claims->items[i]);
    fputs("  </testsuite>\n</testsuites>\n", stream);
}

int outcome_conclude(const claim_list *claims, const char *summary, FILE *screen, FILE *junit)
{
    if (junit)
        outcome_write_junit(junit, claims);
    /* Not wrapped, so that `tail -1` has all of it. */
    if (claims->count)
        fprintf(screen, "\n%s\n", outcome_line(claims, summary));
    has_passed = claims->count && outcome_status(claims) == EXIT_WELL;
    return (int)outcome_status(claims);
}

bool outcome_has_passed(void)
{
    return has_passed;
}
