#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "cli/moment.h"
#include "unit.h"

/* 2026-12-25 10:00 UTC, which is 11:00 in the zone used here. */
#define NOW (1798192800 * SECOND)

static uint64_t parsed(const char *text)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    uint64_t moment = 0;
    assert_int_equal(moment_parse(text, NOW, &moment), 0);
    return moment;
}

TEST(dates_are_local_unless_marked)
{
    assert_int_equal(parsed("2026-12-25 11:00"), NOW);
    assert_int_equal(parsed("2026-12-25T10:00:30Z"), NOW + 30 * SECOND);
    assert_int_equal(parsed("2026-12-25 10:00 UTC"), NOW);
    assert_int_equal(parsed("2026-12-25"), NOW - 11 * HOUR);
    assert_int_equal(parsed("2026-07-01 12:00"), parsed("2026-07-01 10:00 UTC"));
    assert_int_equal(parsed("9:30"), NOW - 90 * MINUTE);
    assert_int_equal(parsed("@1798192800"), NOW);
}

TEST(words_and_spans_count_from_now)
{
    assert_int_equal(parsed("now"), NOW);
    assert_int_equal(parsed(" Today "), NOW - 11 * HOUR);
    assert_int_equal(parsed("yesterday 11:00"), NOW - DAY);
    assert_int_equal(parsed("-1h"), NOW - HOUR);
    assert_int_equal(parsed("2 days ago"), NOW - 2 * DAY);
    assert_int_equal(parsed("90m"), NOW - 90 * MINUTE);
    assert_int_equal(parsed("+5s"), NOW + 5 * SECOND);
}

TEST(times_mean_what_they_do_in_journalctl)
{
    assert_int_equal(parsed("-1M"), NOW - 2629800 * SECOND);
    assert_int_equal(parsed("1 month ago"), parsed("-1M"));
    assert_int_equal(parsed("-1m"), NOW - MINUTE);
    assert_int_equal(parsed("-1 Min"), NOW - MINUTE);
    assert_int_equal(parsed("-1y 2w"), NOW - 31557600 * SECOND - 14 * DAY);
    assert_int_equal(parsed("-30"), NOW - 30 * SECOND);
    assert_int_equal(parsed("5min left"), NOW + 5 * MINUTE);
    assert_int_equal(parsed("@1798192800.25"), NOW + 250 * MILLISECOND);
    assert_int_equal(parsed("Fri 2026-12-25 11:00:00.000007 CET"), NOW + 7);
    assert_int_equal(parsed("friday 26-12-25 11:00"), NOW);
    assert_int_equal(parsed("2026-12-25 12:00 CEST"), NOW);
    assert_int_equal(parsed("2026-12-25T15:30:00+05:30"), NOW);
    assert_int_equal(parsed("2026-12-25T05:00:00-0500"), NOW);
    assert_int_equal(parsed("2026-12-25 05:00 -05:00"), NOW);
    assert_int_equal(parsed("today UTC"), NOW - 10 * HOUR);
    if (access("/usr/share/zoneinfo/Asia/Tokyo", R_OK) == 0)
        assert_int_equal(parsed("2026-12-25 19:00 Asia/Tokyo"), NOW);
    assert_string_equal(tzname[0], "CET");
}

TEST(what_is_unclear_is_refused)
{
    static const char *const bad[] = {"",
                                      "2026",
                                      "2026-02-30",
                                      "2026-12-25 25:00",
                                      "todays",
                                      "@",
                                      "@-1",
                                      "@99999999999999999999",
                                      "+1h ago",
                                      "z",
                                      "ago",
                                      "Mon 2026-12-25",
                                      "10:00 Nowhere/Town",
                                      "10:00 Asia",
                                      "-",
                                      "Fri "};
    uint64_t moment;
    ARRAY_FOREACH(text, bad)
        assert_int_equal(moment_parse(*text, NOW, &moment), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_are_local_unless_marked),
        cmocka_unit_test(words_and_spans_count_from_now),
        cmocka_unit_test(times_mean_what_they_do_in_journalctl),
        cmocka_unit_test(what_is_unclear_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
