/* The scheduler, over an executor that starts no process. */
#include "support/unit.h"

#include "benchmark/measure/schedule.h"

static const allocator labels[] = {{.label = "a"}, {.label = "b"}, {.label = "c"}};

static struct {
    int prepared, taken;
    int disturbed; /* so many of the first samples lose their CPU, each less than the one before */
    const char *status;
    int alive, most_alive;
    char turns[64];
    int64_t background_ns;
} fake;

static void prepare(schedule_group *group, const sample_order *order)
{
    assert_ptr_equal(order->group, group);
    fake.prepared++;
}

static bool take(const sample_order *order, row *result)
{
    (void)order;
    result->status = fake.status;
    result->wall_ns = 10 * MILLISECOND;
    result->lost_cpu_ns = fake.taken < fake.disturbed ? (9 - fake.taken) * MILLISECOND : 0;
    fake.taken++;
    return true;
}

typedef struct fake_sample {
    char label;
    int64_t turns_left;
} fake_sample;

static void *begin(const sample_order *order)
{
    fake.alive++;
    fake.most_alive = fake.alive > fake.most_alive ? fake.alive : fake.most_alive;
    fake_sample *sample = arena_alloc(1, sizeof *sample);
    *sample = (fake_sample){*order->who.allocator->label, order->group->slices};
    return sample;
}

static bool turn(void *handle)
{
    fake_sample *sample = handle;
    fake.turns[strlen(fake.turns)] = sample->label;
    return --sample->turns_left > 0;
}

static bool end(void *handle, row *result)
{
    assert_int_equal(((fake_sample *)handle)->turns_left, 0);
    fake.alive--;
    result->slice_ns = "1";
    result->background_cpu_ns = fake.background_ns;
    return take(NULL, result);
}

static const executor fake_executor = {prepare, take, begin, turn, end};

static schedule make(size_t groups, size_t contenders, int64_t rounds)
{
    memset(&fake, 0, sizeof fake);
    fake.status = "ok";
    schedule made = {&fake_executor, .rounds = rounds, .seed = 1};
    for (size_t g = 0; g < groups; g++) {
        schedule_group group = {"fake", .common = row_empty()};
        group.common.threads = (int64_t)g;
        group.common.retakes = 0;
        for (size_t i = 0; i < contenders; i++)
            ARENA_APPEND(
                group.contenders, group.count,
                (contender){.allocator = &labels[i / 2], .mode = i % 2 ? MODE_on : MODE_off});
        ARENA_APPEND(made.groups, made.count, group);
    }
    return made;
}

static const char *order_of(schedule planned)
{
    row_list rows = schedule_run(&planned, NULL);
    text_list names = {0};
    for (size_t i = 0; i < rows.count; i++)
        text_list_add(&names, rows.items[i].allocator);
    return text_join(names, "");
}

TEST(each_round_has_every_contender_once_with_modes_together)
{
    schedule planned = make(2, 6, 20);
    planned.groups[1].once = true;
    row_list rows = schedule_run(&planned, NULL);
    assert_int_equal(rows.count, 6 * 21);
    assert_int_equal(fake.prepared, 2);
    for (const row *first = rows.items; first < rows.items + rows.count; first += 6) {
        unsigned seen = 0;
        for (size_t i = 0; i < 6; i++) {
            assert_true(first[i].round == first->round && first[i].threads == first->threads);
            assert_string_equal(first[i].allocator, first[i ^ 1].allocator);
            seen |= 1U << (2 * (*first[i].allocator - 'a') + text_equal(first[i].mode, "on"));
        }
        assert_int_equal(seen, 63);
    }
}

TEST(the_seed_fixes_the_order)
{
    schedule other = make(1, 6, 10);
    other.seed = 2;
    assert_string_equal(order_of(make(1, 6, 10)), order_of(make(1, 6, 10)));
    assert_string_not_equal(order_of(make(1, 6, 10)), order_of(other));
}

TEST(a_disturbed_sample_is_retaken_but_never_a_finding)
{
    schedule planned = make(1, 1, 1);
    planned.retakes = 2;
    fake.disturbed = 5;
    row_list rows = schedule_run(&planned, NULL);
    assert_int_equal(rows.items->retakes, 2);
    assert_int_equal(rows.items->lost_cpu_ns, 7 * MILLISECOND);
    assert_contains(rows.items->warnings, "lost-cpu");

    fake.taken = 0;
    fake.status = "leak";
    assert_string_equal(schedule_run(&planned, NULL).items->status, "leak");
    assert_int_equal(fake.taken, 1);
}

static schedule make_sliced(size_t contenders, size_t together)
{
    schedule planned = make(1, contenders, 1);
    planned.groups->slices = 3;
    planned.groups->together = together;
    return planned;
}

TEST(samples_take_turns_and_no_more_are_alive_than_fit)
{
    schedule planned = make_sliced(6, 6);
    assert_int_equal(schedule_run(&planned, NULL).count, 6);
    assert_int_equal(strlen(fake.turns), 18);
    assert_memory_equal(fake.turns, fake.turns + 6, 12);
    assert_int_equal(fake.most_alive, 6);

    planned = make_sliced(6, 3); /* a batch of three would part an allocator's two modes */
    assert_int_equal(schedule_run(&planned, NULL).count, 6);
    assert_int_equal(fake.most_alive, 2);
    for (size_t i = 0; i < 18; i++)
        assert_int_equal(fake.turns[i], fake.turns[i / 6 * 6]);
}

TEST(turns_are_retaken_together_and_given_up_for_a_background_thread)
{
    schedule planned = make_sliced(2, 2);
    planned.retakes = 2;
    fake.disturbed = 1;
    row_list rows = schedule_run(&planned, NULL);
    assert_true(rows.count == 2 && fake.taken == 4);
    assert_true(rows.items[0].lost_cpu_ns == 0 && rows.items[1].retakes == 1);

    planned = make_sliced(2, 2);
    fake.background_ns = MILLISECOND;
    rows = schedule_run(&planned, NULL);
    assert_int_equal(rows.count, 2);
    assert_string_equal(rows.items->slice_ns, "");
}

static void settle_the_first_at_five(const schedule *planned, row_list rows)
{
    cell_set cells = cells_group(rows);
    planned->groups[0].is_settled = schedule_cells(&cells, planned->groups)->cells->count >= 5;
    planned->groups[1].is_settled = planned->groups[1].rounds >= 7;
}

TEST(further_rounds_go_to_the_unsettled_until_the_budget_is_spent)
{
    schedule planned = make(2, 2, 2);
    planned.review = settle_the_first_at_five;
    planned.budget_ns = 3600 * SECOND;
    schedule_run(&planned, NULL);
    assert_int_equal(planned.groups[0].rounds, 5);
    assert_in_range(planned.groups[1].rounds, 7, 8);

    planned = make(2, 2, 2);
    planned.review = settle_the_first_at_five;
    planned.budget_ns = 1;
    assert_int_equal(schedule_run(&planned, NULL).count, 8);
}

/* The first group has next to no claim on the time. The second ends the run. */
static void favour_the_second(const schedule *planned, row_list rows)
{
    (void)rows;
    planned->groups[0].weight = 1e-12;
    planned->groups[1].weight = 1;
    planned->groups[0].is_settled = planned->groups[1].is_settled = planned->groups[1].rounds >= 50;
}

TEST(each_group_gets_the_fewest_rounds_and_the_rest_go_by_weight)
{
    schedule planned = make(2, 2, 2);
    planned.review = favour_the_second;
    planned.budget_ns = 3600 * SECOND;
    planned.fewest_rounds = 8;
    schedule_run(&planned, NULL);
    assert_int_equal(planned.groups[0].rounds, 8);
    assert_in_range(planned.groups[1].rounds, 50, 60);
}

static void retire_one(const schedule *planned, row_list rows)
{
    (void)rows;
    planned->groups->count = 1;
    planned->groups->is_settled = planned->groups->rounds >= 4;
}

TEST(a_contender_that_was_retired_is_not_missed)
{
    schedule planned = make(1, 2, 2);
    planned.review = retire_one;
    planned.budget_ns = 3600 * SECOND;
    row_list rows = schedule_run(&planned, NULL);
    assert_true(rows.count == 6 && rows.items->planned_rows == 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_round_has_every_contender_once_with_modes_together),
        cmocka_unit_test(the_seed_fixes_the_order),
        cmocka_unit_test(a_disturbed_sample_is_retaken_but_never_a_finding),
        cmocka_unit_test(samples_take_turns_and_no_more_are_alive_than_fit),
        cmocka_unit_test(turns_are_retaken_together_and_given_up_for_a_background_thread),
        cmocka_unit_test(further_rounds_go_to_the_unsettled_until_the_budget_is_spent),
        cmocka_unit_test(each_group_gets_the_fewest_rounds_and_the_rest_go_by_weight),
        cmocka_unit_test(a_contender_that_was_retired_is_not_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
