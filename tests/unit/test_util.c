/* The containers, strings and quantities of shared/util. */
#include <stdio.h>
#include <string.h>

#include "shared/util/map.h"
#include "shared/util/quantity.h"
#include "shared/util/text.h"
#include "tests/unit/unit.h"

UNIT_TEST(test_map_agrees_with_a_plain_array)
{
    uint64_t model[500] = {0};
    uint64_t seed = 1;
    struct map map = {0};

    for (uint64_t step = 1; step <= 100000; step++) {
        size_t index = unit_random(&seed, LENGTH(model));
        char key[64];
        /* Keys lie on both sides of the size that is stored inline. */
        size_t size = (size_t)snprintf(key, sizeof(key), "%*zu", (int)(index % 40), index);

        assert_int_equal(map_get(&map, key, size).number, model[index]);
        if (unit_random(&seed, 3)) {
            map_put(&map, key, size)->number = model[index] = step;
        } else {
            map_remove(&map, key, size);
            model[index] = 0;
        }
    }

    uint64_t sum = 0;
    map_for_each(entry, &map)
        sum += entry->value.number;
    for (size_t index = 0; index < LENGTH(model); index++)
        sum -= model[index];
    assert_int_equal(sum, 0);
    map_finish(&map);
}

UNIT_TEST(test_array_zeroes_what_it_grows_by)
{
    ARRAY(int) array = {0};

    array_append(&array, 7);
    *array_at(&array, 100) = 9;
    assert_int_equal(array.count, 101);
    assert_int_equal(array.items[0], 7);
    assert_int_equal(array.items[50], 0);
    array_swap_remove(&array, 0);
    assert_int_equal(array.items[0], 9);
    assert_int_equal(*array_push(&array), 0);
    array_finish(&array);
}

static void assert_escapes(const char *text, enum text_rule rule, const char *expected)
{
    char *escaped = text_escape(text, rule);

    assert_string_equal(escaped, expected);
    free(escaped);
}

UNIT_TEST(test_escaping_keeps_only_valid_text)
{
    assert_escapes("größe 𝛼\n", TEXT_UTF8, "größe 𝛼\n");
    assert_escapes("a\xff\xc0\x80\xed\xa0\x80\xe2\x82", TEXT_UTF8,
                   "a\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
    assert_escapes("\x1b[2J\xc2\x9b\n", TEXT_PRINTABLE, "\\x1b[2J\\xc2\\x9b\\x0a");
}

UNIT_TEST(test_nearest_name_is_suggested_only_when_near)
{
    struct text_nearest near = {.wrong = "hotspot"};
    struct text_nearest far = {.wrong = "zzz"};
    const char *names[] = {"job", "hotspots", "samples"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        text_nearest_consider(&near, names[i]);
        text_nearest_consider(&far, names[i]);
    }
    assert_string_equal(near.best, "hotspots");
    assert_null(far.best);
}

UNIT_TEST(test_sizes_and_times_take_common_spellings)
{
    const char *sizes[] = {"4M", "4 MiB", "4mb", "4096k", "4194304"};
    const char *wrong[] = {"", "M", "-4M", "4 MM", "0x10", "inf", "1e30", "4,5M"};
    struct error error;
    uint64_t value;

    for (size_t i = 0; i < LENGTH(sizes); i++) {
        assert_int_equal(quantity_parse_size(sizes[i], &value, &error), 0);
        assert_int_equal(value, 4 * MIB);
    }
    for (size_t i = 0; i < LENGTH(wrong); i++)
        assert_int_not_equal(quantity_parse_size(wrong[i], &value, &error), 0);
    assert_int_equal(quantity_parse_time("1.5", &value, &error), 0);
    assert_int_equal(value, 1500 * NS_PER_MS);
    assert_int_equal(quantity_parse_time("2 min", &value, &error), 0);
    assert_int_equal(value, 120 * NS_PER_S);
}

UNIT_TEST(test_rank_lists_hold_their_ranges)
{
    rank_list list = {0};
    struct error error;

    assert_true(rank_list_contains(&list, 3));
    assert_int_equal(rank_list_parse("0, 4-7", &list, &error), 0);
    assert_true(rank_list_contains(&list, 7));
    assert_false(rank_list_contains(&list, 3));
    assert_int_not_equal(rank_list_parse("7-4", &list, &error), 0);
    assert_int_not_equal(rank_list_parse("1-", &list, &error), 0);
    array_finish(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_map_agrees_with_a_plain_array),
        cmocka_unit_test(test_array_zeroes_what_it_grows_by),
        cmocka_unit_test(test_escaping_keeps_only_valid_text),
        cmocka_unit_test(test_nearest_name_is_suggested_only_when_near),
        cmocka_unit_test(test_sizes_and_times_take_common_spellings),
        cmocka_unit_test(test_rank_lists_hold_their_ranges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
