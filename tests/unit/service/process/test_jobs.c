#include "service/process/jobs.h"
#include "unit.h"

#define DAEMON 3
#define USER 1000

static struct watched_process *add(struct table *table, uint32_t pid, uint32_t parent_pid,
                                   uint32_t uid, bool is_job)
{
    const struct process_sample sample = {
        .header.pid = pid, .parent_pid = parent_pid, .uid = uid, .code_pages = 1, .start_ns = pid};
    struct watched_process *process = table_add(table, &sample, 1);
    process->is_job = is_job;
    return process;
}

/* Init, and under it a shell that started the daemon. */
static struct table new_table(void)
{
    struct table table = {0};
    add(&table, 1, 0, 0, false);
    add(&table, 2, 1, USER, false);
    add(&table, DAEMON, 2, 0, false);
    return table;
}

static struct watched_process *add_rank(struct table *table, uint32_t pid, uint32_t parent_pid,
                                        const char *variable, const char *rank)
{
    struct watched_process *process = add(table, pid, parent_pid, USER, true);
    process->environment = (struct identity){
        .rank = string_copy(rank), .rank_variable = string_copy(variable), .world_size = 2};
    return process;
}

/* The members of the process's job, or NULL. */
static char *job_of(struct table *table, uint32_t pid)
{
    AUTO(jobs_clear) struct jobs jobs = {0};
    struct text pids = {0};
    table->scan++;
    jobs_update(&jobs, table, DAEMON);
    const struct job *job = jobs_find(&jobs, table_find(table, pid)->job_key);
    for (size_t i = 0; job && i < job->members.count; i++) {
        text_separate(&pids, " ");
        text_format(&pids, "%u", job->members.items[i]->pid);
    }
    return text_take(&pids);
}

TEST(two_launchers_from_one_shell_are_two_jobs)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 1, USER, false);
    add(&table, 11, 10, USER, false);
    for (uint32_t launcher = 20; launcher <= 30; launcher += 10) {
        add(&table, launcher, 10, USER, true);
        add_rank(&table, launcher + 1, launcher, "RANK", "0")->sample.leads_session = true;
        add_rank(&table, launcher + 2, launcher + 1, "RANK", "0");
    }
    assert_owned_string(job_of(&table, 22), "20 21 22");
    assert_owned_string(job_of(&table, 30), "30 31 32");
    assert_null(job_of(&table, 10));
    assert_null(job_of(&table, 11));
    assert_true(process_is_rank(&table, table_find(&table, 21)));
    assert_false(process_is_rank(&table, table_find(&table, 22)));
}

TEST(ranks_join_through_a_launcher_that_is_no_job_and_through_scripts)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 1, USER, false);
    add(&table, 11, 10, USER, false)->exe = string_copy("/usr/bin/bash");
    add_rank(&table, 12, 11, "PMI_RANK", "0");
    add_rank(&table, 13, 10, "PMI_RANK", "1");
    assert_owned_string(job_of(&table, 13), "12 13");
}

TEST(a_batch_script_hands_out_no_rank)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 1, USER, false);
    add_rank(&table, 11, 10, "SLURM_PROCID", "0");
    add_rank(&table, 12, 10, "SLURM_PROCID", "0");
    assert_owned_string(job_of(&table, 12), "12");
}

TEST(a_pod_or_a_task_that_launches_ranks_is_none_itself)
{
    AUTO(table_clear) struct table table = new_table();
    add_rank(&table, 10, 1, "RANK", "0");
    add_rank(&table, 11, 10, "RANK", "0")->environment.local_rank = string_copy("0");
    add_rank(&table, 12, 10, "RANK", "1")->environment.local_rank = string_copy("1");
    assert_owned_string(job_of(&table, 12), "10 11 12");
    assert_false(process_is_rank(&table, table_find(&table, 10)));
    assert_true(process_is_rank(&table, table_find(&table, 11)));
}

TEST(torchrun_under_pyxis_is_no_rank_and_its_rank_0_is_one)
{
    AUTO(table_clear) struct table table = new_table();
    add_rank(&table, 10, 1, "RANK", "0")->environment.local_rank = string_copy("0");
    for (uint32_t i = 0; i < 2; i++) {
        struct watched_process *rank = add_rank(&table, 11 + i, 10, "RANK", i ? "1" : "0");
        rank->environment.local_rank = string_copy(rank->environment.rank);
        rank->environment.local_size = 2;
        rank->sample.leads_session = true;
    }
    assert_owned_string(job_of(&table, 11), "10 11 12");
    assert_false(process_is_rank(&table, table_find(&table, 10)));
    assert_true(process_is_rank(&table, table_find(&table, 11)));
}

/* Ranks 21 and 31, each under a wrapper of its own, and those under 10. */
static struct table ranks_under_wrappers(const char *starter)
{
    struct table table = new_table();
    add(&table, 10, 1, 0, false)->exe = string_copy(starter);
    for (uint32_t wrapper = 20; wrapper <= 30; wrapper += 10) {
        add(&table, wrapper, 10, USER, false)->exe = string_copy("/usr/bin/uv");
        add_rank(&table, wrapper + 1, wrapper, "RANK", wrapper == 20 ? "0" : "1");
    }
    return table;
}

TEST(ranks_under_wrappers_are_bound_by_their_launcher_their_step_or_their_master)
{
    AUTO(table_clear)
    struct table launched = ranks_under_wrappers("/usr/bin/hydra_pmi_proxy"),
                 stepped = ranks_under_wrappers("/usr/bin/other"),
                 met = ranks_under_wrappers("/usr/bin/other");
    assert_owned_string(job_of(&launched, 21), "21 31");
    assert_owned_string(job_of(&met, 21), "21");
    for (uint32_t pid = 21; pid <= 31; pid += 10) {
        table_find(&stepped, pid)->environment.job = string_copy("7");
        table_find(&stepped, pid)->environment.step = string_copy("0");
        table_find(&met, pid)->environment.rendezvous = string_copy("localhost:29500");
    }
    assert_owned_string(job_of(&stepped, 21), "21 31");
    assert_owned_string(job_of(&met, 21), "21 31");

    string_replace(&table_find(&stepped, 31)->environment.step, string_copy("1"));
    assert_owned_string(job_of(&stepped, 21), "21");
    table_find(&met, 31)->placement.container = string_copy("another");
    assert_owned_string(job_of(&met, 21), "21");
}

TEST(each_kernel_of_a_notebook_server_is_a_job)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 1, USER, true);
    add(&table, 11, 10, USER, true)->sample.leads_session = true;
    add(&table, 12, 10, USER, true)->sample.leads_session = true;
    add(&table, 5, 12, USER, false);
    assert_owned_string(job_of(&table, 11), "11");
    assert_owned_string(job_of(&table, 5), "12 5");
}

TEST(another_user_a_setuid_program_and_an_ignored_one_are_left_out)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 1, USER, true);
    add(&table, 11, 10, USER + 1, false);
    add(&table, 12, 10, USER, false)->sample.is_privileged = true;
    add(&table, 13, 10, USER, true)->is_ignored = true;
    assert_owned_string(job_of(&table, 10), "10");
}

TEST(the_ancestors_of_the_daemon_join_nothing)
{
    AUTO(table_clear) struct table table = new_table();
    table_find(&table, 2)->is_job = true;
    add(&table, 10, 2, USER, true);
    add(&table, 11, 2, USER, true);
    assert_owned_string(job_of(&table, 10), "10");
}

TEST(reused_pids_that_form_a_loop_end_the_search)
{
    AUTO(table_clear) struct table table = new_table();
    add(&table, 10, 11, USER, true);
    add(&table, 11, 10, USER, true);
    assert_owned_string(job_of(&table, 10), "11 10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_launchers_from_one_shell_are_two_jobs),
        cmocka_unit_test(ranks_join_through_a_launcher_that_is_no_job_and_through_scripts),
        cmocka_unit_test(a_batch_script_hands_out_no_rank),
        cmocka_unit_test(a_pod_or_a_task_that_launches_ranks_is_none_itself),
        cmocka_unit_test(torchrun_under_pyxis_is_no_rank_and_its_rank_0_is_one),
        cmocka_unit_test(
            ranks_under_wrappers_are_bound_by_their_launcher_their_step_or_their_master),
        cmocka_unit_test(each_kernel_of_a_notebook_server_is_a_job),
        cmocka_unit_test(another_user_a_setuid_program_and_an_ignored_one_are_left_out),
        cmocka_unit_test(the_ancestors_of_the_daemon_join_nothing),
        cmocka_unit_test(reused_pids_that_form_a_loop_end_the_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
