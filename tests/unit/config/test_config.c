#include <pthread.h>

#include "base/clock.h"
#include "config/config_files.h"
#include "unit.h"

static char *parse(struct config *config, const char *text)
{
    config_set_defaults(config);
    return config_parse(config, "/etc/x/a.conf", text, true);
}

TEST(a_file_can_be_typed_in_many_ways)
{
    static const char *const texts[] = {
        "hang-after = 2m\ndlopen = no\n",
        "hang-after=120\r\ndlopen=0\r\n",
        "hang-after = 2m\rdlopen = no",
        "\xef\xbb\xbfHang_After = 2 Min\nDLOPEN = False\n",
        "\xef\xbb\xbf  # note\n[MLmon]\n\tHangAfter\t=\t\"2m\" # why\n  dlopen: 'off' ; why\n",
        "--hang-after = 120s\n\"dlopen\" = \u201cno\u201d\n",
        "hang after\u00a0=\u00a02m\u00a0\ndlopen = yes\ndlopen = no\n",
    };
    ARRAY_FOREACH(text, texts) {
        AUTO(config_clear) struct config config;
        assert_null(parse(&config, *text));
        assert_int_equal(config.hang_after, 2 * MINUTE);
        assert_false(config.watch_loads);
        assert_true(config.quote_stderr);
    }
}

TEST(an_error_names_the_file_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"\nhang-afer = 1m", "2: unknown key 'hang-afer'; the nearest is 'hang-after'"},
        {"ignore-users = 0", "1: unknown key 'ignore-users'; the nearest is 'ignore-user'"},
        {"hang-after = soon", "1: hang-after: 'soon' is not a duration such as 90s, 5m or 1h30m"},
        {"hang-after = 10ms", "1: hang-after: '10ms' is less than 1s"},
        {"\r\n\r\nDlopen = maybe", "3: dlopen: 'maybe' is neither yes nor no"},
        {"ignore-user = 0, no-such-1", "1: ignore-user: there is no user 'no-such-1'"},
        {"ignore-user = 9-1", "1: ignore-user: there is no user '9-1'"},
        {"watch-command = python a.py", "1: watch-command: 'python a.py' is not one name: use "
                                        "commas for a list, and ? for a space"},
        {"ignore-cgroup = a.slice b.slice", "1: ignore-cgroup: 'a.slice b.slice' is not one name: "
                                            "use commas for a list, and ? for a space"},
        {"admin-group = no-such-1", "1: admin-group: there is no group 'no-such-1'"},
        {"on-incident = say 'a", "1: on-incident: a quote is not closed"},
        {"rules = r", "1: rules: cannot read /etc/x/r: No such file or directory"},
        {"hang-after 1m\nbad = 1", "1: expected key = value, or [name]"},
        {"hang-after 1m\ndlopen = maybe", "1: expected key = value, or [name]"},
        {"[node1]\nhangs = no", "2: 'hangs' is under [node1], but this file has no sections"},
    };
    ARRAY_FOREACH(each, cases) {
        AUTO(config_clear) struct config config;
        AUTO_FREE char *expected = string_format("/etc/x/a.conf:%s", (*each)[1]);
        assert_owned_string(parse(&config, (*each)[0]), expected);
    }
}

TEST(a_long_line_is_read_whole_or_refused)
{
    AUTO(config_clear) struct config config, refused;
    AUTO_FREE char *line = string_format("on-incident = page 'a ; #b' %01000d # why", 7);
    assert_null(parse(&config, line));
    assert_int_equal(config.hooks[HOOK_ON_INCIDENT].command.count, 3);
    assert_string_equal(config.hooks[HOOK_ON_INCIDENT].command.items[1], "a ; #b");
    assert_int_equal(strlen(config.hooks[HOOK_ON_INCIDENT].command.items[2]), 1000);

    AUTO_FREE char *longer = string_format("on-incident = page %05000d", 7);
    assert_owned_string(parse(&refused, longer),
                        "/etc/x/a.conf:1: the line is longer than 4096 bytes");
}

TEST(paths_start_at_the_file_and_empty_values_clear)
{
    AUTO(config_clear) struct config config;
    assert_null(parse(&config, "metrics-file = m.prom\non-incident = hooks/page now\n"));
    assert_string_equal(config.metrics_path, "/etc/x/m.prom");
    assert_string_equal(config.hooks[HOOK_ON_INCIDENT].command.items[0], "/etc/x/hooks/page");

    assert_null(config_parse(&config, "b.conf", "metrics-file =\non-incident = \"\"\n", true));
    assert_null(config.metrics_path);
    assert_int_equal(config.hooks[HOOK_ON_INCIDENT].command.count, 0);
}

TEST(run_passes_over_the_keys_of_the_daemon)
{
    AUTO(config_clear) struct config config;
    config_set_defaults(&config);
    assert_null(config_parse(&config, "a", "ignore-user = 0\non-incident = a\nstderr = no", false));
    assert_int_equal(config.selectors.count + config.hooks[HOOK_ON_INCIDENT].command.count, 0);
    assert_false(config.quote_stderr);
}

TEST(the_last_line_that_matches_selects)
{
    static const struct {
        const char *text;
        enum selection selection;
    } cases[] = {
        {"", SELECTION_NONE},
        {"ignore-command = other, Train_*", SELECTION_IGNORE},
        {"ignore-command = train_the_large_model", SELECTION_IGNORE},
        {"ignore-command = train", SELECTION_NONE},
        {"watch-command = python3", SELECTION_WATCH},
        {"watch-command = /opt/*", SELECTION_WATCH},
        {"watch-command = *opt*", SELECTION_NONE},
        {"ignore-user = Root 1000", SELECTION_IGNORE},
        {"ignore-user = 0 - 999", SELECTION_NONE},
        {"ignore-user = 1000-1999", SELECTION_IGNORE},
        {"watch-cgroup = /system.slice", SELECTION_WATCH},
        {"watch-cgroup = /sys/fs/cgroup/system.slice/", SELECTION_WATCH},
        {"watch-cgroup = slurm*/job_7", SELECTION_WATCH},
        {"watch-cgroup = /sys/fs/cgroup", SELECTION_WATCH},
        {"watch-cgroup = /", SELECTION_WATCH},
        {"watch-cgroup = /job_7, system, job_", SELECTION_NONE},
        {"ignore-command = *\nwatch-cgroup = job_*", SELECTION_WATCH},
        {"watch-cgroup = job_*\nignore-command = *", SELECTION_IGNORE},
        {"watch-user = 1000\nignore-command = *\nignore-command =", SELECTION_WATCH},
    };
    const struct process_sample sample = {.uid = 1000, .comm = "train_the_large"};
    char path[] = "/system.slice/slurmstepd.scope/job_7/step_0", *paths[] = {path};
    const struct candidate candidate = {&sample, "/opt/env/bin/python3", &(string_list){paths, 1}};
    ARRAY_FOREACH(each, cases) {
        AUTO(config_clear) struct config config;
        assert_null(parse(&config, each->text));
        if (selection_of(&config.selectors, &candidate) != each->selection)
            fail_msg("wrong selection by: %s", each->text);
    }
}

static void *check_often(void *path)
{
    for (int i = 0; i < 500; i++)
        if (config_check_metrics_path(path) < 0)
            return path;
    return NULL;
}

TEST(checks_of_one_metrics_file_do_not_disturb_each_other)
{
    AUTO_FREE char *path = string_format("/tmp/mlmon-test-%d.prom", getpid());
    pthread_t other;
    void *theirs;
    assert_int_equal(pthread_create(&other, NULL, check_often, path), 0);
    const void *ours = check_often(path);
    pthread_join(other, &theirs);
    assert_null(ours);
    assert_null(theirs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_can_be_typed_in_many_ways),
        cmocka_unit_test(an_error_names_the_file_the_line_and_the_cause),
        cmocka_unit_test(a_long_line_is_read_whole_or_refused),
        cmocka_unit_test(paths_start_at_the_file_and_empty_values_clear),
        cmocka_unit_test(run_passes_over_the_keys_of_the_daemon),
        cmocka_unit_test(the_last_line_that_matches_selects),
        cmocka_unit_test(checks_of_one_metrics_file_do_not_disturb_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
