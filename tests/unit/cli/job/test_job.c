#include <syslog.h>

#include "base/clock.h"
#include "cli/job/job_text.h"
#include "unit.h"

/* An incident of one rank of six, whose id is its time. */
struct record {
    uint32_t time, rank;
    const char *host, *function;
    const char *cause; /* an alarm's; without one it waits on its peers */
    enum incident_kind kind;
    const char *step, *hang_id;
    bool is_helper, is_note;
};

static void add_record(struct sightings *sightings, const struct record *record)
{
    struct stack stack = {0};
    VEC_PUSH(&stack.frames, (struct frame){LANGUAGE_PYTHON, string_copy(record->function)});
    VEC_PUSH(&stack.frames, (struct frame){.function = string_copy("evaluate"), .plumbing = true});
    VEC_PUSH(&stack.frames, (struct frame){LANGUAGE_PYTHON, string_copy("main")});
    struct process process = {
        .pid = 40,
        .identity = {.rank = string_format("%u", record->rank),
                     .step = string_copy(record->step),
                     .is_helper = record->is_helper,
                     .world_size = 6},
    };
    VEC_PUSH(&process.stacks, stack);
    VEC_PUSH(&process.threads, (struct thread){.tid = 40});
    AUTO(incident_clear)
    struct incident incident = {
        .id = string_format("%u", record->time),
        .time_us = record->time * SECOND,
        .host = string_copy(record->host),
        .kind = record->kind,
        .cause = string_copy(string_or(record->cause, "waiting-on-peers")),
        .priority = record->cause && !record->is_note ? LOG_ERR : LOG_NOTICE,
        .hang_id = string_copy(record->hang_id),
    };
    VEC_PUSH(&incident.processes, process);
    sightings_add(sightings, &incident, false);
}

static char *merge(const struct record *records)
{
    AUTO(sightings_clear) struct sightings sightings = {0};
    AUTO(job_overview_clear) struct job_overview job = {.id = string_copy("7")};
    for (; records->time; records++)
        add_record(&sightings, records);
    job_overview_merge(&job, &sightings);
    struct text text = {0};
    report_job(&text, &job, (struct text_style){0});
    return text_take(&text);
}

#define MERGE(...) merge((const struct record[]){__VA_ARGS__, {0}})

TEST(the_rarest_stack_is_odd_and_gaps_are_named)
{
    AUTO_FREE char *text =
        MERGE({1, 0, "a", "reduce"}, {2, 2, "a", "reduce"}, {3, 3, "b", "barrier"});
    assert_contains(text, "records of 3 of 6 ranks, from 2 hosts\nOdd:       rank 3 on b,");
    assert_contains(text, "No record: ranks 1 (probably on a), 4-5\n");
    assert_contains(
        text,
        "ranks 0, 2-3:\n  main\n  rank 3 on b:\n    barrier\n  ranks 0, 2 on a:\n    reduce\n");
}

TEST(without_a_majority_no_rank_is_odd)
{
    AUTO_FREE char *text = MERGE({1, 0, "a", "reduce"}, {2, 1, "b", "barrier"});
    assert_contains(text, "none of these stands out");
}

TEST(the_first_to_fail_is_odd_and_the_latest_stack_is_shown)
{
    AUTO_FREE char *text =
        MERGE({3, 0, "a", "reduce", "abort", INCIDENT_CRASH}, {2, 1, "b", "load", "lock-cycle"},
              {4, 1, "b", "cleanup", "killed", INCIDENT_KILL});
    assert_contains(text, "Odd:       rank 1 on b, pid 40. mlmon show 2\n");
    assert_contains(text, "First:     hang (lock-cycle)");
    assert_contains(text, "cleanup");
    assert_contains(text, "Look:      load\n");
    assert_lacks(strstr(text, "Stacks"), "load");
}

TEST(a_rank_that_times_out_is_not_blamed)
{
    AUTO_FREE char *text =
        MERGE({1, 0, "a", "reduce"}, {2, 0, "a", "reduce", "abort", INCIDENT_CRASH});
    assert_contains(text, "look at the ranks that left no record");
}

TEST(a_hang_that_ended_blames_nobody)
{
    AUTO_FREE char *text = MERGE({1, 0, "a", "load", "rank-absent"},
                                 {2, 0, "a", .kind = INCIDENT_RECOVERED, .hang_id = "1"});
    assert_contains(text, "Recovered: rank 0\n");
    assert_lacks(text, "mlmon show");
}

TEST(helpers_absurd_ranks_and_earlier_steps_are_left_out)
{
    AUTO_FREE char *text =
        MERGE({1, 1, "a", "old", .step = "0"}, {2, 0, "a", "reduce", .step = "1"},
              {3, 0, "a", "fetch", .step = "1", .is_helper = true},
              {4, UINT32_MAX, "a", "far", .step = "1"});
    assert_contains(text, "step 1 of uid 0: records of 1 of 6");
    assert_contains(text, "earlier steps are left out");
    assert_contains(text, "rank 0 on a:\n  main\n  reduce\n");
}

TEST(a_rank_that_waits_for_its_gpu_is_not_blamed_for_being_first)
{
    AUTO_FREE char *text = MERGE({1, 0, "a", "sync", "gpu-wait"}, {2, 1, "b", "sync", "gpu-wait"},
                                 {3, 2, "c", "load", "lock-cycle"});
    assert_contains(text, "Odd:       rank 2 on c,");
}

TEST(a_note_is_blamed_only_if_trouble_soon_follows)
{
    const struct record note = {1, 0, "a", "download", "socket-wait", .is_note = true};
    AUTO_FREE char *soon = MERGE(note, {600, 1, "b", "step", "abort", INCIDENT_CRASH});
    assert_contains(soon, "Odd:       rank 0 on a,");
    AUTO_FREE char *late = MERGE(note, {9000, 1, "b", "step", "abort", INCIDENT_CRASH});
    assert_contains(late, "Odd:       rank 1 on b,");
    AUTO_FREE char *after_a_wait =
        MERGE(note, {2, 2, "c", "step"}, {9000, 1, "b", "step", "abort", INCIDENT_CRASH});
    assert_contains(after_a_wait, "Odd:       rank 1 on b,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rarest_stack_is_odd_and_gaps_are_named),
        cmocka_unit_test(without_a_majority_no_rank_is_odd),
        cmocka_unit_test(the_first_to_fail_is_odd_and_the_latest_stack_is_shown),
        cmocka_unit_test(a_rank_that_times_out_is_not_blamed),
        cmocka_unit_test(a_hang_that_ended_blames_nobody),
        cmocka_unit_test(helpers_absurd_ranks_and_earlier_steps_are_left_out),
        cmocka_unit_test(a_rank_that_waits_for_its_gpu_is_not_blamed_for_being_first),
        cmocka_unit_test(a_note_is_blamed_only_if_trouble_soon_follows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
