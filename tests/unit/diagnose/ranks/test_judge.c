#include "diagnose/ranks/judge.h"
#include "unit.h"

#define RANKS 4

struct job {
    rank_group_list groups[RANKS];
    struct rank_place places[RANKS];
    uint64_t clock;
};

static void job_clear(struct job *job)
{
    ARRAY_FOREACH(groups, job->groups)
        rank_groups_clear(groups);
}

/* Each rank has completed 8 collectives in each of these groups of PyTorch's, and waits for its
 * GPU.
 */
static struct job job_with(size_t group_count)
{
    struct job job = {.clock = 1000000};
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        job.places[rank] = (struct rank_place){1, .is_on_gpu = true};
        for (size_t i = 0; i < group_count; i++)
            VEC_PUSH(&job.groups[rank],
                     (struct rank_group){string_copy("nccl"), string_format("%zu", i), rank, RANKS,
                                         string_copy("0-3"), .has_enqueued = true,
                                         .has_completed = true, 8, 8});
    }
    return job;
}

/* `ranks` are digits. With no `call`, only the counter tells of it. */
static void enqueue(struct job *job, const char *ranks, size_t index, const char *call,
                    uint64_t elements)
{
    for (; *ranks; ranks++) {
        struct rank_group *group = &job->groups[*ranks - '0'].items[index];
        group->enqueued++;
        if (call)
            VEC_PUSH(&group->collectives, (struct collective){group->enqueued, string_copy(call),
                                                              elements, .age_us = job->clock--});
    }
}

/* As NCCL itself counts. */
static void launch(struct job *job, const char *ranks, uint64_t count, const char *launches)
{
    for (; *ranks; ranks++)
        VEC_PUSH(&job->groups[*ranks - '0'],
                 (struct rank_group){string_copy("nccl"), string_copy("c0de"), .size = RANKS,
                                     .has_enqueued = true, .enqueued = count,
                                     .launches = string_copy(launches)});
}

/* "CAUSE CULPRIT: why; next", for the first `count` ranks. */
static char *judge_some(struct job *job, uint32_t count)
{
    struct rank all[RANKS];
    AUTO(ranks_clear) struct ranks ranks = {.world_size = RANKS, NO_RANK_NUMBER, "8841"};
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (struct rank){i, 10 + i, &job->groups[i], &job->places[i]};
        VEC_PUSH(&ranks.list, &all[i]);
    }
    standings_compare(&ranks.list);
    AUTO(rank_verdict_clear) struct rank_verdict verdict = ranks_judge(&ranks, NULL, false);
    return string_format("%s %c: %s; %s", string_or(verdict.cause, "none"),
                         verdict.is_culprit ? '0' + verdict.rank->number : '-',
                         string_or(verdict.why, ""), string_or(verdict.next, ""));
}

#define assert_judged(job, pattern)                                                                \
    do {                                                                                           \
        AUTO_FREE char *judged = judge_some(job, RANKS);                                           \
        if (!string_matches(judged, pattern))                                                      \
            fail_msg("%s", judged);                                                                \
    } while (0)

TEST(ranks_that_have_finished_all_wait_for_nothing)
{
    AUTO(job_clear) struct job job = job_with(1);
    assert_judged(&job, "none -*");
}

TEST(the_rank_that_is_behind_holds_up_the_others)
{
    AUTO(job_clear) struct job job = job_with(1);
    enqueue(&job, "013", 0, "all_reduce", 64);
    assert_judged(&job, "rank-absent 2: rank 2 (pid 12) has not come to all_reduce 9 of group 0, "
                        "in which 3 other ranks wait;*");
}

TEST(the_rarer_call_is_odd_though_work_is_queued_behind_it)
{
    AUTO(job_clear) struct job job = job_with(1);
    enqueue(&job, "3", 0, "broadcast", 64);
    enqueue(&job, "012301230123", 0, "all_reduce", 64);
    assert_judged(&job, "collective-mismatch 3: *called broadcast as collective 9 of group 0, "
                        "where 3 other ranks called all_reduce;*TORCH_FR_BUFFER_SIZE*");
}

TEST(in_a_tie_the_barrier_is_odd_or_else_the_lower_ranks)
{
    AUTO(job_clear) struct job left = job_with(1), differing = job_with(1);
    enqueue(&left, "01", 0, "all_reduce", 64);
    enqueue(&left, "23", 0, "all_reduce", 1);
    left.places[2].call = left.places[3].call = (char[]){"barrier"};
    assert_judged(&left, "collective-mismatch 2: *called barrier as*");
    enqueue(&differing, "01", 0, "all_reduce", 1);
    enqueue(&differing, "23", 0, "broadcast", 1);
    assert_judged(&differing, "collective-mismatch 0:*");
}

TEST(sizes_are_compared_only_where_they_must_be_equal)
{
    AUTO(job_clear) struct job reduced = job_with(1), gathered = job_with(1);
    enqueue(&reduced, "023", 0, "all_reduce", 64);
    enqueue(&reduced, "1", 0, "all_reduce", 63);
    assert_judged(&reduced, "collective-mismatch 1: *of 63 elements*");
    enqueue(&gathered, "023", 0, "all_to_all", 64);
    enqueue(&gathered, "1", 0, "all_to_all", 63);
    assert_judged(&gathered, "collective-stuck -*");
}

TEST(the_hardware_is_suspected_only_if_every_call_is_known)
{
    AUTO(job_clear) struct job known = job_with(1), unnamed = job_with(1), unread = job_with(1);
    enqueue(&known, "0123123", 0, "all_reduce", 64);
    assert_judged(&known,
                  "collective-stuck -: all 4 ranks have entered all_reduce 9*GPU or the network*");
    enqueue(&unnamed, "01230123", 0, NULL, 0);
    assert_judged(&unnamed,
                  "collective-unknown -*; restart the job. To have * set TORCH_FR_BUFFER_SIZE*");
    enqueue(&unread, "012", 0, "all_reduce", 64);
    unread.groups[3].items->has_enqueued = false;
    assert_judged(&unread, "waiting-on-peers -*");
}

TEST(groups_in_opposite_orders_are_a_mismatch_and_in_one_order_are_not)
{
    AUTO(job_clear) struct job crossed = job_with(2), alike = job_with(2);
    enqueue(&crossed, "013", 0, "all_reduce", 64);
    enqueue(&crossed, "0123", 1, "all_reduce", 64);
    enqueue(&crossed, "2", 0, "all_reduce", 64);
    assert_judged(&crossed, "collective-mismatch 2: *is in all_reduce 9 of group 1, not all_reduce "
                            "9 of group 0;*same order*");
    enqueue(&alike, "0123", 1, "all_reduce", 64);
    enqueue(&alike, "123", 0, "all_reduce", 64);
    assert_judged(&alike, "collective-stuck -: *all_reduce 9 of group 1*");
}

TEST(a_rank_whose_watchdog_is_stuck_is_late_though_it_seems_to_wait)
{
    AUTO(job_clear) struct job job = job_with(1);
    enqueue(&job, "0123023", 0, "all_reduce", 64);
    job.groups[0].items->completed = job.groups[2].items->completed =
        job.groups[3].items->completed = 9;
    assert_judged(&job, "rank-absent 1: *all_reduce 10 of group 0, in which 3 other ranks wait*");
}

TEST(nccls_own_counts_serve_where_pytorchs_are_idle)
{
    AUTO(job_clear) struct job late = job_with(1), extra = job_with(1), queued = job_with(1);
    launch(&late, "013", 21, "all_reduce 21");
    launch(&late, "2", 20, "all_reduce 20");
    assert_judged(&late, "rank-absent 2*");
    launch(&extra, "013", 84, "all_reduce 84");
    launch(&extra, "2", 85, "broadcast 1, all_reduce 84");
    assert_judged(&extra, "collective-mismatch 2: *launched broadcast 1, all_reduce 84 in*");
    enqueue(&queued, "0123123", 0, "all_reduce", 64);
    launch(&queued, "0", 9, "all_reduce 9");
    launch(&queued, "123", 10, "all_reduce 10");
    assert_judged(&queued, "collective-stuck -*");
}

TEST(a_collective_that_is_queued_behind_a_receive_is_no_fault_of_the_hardware)
{
    AUTO(job_clear) struct job job = job_with(1);
    enqueue(&job, "0123", 0, "all_reduce", 64);
    job.groups[2].items->transfer_age_us = 2 * job.clock;
    assert_judged(&job, "waiting-on-peers -: a rank of the job waits in a send or a receive;*");
    job.groups[2].items->transfer_age_us = 1;
    assert_judged(&job, "collective-stuck -*");
}

TEST(a_stage_that_waits_for_its_input_is_not_the_culprit)
{
    AUTO(job_clear) struct job job = job_with(1);
    job.groups[1].items->transfer_age_us = job.groups[2].items->transfer_age_us = job.clock;
    job.places[3].is_on_gpu = false;
    assert_judged(&job, "rank-absent 3: *has not come to a send or a receive, in which 2 other*");
    enqueue(&job, "0", 0, "all_reduce", 64);
    AUTO_FREE char *with_one_silent = judge_some(&job, 3);
    assert_contains(with_one_silent, "waiting-on-peers -");
}

TEST(calls_count_as_known_only_if_a_difference_would_show)
{
    AUTO(job_clear) struct job vague = job_with(1), plain = job_with(1), unlike = job_with(1);
    enqueue(&vague, "0123", 0, "coalesced collective", 64);
    assert_judged(&vague, "collective-unknown -*");
    enqueue(&plain, "012", 0, "all_reduce", 64);
    enqueue(&plain, "3", 0, "broadcast", 64);
    plain.groups[3].items->collectives.items->is_recorded = true;
    assert_judged(&plain, "collective-mismatch 3*");
    enqueue(&unlike, "012", 0, "all_reduce", 1);
    enqueue(&unlike, "3", 0, "barrier", 1);
    unlike.groups[3].items->collectives.items->is_recorded = true;
    assert_judged(&unlike, "collective-unknown -*");
}

TEST(a_node_whose_ranks_all_wait_gives_the_command_that_asks_the_others)
{
    AUTO(job_clear) struct job job = job_with(1);
    enqueue(&job, "01", 0, "all_reduce", 64);
    assert_owned_string(
        judge_some(&job, 2),
        "waiting-on-peers -: every rank seen on this node waits in all_reduce 9 of group 0; "
        "the late rank is probably on another node: run 'mlmon job 8841 --live'.");
    assert_owned_string(ranks_advise_asking_nodes(&(struct ranks){.job = "$(reboot)"}),
                        "the late rank is probably on another node: run 'mlmon job ID --live'.");
}

TEST(without_counters_the_stacks_decide)
{
    AUTO(job_clear) struct job job = job_with(0);
    char usual[] = "MPI_Allreduce";
    ARRAY_FOREACH(place, job.places)
        *place = (struct rank_place){1, usual};
    assert_judged(&job, "waiting-on-peers -: every rank of the job waits in MPI_Allreduce*");
    job.places[1].call = (char[]){"MPI_Bcast"};
    assert_judged(&job, "collective-mismatch 1*");
    job.places[3].call = NULL;
    assert_judged(&job, "rank-absent 3*");
    job.places[0] = (struct rank_place){1, (char[]){"MPI_Finalize"}, .is_leaving = true};
    assert_judged(&job, "rank-left 0*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_have_finished_all_wait_for_nothing),
        cmocka_unit_test(the_rank_that_is_behind_holds_up_the_others),
        cmocka_unit_test(the_rarer_call_is_odd_though_work_is_queued_behind_it),
        cmocka_unit_test(in_a_tie_the_barrier_is_odd_or_else_the_lower_ranks),
        cmocka_unit_test(sizes_are_compared_only_where_they_must_be_equal),
        cmocka_unit_test(the_hardware_is_suspected_only_if_every_call_is_known),
        cmocka_unit_test(groups_in_opposite_orders_are_a_mismatch_and_in_one_order_are_not),
        cmocka_unit_test(a_rank_whose_watchdog_is_stuck_is_late_though_it_seems_to_wait),
        cmocka_unit_test(nccls_own_counts_serve_where_pytorchs_are_idle),
        cmocka_unit_test(a_collective_that_is_queued_behind_a_receive_is_no_fault_of_the_hardware),
        cmocka_unit_test(a_stage_that_waits_for_its_input_is_not_the_culprit),
        cmocka_unit_test(calls_count_as_known_only_if_a_difference_would_show),
        cmocka_unit_test(a_node_whose_ranks_all_wait_gives_the_command_that_asks_the_others),
        cmocka_unit_test(without_counters_the_stacks_decide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
