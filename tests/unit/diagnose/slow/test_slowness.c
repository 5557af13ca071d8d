#include "base/clock.h"
#include "diagnose/slow/slowness.h"
#include "diagnose/slow/thresholds.h"
#include "unit.h"

#define RANKS 3
#define FORWARD "main (t.py:9);forward (t.py:2)"
#define UPLOAD "main (t.py:10);upload (t.py:5)"
#define REDUCE "main (t.py:11);all_reduce (torch/c10d.py:7)"

struct job {
    struct timeline ranks[RANKS];
};

static void job_clear(struct job *job)
{
    ARRAY_FOREACH(rank, job->ranks)
        timeline_clear(rank);
}

/* How many milliseconds of a step go to each place. */
struct step {
    uint32_t forward, upload, reduce;
};

static void add_place(struct slice *slice, const char *path, enum time_use use, uint32_t samples)
{
    if (samples)
        time_spent_add(&slice->places, (struct time_spent){(char *)path, use, samples});
}

static void run(struct timeline *rank, size_t slices, struct step step)
{
    const uint32_t total = step.forward + step.upload + step.reduce, steps = 30000 / total;
    while (slices--) {
        struct slice *slice = VEC_PUSH(&rank->slices, (struct slice){30 * SECOND});
        add_place(slice, FORWARD, USE_OWN, SAMPLES_IN_A_SLICE * step.forward / total);
        add_place(slice, UPLOAD, USE_OWN, SAMPLES_IN_A_SLICE * step.upload / total);
        add_place(slice, REDUCE, USE_RANKS, SAMPLES_IN_A_SLICE * step.reduce / total);
        VEC_PUSH(&slice->loops, (struct loop_pace){1, .changes = steps, .steps = steps,
                                                   .time_us = MILLISECOND * steps * total});
    }
}

static struct slowness judge(struct job *job, size_t ranks)
{
    AUTO(sampled_job_clear) struct sampled_job sampled = {.has_ranks = ranks > 1};
    for (size_t i = 0; i < ranks; i++) {
        string_replace(&job->ranks[i].rank, string_format("%zu", i));
        VEC_PUSH(&sampled.workers, &job->ranks[i]);
    }
    return slowness_of_history(&sampled, job->ranks->slices.count);
}

static bool is_slow(struct job *job, size_t ranks)
{
    AUTO(slowness_clear) struct slowness slowness = judge(job, ranks);
    return slowness.cause;
}

TEST(a_fifth_more_time_for_a_step_is_blamed_on_the_new_call)
{
    AUTO(job_clear) struct job job = {0};
    run(job.ranks, 10, (struct step){100});
    run(job.ranks, FEWEST_SLICES, (struct step){100, 20});
    AUTO(slowness_clear) struct slowness slowness = judge(&job, 1);
    assert_string_equal(slowness.why, "its steps take 20% longer than they did: it loses 17% of "
                                      "its time in upload (t.py:5)");
}

TEST(a_small_or_a_passing_slowdown_is_none)
{
    AUTO(job_clear) struct job small = {0}, passing = {0};
    run(small.ranks, 10, (struct step){100});
    run(small.ranks, MOST_SLICES, (struct step){100, 10});
    assert_false(is_slow(&small, 1));
    run(passing.ranks, 10, (struct step){100});
    run(passing.ranks, FEWEST_SLICES - 2, (struct step){100, 300});
    assert_false(is_slow(&passing, 1));
}

TEST(longer_steps_of_other_work_are_no_slowdown)
{
    AUTO(job_clear) struct job job = {0};
    run(job.ranks, 6, (struct step){20});
    run(job.ranks, 1, (struct step){10, 25});
    for (int i = 0; i < 2 * MOST_SLICES; i++) {
        run(job.ranks, 1, (struct step){.upload = 100});
        assert_false(is_slow(&job, 1));
    }
}

TEST(the_rank_that_waits_least_is_late)
{
    AUTO(job_clear) struct job job = {0};
    for (int i = 0; i < RANKS; i++)
        run(&job.ranks[i], FEWEST_SLICES,
            i == 1 ? (struct step){50, 50} : (struct step){50, .reduce = 50});
    AUTO(slowness_clear) struct slowness slowness = judge(&job, RANKS);
    assert_string_equal(slowness.why, "rank 1 is steadily late: the other ranks lose 50% of their "
                                      "time to it, which it spends in upload (t.py:5)");
}

TEST(ranks_that_take_turns_at_being_last_are_not_late)
{
    AUTO(job_clear) struct job job = {0};
    for (int i = 0; i < RANKS * MOST_SLICES; i++)
        run(&job.ranks[i % RANKS], 1,
            i / RANKS % RANKS == i % RANKS ? (struct step){100} : (struct step){50, .reduce = 50});
    assert_false(is_slow(&job, RANKS));
}

TEST(a_master_that_only_hands_out_work_makes_no_rank_late)
{
    AUTO(job_clear) struct job job = {0};
    for (int i = 0; i < RANKS; i++)
        run(&job.ranks[i], MOST_SLICES, i ? (struct step){100} : (struct step){2, .reduce = 98});
    assert_false(is_slow(&job, 2));
    assert_false(is_slow(&job, RANKS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fifth_more_time_for_a_step_is_blamed_on_the_new_call),
        cmocka_unit_test(a_small_or_a_passing_slowdown_is_none),
        cmocka_unit_test(longer_steps_of_other_work_are_no_slowdown),
        cmocka_unit_test(the_rank_that_waits_least_is_late),
        cmocka_unit_test(ranks_that_take_turns_at_being_last_are_not_late),
        cmocka_unit_test(a_master_that_only_hands_out_work_makes_no_rank_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
