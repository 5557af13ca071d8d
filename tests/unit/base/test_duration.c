#include <errno.h>

#include "base/duration.h"
#include "unit.h"

static uint64_t parsed(const char *text)
{
    uint64_t duration = 0;
    assert_int_equal(duration_parse(text, &duration), 0);
    return duration;
}

TEST(durations_are_read_as_people_write_them)
{
    assert_int_equal(parsed("90"), 90 * SECOND);
    assert_int_equal(parsed(" 1.5 min\r\n"), 90 * SECOND);
    assert_int_equal(parsed("2M"), 2 * MINUTE);
    assert_int_equal(parsed("1h30m"), 90 * MINUTE);
    assert_int_equal(parsed(".25s"), 250 * MILLISECOND);
    assert_int_equal(parsed("0"), 0);
}

TEST(bad_durations_are_refused)
{
    static const char *const bad[] = {"", " ", "s", "-1", "1e3", "inf", "1,5s", "1 2", "5 years"};
    uint64_t duration = 7;
    ARRAY_FOREACH(text, bad)
        assert_int_equal(duration_parse(*text, &duration), -EINVAL);
    assert_int_equal(duration_parse("99999999999999999999999d", &duration), -ERANGE);
    assert_int_equal(duration, 7);
}

TEST(durations_print_their_two_largest_units)
{
    assert_string_equal(duration_format(0).text, "0ms");
    assert_string_equal(duration_format(12900 * MILLISECOND).text, "12s");
    assert_string_equal(duration_format(252 * SECOND).text, "4m12s");
    assert_string_equal(duration_format(HOUR + 5 * SECOND).text, "1h");
    assert_string_equal(duration_format(UINT64_MAX).text, "213503982d8h");
}

TEST(a_printed_duration_reads_back_as_more_than_half_and_never_longer)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        const uint64_t duration = (random_below(&seed, 2U << i % 30) + 1) * MILLISECOND;
        assert_in_range(parsed(duration_format(duration).text), duration / 2 + 1, duration);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_people_write_them),
        cmocka_unit_test(bad_durations_are_refused),
        cmocka_unit_test(durations_print_their_two_largest_units),
        cmocka_unit_test(a_printed_duration_reads_back_as_more_than_half_and_never_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
