/* The scheduler, over an executor that starts no process. */
#include "support/unit.h"

#include "measure/schedule.h"

static const allocator labels[] = {{.label = "a"}, {.label = "b"}, {.label = "c"}};

static struct {
    int prepared, taken;
    int disturbed; /* so many of the first samples lose their CPU, each less than the one before */
    const char *status;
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

static const executor fake_executor = {.prepare = prepare, .take = take};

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_round_has_every_contender_once_with_modes_together),
        cmocka_unit_test(the_seed_fixes_the_order),
        cmocka_unit_test(a_disturbed_sample_is_retaken_but_never_a_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
