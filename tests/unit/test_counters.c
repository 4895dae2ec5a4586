/* The arithmetic of counters: scaling what was multiplexed, and PAPI's formulas. */
#include "agent/papi/formula.h"
#include "shared/segment/counters.h"
#include "tests/unit/unit.h"

static void assert_step(struct counter_sample old, struct counter_sample now, int expected,
                        bool expected_estimate)
{
    bool estimated = false;

    assert_int_equal((int)counter_scale_step(&old, &now, &estimated), expected);
    assert_int_equal(estimated, expected_estimate);
}

UNIT_TEST(test_each_step_is_scaled_by_its_own_share_of_the_hardware)
{
    const struct counter_sample old = {100, 1000, 500};

    assert_step(old, (struct counter_sample){130, 1100, 600}, 30, false);
    assert_step(old, (struct counter_sample){130, 1100, 525}, 120, true);
    assert_step(old, (struct counter_sample){100, 1100, 500}, 20, true);
    assert_step(old, old, 0, false);
    assert_step((struct counter_sample){0}, (struct counter_sample){0, 100, 0}, 0, true);
}

UNIT_TEST(test_formula_gives_each_events_factor)
{
    double factors[3];

    assert_true(formula_find_factors("DERIVED_POSTFIX", "N0|4|N1|N2|-|*|+|2|/|", 3, factors));
    assert_true(factors[0] == 0.5 && factors[1] == 2 && factors[2] == -2);
    assert_true(formula_find_factors("DERIVED_SUB", "", 3, factors));
    assert_true(factors[0] == 1 && factors[1] == -1 && factors[2] == -1);
}

UNIT_TEST(test_formula_that_is_no_sum_is_refused)
{
    static const char *const formulas[] = {
        "N0|N1|*|", "N0|N1|/|", "N0|1|+|", "N0|0|/|", "N0|#|*|", "N2|", "N0|N1|", "+|", "",
    };
    double factors[2];

    for (size_t i = 0; i < LENGTH(formulas); i++)
        assert_false(formula_find_factors("DERIVED_POSTFIX", formulas[i], 2, factors));
    assert_false(formula_find_factors("DERIVED_PS", "", 2, factors));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_step_is_scaled_by_its_own_share_of_the_hardware),
        cmocka_unit_test(test_formula_gives_each_events_factor),
        cmocka_unit_test(test_formula_that_is_no_sum_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
