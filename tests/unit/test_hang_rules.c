/* Waits that must give no verdict, each beside its twin that must. */
#include <sched.h>
#include <sys/syscall.h>

#include "diagnose/diagnose.h"
#include "inspect/waits.h"
#include "unit.h"

#define HANG_AFTER_MS 1000

/* The cause, or NULL, for a main thread that has stalled in stand_by(). Takes `wait`. */
static char *judge(enum thread_state thread_state, struct wait wait, const char *added_rules)
{
    AUTO(rules_clear) struct rules rules = {0};
    rules_add_builtin(&rules);
    assert_null(rules_parse(&rules, added_rules));

    AUTO(incident_clear) struct incident incident = {0};
    struct process *process = VEC_PUSH(&incident.processes, (struct process){.pid = 7});
    struct stack *stack = VEC_PUSH(&process->stacks, (struct stack){0});
    VEC_PUSH(&stack->frames, (struct frame){.function = string_copy("stand_by")});
    const struct thread sleeper = {.tid = 8,
                                   .state = THREAD_SLEEPING,
                                   .motion = MOTION_BLOCKED,
                                   .motion_ms = HANG_AFTER_MS,
                                   .wait.kind = WAIT_SYSCALL,
                                   .stack = 1};
    VEC_PUSH(&process->threads, (struct thread){.tid = 7,
                                                .state = thread_state,
                                                .motion = MOTION_BLOCKED,
                                                .motion_ms = HANG_AFTER_MS,
                                                .wait = wait});
    VEC_PUSH(&process->threads, sleeper);
    diagnose_hang(&incident, &(struct hang_criteria){&rules, HANG_AFTER_MS});
    return TAKE(incident.cause);
}

static struct wait wait_in_clone3(uint64_t flags)
{
    const uint64_t address = 0x10000;
    AUTO(snapshot_clear) struct snapshot snapshot = {0};
    memory_add(&snapshot.memory, address, &flags, sizeof(flags));
    const struct thread_snapshot thread = {
        .detail.sample = {.state = THREAD_DISK, .syscall = SYS_clone3, .arguments = {address}}};
    struct wait wait = {0};
    inspect_wait(&snapshot, &thread, &(struct stack){0}, &wait);
    return wait;
}

TEST(the_parent_in_posix_spawn_does_not_wait_for_a_disk)
{
    assert_owned_string(judge(THREAD_DISK, wait_in_clone3(CLONE_VM), ""), "disk-wait");
    assert_null(judge(THREAD_DISK, wait_in_clone3(CLONE_VM | CLONE_VFORK), ""));
}

TEST(an_idle_rule_silences_the_notes_on_locks)
{
    static const struct {
        struct wait wait;
        const char *cause;
    } cases[] = {
        {{.kind = WAIT_FILE_LOCK}, "file-lock"},
        {{.kind = WAIT_RWLOCK}, "lock-wait"},
        {{.kind = WAIT_MUTEX, .holder_tid = 8}, "lock-held"},
    };
    ARRAY_FOREACH(each, cases) {
        assert_owned_string(judge(THREAD_SLEEPING, each->wait, ""), each->cause);
        assert_null(judge(THREAD_SLEEPING, each->wait, "[standby]\nverdict=idle\nin=stand_by"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parent_in_posix_spawn_does_not_wait_for_a_disk),
        cmocka_unit_test(an_idle_rule_silences_the_notes_on_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
