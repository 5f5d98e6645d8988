#include "support/unit.h"

#include "base/arena.h"
#include "outcome/outcome.h"

#include <stdlib.h>

static void expect(const claim_list *claims, int status, const char *word, const char *result,
                   const char *junit_part)
{
    char *screen, *junit;
    size_t screen_size, junit_size;
    FILE *screen_stream = open_memstream(&screen, &screen_size);
    FILE *junit_stream = open_memstream(&junit, &junit_size);
    assert_int_equal(outcome_conclude(claims, NULL, screen_stream, junit_stream), status);
    fclose(screen_stream);
    fclose(junit_stream);
    assert_memory_equal(screen + 1, word, strlen(word));
    assert_contains(junit, junit_part);
    json_t *json = outcome_to_json(claims);
    assert_string_equal(json_string_value(json_object_get(json, "result")), result);
    assert_int_equal(json_array_size(json_object_get(json, "failed")) > 0, status == 1);
    json_decref(json);
    free(screen);
    free(junit);
}

TEST(a_claim_that_nothing_settles_is_not_judged_in_every_form)
{
    claim_list claims = {.command = "test"};
    claim_pass(claims_add(&claims, NULL, "settled"));
    expect(&claims, 0, "Passed: ", "passed", "failures=\"0\" errors=\"0\"");
    claims_add(&claims, "group", "overlooked");
    expect(&claims, 2, "Not judged: ", "not judged", "failures=\"0\" errors=\"1\"");
    assert_string_equal(outcome_line(&claims, NULL),
                        "Not judged: 1 of 2 checks passed, 1 not judged. group overlooked: "
                        "nothing settled it.");
    claim_fail(claims_add(&claims, NULL, "broken"), "it lost %d blocks", 3);
    expect(&claims, 1, "Failed: ", "failed", "failures=\"1\" errors=\"1\"");
    assert_contains(outcome_line(&claims, "done"), "Failed: done. broken: it lost 3 blocks.");
}

TEST(a_pass_never_outweighs_a_doubt_or_a_failure_whichever_comes_first)
{
    claim_list claims = {.command = "test"};
    claim *doubted_first = claims_add(&claims, NULL, "a"),
          *passed_first = claims_add(&claims, NULL, "b");
    claim_doubt(doubted_first, "two counts disagree");
    claim_pass(doubted_first);
    claim_pass(passed_first);
    claim_doubt(passed_first, "two counts disagree");
    assert_int_equal(claims_count(&claims, CLAIM_IN_DOUBT), 2);
    claim_fail(passed_first, "first");
    claim_fail(passed_first, "second");
    claim_doubt(passed_first, "third");
    claim_pass(passed_first);
    assert_int_equal(passed_first->state, CLAIM_FAILED);
    assert_string_equal(passed_first->reason, "first");
}

TEST(a_waived_claim_is_skipped_and_decides_nothing)
{
    claim_list claims = {.command = "test"};
    claim *known = claims_add(&claims, NULL, "known");
    claim_fail(known, "misaligned");
    claim_waive(known, "expected");
    expect(&claims, 0, "Passed: ", "passed", "<skipped message=\"expected\"/>");
}

TEST(a_command_that_was_asked_for_no_verdict_gives_none)
{
    char screen[16] = "";
    FILE *stream = fmemopen(screen, sizeof screen, "w");
    assert_int_equal(outcome_conclude(&(claim_list){.command = "test"}, NULL, stream, NULL), 0);
    fclose(stream);
    assert_string_equal(screen, "");
}

TEST(names_and_reasons_stay_text)
{
    claim_list claims = {.command = "test"};
    claim_fail(claims_add(&claims, NULL, "<a>\033[2J"), "one\ntwo");
    assert_contains(outcome_line(&claims, NULL), "<a>?[2J: one?two.");
    expect(&claims, 1, "Failed: ", "failed", "name=\"&lt;a&gt;?[2J\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_claim_that_nothing_settles_is_not_judged_in_every_form),
        cmocka_unit_test(a_pass_never_outweighs_a_doubt_or_a_failure_whichever_comes_first),
        cmocka_unit_test(a_waived_claim_is_skipped_and_decides_nothing),
        cmocka_unit_test(a_command_that_was_asked_for_no_verdict_gives_none),
        cmocka_unit_test(names_and_reasons_stay_text),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release();
    return failed;
}
