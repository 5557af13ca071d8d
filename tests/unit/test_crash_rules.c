/* Verdicts on deaths that are hard to stage with a real process. */
#include <signal.h>

#include "diagnose/crash_rules.h"
#include "unit.h"

static struct process *add_victim(struct incident *incident, uint32_t signal)
{
    return VEC_PUSH(&incident->processes, (struct process){.pid = 7, .signal.number = signal});
}

static void assert_abort_says(const char *const *lines, const char *why)
{
    AUTO(incident_clear) struct incident incident = {0};
    struct process *process = add_victim(&incident, SIGABRT);
    for (; *lines; lines++)
        VEC_PUSH(&process->stderr_tail, string_copy(*lines));
    diagnose_crash(&incident);
    assert_string_equal(incident.why, why);
}

TEST(sizes_are_short)
{
    assert_string_equal(size_label(0).text, "0 bytes");
    assert_string_equal(size_label(1536 * MIB).text, "1.5 GiB");
    assert_string_equal(size_label(KIB * MIB - 1).text, "1 GiB");
    assert_string_equal(size_label(UINT64_MAX).text, "16 EiB");
}

TEST(an_error_is_quoted_and_not_the_hint_after_it)
{
    assert_abort_says((const char *[]){"OMP: Error #15: twice", "OMP: Hint link once", NULL},
                      "the program aborted itself; stderr has: \"OMP: Error #15: twice\"");
}

TEST(the_end_of_a_long_faulthandler_dump_is_no_reason)
{
    assert_abort_says(
        (const char *[]){"  File \"a.py\", line 3 in step", "Extension modules: torch._C", NULL},
        "the program aborted itself");
}

TEST(a_sender_outside_the_namespace_has_no_pid)
{
    AUTO(incident_clear) struct incident incident = {0};
    add_victim(&incident, SIGKILL)->signal.sender_comm = string_copy("runc");
    diagnose_kill(&incident);
    assert_string_equal(incident.why,
                        "SIGKILL was sent by runc (uid 0, outside mlmon's PID namespace)");
    assert_false(incident_is_alarm(&incident));
}

TEST(an_oom_kill_with_no_stack_is_still_an_alarm)
{
    AUTO(incident_clear) struct incident incident = {0};
    add_victim(&incident, SIGKILL)->oom = (struct oom_report){
        .is_victim = true, .anonymous_bytes = 30 * MIB, .shared_bytes = 2 * MIB};
    diagnose_kill(&incident);
    assert_contains(incident.why, "held 32 MiB (2 MiB of it shared memory)");
    assert_true(incident_is_alarm(&incident));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_short),
        cmocka_unit_test(an_error_is_quoted_and_not_the_hint_after_it),
        cmocka_unit_test(the_end_of_a_long_faulthandler_dump_is_no_reason),
        cmocka_unit_test(a_sender_outside_the_namespace_has_no_pid),
        cmocka_unit_test(an_oom_kill_with_no_stack_is_still_an_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
