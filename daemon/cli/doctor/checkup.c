#include "cli/doctor/checkup.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "cli/doctor/checks.h"
#include "sys/forked.h"

#define MAX_CHECK_OUTPUT (64 * KIB)

static const struct check {
    const char *section;
    const char *name; /* of its first check */
    void (*run)(void);
} checks[] = {
    {"Kernel", "BTF", check_kernel},
    {"Kernel", "NUMA balancing", check_numa},
    {"This command", "privileges", check_privileges},
    {"This command", "PID namespace", check_pid_namespace},
    {"Journal", "journald", check_journal},
    {"Service", "configuration", check_configuration},
    {"Service", "unit", check_unit},
    {"Service", "daemon", check_service},
    {"GPUs", "driver", check_gpus},
    {"Proof", "test crash", check_crash},
};

static void run_check(const void *context)
{
    const struct check *check = context;
    checks_capture_log();
    found_unless_replaced(check->name, "look for processes in state D, and at 'dmesg'",
                          "the check did not finish");
    check->run();
}

static void add_unstarted(struct checkup *checkup, const struct check *check, int error)
{
    VEC_PUSH(&checkup->checks,
             (struct check_result){
                 .section = string_copy(check->section),
                 .name = string_copy(check->name),
                 .status = STATUS_FAIL,
                 .detail = string_format("cannot start the check: %s", strerror(-error)),
                 .remedy = string_copy("free some memory, or raise 'ulimit -u' and 'ulimit -n'"),
             });
}

void checkup_run(struct checkup *checkup, uint64_t timeout)
{
    const uint64_t deadline = clock_monotonic() + timeout;
    AUTO_FREE char *too_late = string_format("within %s", duration_format(timeout).text);
    struct forked processes[ARRAY_SIZE(checks)];
    int results[ARRAY_SIZE(checks)];
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        results[i] = forked_start(&processes[i], run_check, &checks[i]);
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
        if (results[i] < 0) {
            add_unstarted(checkup, &checks[i], results[i]);
            continue;
        }
        AUTO_TEXT struct text lines = {0};
        const int result = forked_finish(&processes[i], deadline, MAX_CHECK_OUTPUT, &lines);
        if (!lines.length)
            add_unstarted(checkup, &checks[i], result ?: -ESRCH);
        checkup_add(checkup, checks[i].section, string_or(lines.data, ""),
                    result < 0 ? too_late : "before its process died");
    }
    checkup->version = string_copy(MLMON_VERSION);
    checkup->ok = true;
    VEC_FOREACH(check, &checkup->checks)
        checkup->ok &= check->status != STATUS_FAIL;
}
