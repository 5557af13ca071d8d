#include "samples.h"
#include "service/hang/schedule.h"
#include "unit.h"

#define START (10 * HOUR)
#define HANG_AFTER MINUTE
#define PID 4000001

/* A job with two threads, and what the next scan will report of them. */
struct pair {
    struct watched_process process, *member;
    struct watched_thread threads[2];
    struct thread_sample samples[2];
    struct table table;
    struct schedule schedule;
    uint64_t now;
};

static void pair_clear(struct pair *job)
{
    schedule_clear(&job->schedule);
}

static void scan_after(struct pair *job, uint64_t delay)
{
    job->now += delay;
    for (size_t i = 0; i < ARRAY_SIZE(job->threads); i++)
        motion_update(&job->threads[i], &job->samples[i], 0, job->now);
}

static void start(struct pair *job, struct thread_sample (*waiter)(uint32_t))
{
    *job = (struct pair){
        .process = {PID, .sample.live_tid = PID, .job_key = 1, .threads = {job->threads, 2}},
        .member = &job->process,
        .samples = {waiter(PID), condition_waiter(PID + 1)},
        .table.processes = {&job->member, 1}};
    scan_after(job, START);
}

/* Takes the look that is due, which comes to this verdict. */
static enum look_kind look_with(struct pair *job, struct hang_verdict verdict)
{
    struct plan plan = schedule_plan(&job->schedule, &job->table, &(process_list){&job->member, 1},
                                     HANG_AFTER, false, job->now);
    if (plan.kind)
        schedule_begin(&job->schedule, &job->table, &plan, job->now);
    if (plan.kind == LOOK_EXAMINATION)
        schedule_after_look(&job->schedule, &job->table,
                            &(struct observation){HANG_AFTER / MILLISECOND}, &verdict, job->now);
    VEC_FREE(&plan.pids);
    return plan.kind;
}

static enum look_kind look_after(struct pair *job, uint64_t delay)
{
    scan_after(job, delay);
    return look_with(job, (struct hang_verdict){0});
}

static void stall_again(struct pair *job)
{
    wake_and_wait_again(&job->samples[0]);
    scan_after(job, SECOND);
}

TEST(a_lock_wait_gets_one_glance_in_any_process)
{
    AUTO(pair_clear) struct pair job;
    start(&job, mutex_waiter);
    job.process.job_key = 0;
    assert_int_equal(look_after(&job, LOCK_PATIENCE - 1), LOOK_NONE);
    assert_int_equal(look_after(&job, 1), LOOK_GLANCE);
    assert_int_equal(look_after(&job, DAY), LOOK_NONE);
}

TEST(an_idle_pool_gets_one_examination_and_no_glance)
{
    AUTO(pair_clear) struct pair job;
    start(&job, condition_waiter);
    assert_int_equal(look_after(&job, HANG_AFTER - 1), LOOK_NONE);
    assert_int_equal(look_after(&job, 1), LOOK_EXAMINATION);
    assert_int_equal(look_after(&job, DAY), LOOK_NONE);
    schedule_forget(&job.schedule);
    assert_int_equal(look_after(&job, 1), LOOK_EXAMINATION);
}

TEST(a_paused_process_gets_no_glance)
{
    AUTO(pair_clear) struct pair job;
    start(&job, mutex_waiter);
    job.process.is_paused = true;
    assert_int_equal(look_after(&job, LOCK_PATIENCE), LOOK_NONE);
}

TEST(a_familiar_stall_must_last_longer_but_a_new_one_need_not)
{
    AUTO(pair_clear) struct pair job;
    start(&job, condition_waiter);
    size_t looks = 0;
    for (int i = 0; i < 64; i++) {
        stall_again(&job);
        looks += look_after(&job, HANG_AFTER) != LOOK_NONE;
    }
    assert_int_equal(looks, 1);
    stall_again(&job);
    assert_int_equal(look_after(&job, 4 * HANG_AFTER), LOOK_EXAMINATION);

    job.samples[0].pc += 64;
    stall_again(&job);
    assert_int_equal(look_after(&job, HANG_AFTER), LOOK_EXAMINATION);
}

TEST(healthy_looks_at_a_gpu_job_put_off_nothing)
{
    AUTO(pair_clear) struct pair job;
    start(&job, condition_waiter);
    const struct hang_verdict verdict = {.spinners = {&(struct thread_id){PID, PID}, 1}};
    for (int i = 0; i < 10; i++) {
        stall_again(&job);
        scan_after(&job, HANG_AFTER);
        assert_int_equal(look_with(&job, verdict), LOOK_EXAMINATION);
    }
}

TEST(a_stall_that_falls_due_waits_for_no_rest)
{
    AUTO(pair_clear) struct pair job;
    start(&job, condition_waiter);
    scan_after(&job, HANG_AFTER);
    look_with(&job, (struct hang_verdict){.due_in_ms = 1000});
    assert_int_equal(look_after(&job, SECOND - 1), LOOK_NONE);
    assert_int_equal(look_after(&job, 1), LOOK_EXAMINATION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_wait_gets_one_glance_in_any_process),
        cmocka_unit_test(an_idle_pool_gets_one_examination_and_no_glance),
        cmocka_unit_test(a_paused_process_gets_no_glance),
        cmocka_unit_test(a_familiar_stall_must_last_longer_but_a_new_one_need_not),
        cmocka_unit_test(healthy_looks_at_a_gpu_job_put_off_nothing),
        cmocka_unit_test(a_stall_that_falls_due_waits_for_no_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
