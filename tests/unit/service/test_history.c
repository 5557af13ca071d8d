#include "base/clock.h"
#include "diagnose/slow/compare.h"
#include "service/slow/history.h"
#include "unit.h"

TEST(a_long_run_keeps_every_sample_in_few_slices_and_places)
{
    AUTO(history_clear) struct history history = {0};
    for (uint64_t i = 1; i <= 1000; i++) {
        AUTO(slice_clear) struct slice report = {SECOND, i * SECOND, i, i};
        AUTO_FREE char *path = string_format("step (t.py:%u)", (unsigned)i);
        time_spent_add(&report.places, (struct time_spent){path, USE_OWN, 2});
        history_add(&history, &report, SECOND);
    }
    assert_in_range(history.timeline.slices.count, 1, 32);
    VEC_FOREACH(slice, &history.timeline.slices)
        assert_in_range(slice->places.count, 1, 65);
    AUTO(slice_clear) struct slice all = timeline_latest(&history.timeline, SIZE_MAX);
    slice_merge(&all, &history.open);
    assert_int_equal(time_spent_total(&all.places), 2000);
    assert_int_equal(all.first_resident_bytes, 1);
    assert_int_equal(all.ended_at, 1000 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_keeps_every_sample_in_few_slices_and_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
