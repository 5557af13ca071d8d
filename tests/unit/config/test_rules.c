#include "config/rules_file.h"
#include "unit.h"

static struct frame native(const char *function, const char *module)
{
    return (struct frame){
        .language = LANGUAGE_NATIVE, .function = (char *)function, .module = (char *)module};
}

static struct frame python(const char *function, const char *file)
{
    return (struct frame){
        .language = LANGUAGE_PYTHON, .function = (char *)function, .file = (char *)file};
}

/* The name of the rule that gives the role, with `text` added to the built-in table. */
static char *match(const char *text, struct frame inner, struct frame outer, enum stack_role role)
{
    AUTO(rules_clear) struct stack_patterns rules = {0};
    struct frame frames[] = {inner, outer};
    struct pattern_match matches[ROLE_COUNT];
    rules_add_builtin(&rules);
    assert_null(rules_parse(&rules, text));
    stack_patterns_match(&rules, &(struct stack){.frames = {frames, ARRAY_SIZE(frames)}}, matches);
    return matches[role].pattern ? string_copy(matches[role].pattern->name) : NULL;
}

TEST(the_built_in_table_has_no_error)
{
    AUTO(rules_clear) struct stack_patterns rules = {0};
    assert_null(rules_parse(&rules, builtin_rules_text));
    assert_true(rules.list.count > 0);
}

TEST(a_rule_can_be_typed_in_many_ways)
{
    static const char *const texts[] = {
        "[my-rule]\nverdict = never-idle\nin = f, g\nwhy = it, too\n",
        "[my-rule]\r\nverdict = never-idle\r\n\r\nin = f, g\r\nwhy = it, too\r\n",
        "[my-rule]\rverdict = never-idle\rin = f, g\rwhy = it, too\r",
        "\xef\xbb\xbf[my-rule]\nverdict=never-idle\nin=f,g\nwhy=it, too",
        "[My Rule]\nVERDICT = Never_Idle\nIn = f, g\nWhy = it, too\n",
        "[my-rule]\nverdict = \"never-idle\"\nin = \"f\", 'g'\nwhy = 'it, too'\n",
        "[my-rule]\nverdict = never-idle\nin = \"f, g\"\nwhy = \"it, too\"\n",
        "[my-rule]\nverdict =\u00a0never-idle\nin = f,\u00a0g\nwhy = it, too\n",
        "[ my-rule ] \nverdict  =  never-idle \nin =  f ,, g , \nwhy = it, too\t\n",
        "  [my-rule]\n    verdict = never-idle\n\tin = f\n\t# more\n\tin = g\n  why = it, too\n",
        "[my-rule] # ours\nverdict = never-idle # sure\nin = f, g  # both\nwhy = it, too\n",
    };
    ARRAY_FOREACH(text, texts) {
        AUTO(rules_clear) struct stack_patterns rules = {0};
        assert_null(rules_parse(&rules, *text));
        assert_int_equal(rules.list.count, 1);
        const struct stack_pattern *rule = rules.list.items;
        assert_string_equal(rule->name, "my-rule");
        assert_int_equal(rule->role, ROLE_NEVER_IDLE);
        assert_int_equal(rule->in.count, 2);
        assert_string_equal(rule->in.items[0], "f");
        assert_string_equal(rule->in.items[1], "g");
        assert_string_equal(rule->why, "it, too");
    }
}

static void assert_refused(const char *text, const char *start)
{
    AUTO(rules_clear) struct stack_patterns rules = {0};
    AUTO_FREE char *error = rules_parse(&rules, text);
    if (!string_starts_with(error, start))
        fail_msg("\"%s\" gave: %s", text, string_or(error, "no error"));
    assert_int_equal(rules.list.count, 0);
}

TEST(an_error_names_its_line_and_adds_nothing)
{
    assert_refused("\nverdict = idle\n", "2: 'verdict' comes before");
    assert_refused("[a]\r\n\r\n# x\r\nverdict = busy\r\n", "4: unknown verdict 'busy'");
    assert_refused("[a]\nverdict = idle\nin = f\nover = g\n", "4: unknown key 'over'");
    assert_refused("[a]\nnonsense\nverdict = busy\n", "2: expected");
    assert_refused("[a\nverdict = idle\n", "1: expected");
    assert_refused("[a]\nverdict = idle\nin = f\n[b]\nin = g\n", "5: [b] needs a verdict");
    AUTO_FREE char *long_line = string_format("[a]\nverdict = idle\nin = %0*d\n", 100000, 0);
    assert_refused(long_line, "3: the line is longer");
}

TEST(in_is_the_innermost_frame_and_under_is_any)
{
    const struct frame inner = native("poll_queue", "/lib/libq.so"), outer = native("serve", "/a");
    assert_owned_string(match("[a]\nverdict=idle\nin=poll_*", inner, outer, ROLE_IDLE), "a");
    assert_null(match("[a]\nverdict=idle\nin=serve", inner, outer, ROLE_IDLE));
    assert_owned_string(match("[a]\nverdict=idle\nunder=serve", inner, outer, ROLE_IDLE), "a");
    assert_owned_string(match("[a]\nverdict=idle\nin=module:libq*", inner, outer, ROLE_IDLE), "a");
}

TEST(a_python_frame_is_matched_with_its_file_and_without_its_class)
{
    const struct frame inner = python("Feed.take", "/src/feed.py"), outer = python("exit", "a.py");
    assert_owned_string(match("[a]\nverdict=idle\nin=feed.py:take", inner, outer, ROLE_IDLE), "a");
    assert_null(match("[a]\nverdict=idle\nin=take", inner, outer, ROLE_IDLE));
    assert_null(match("", inner, outer, ROLE_NEVER_IDLE));
}

TEST(an_added_idle_rule_overrules_a_built_in_alarm)
{
    const struct frame inner = native("flush", "/a"), outer = native("exit", "/lib/libc.so.6");
    assert_owned_string(match("", inner, outer, ROLE_NEVER_IDLE), "exit-stuck");
    assert_null(match("[a]\nverdict=idle\nin=flush", inner, outer, ROLE_NEVER_IDLE));
}

TEST(a_match_that_is_remembered_points_into_the_stack_at_hand)
{
    AUTO(rules_clear) struct stack_patterns rules = {0};
    assert_null(rules_parse(&rules, "[standby]\nverdict=idle\nunder=serve"));
    struct stack_matcher matcher = {&rules};
    struct frame frames[6 * MATCHES_REMEMBERED][2];
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
        const bool serves = i % 3;
        frames[i][0] = native("read", "libc.so.6");
        frames[i][0].offset = i / 3;
        frames[i][1] = native(serves ? "serve" : "work", "job");
        struct pattern_match matches[ROLE_COUNT];
        stack_matcher_match(&matcher, &(struct process){0},
                            &(struct stack){.frames = {frames[i], 2}}, matches);
        assert_ptr_equal(matches[ROLE_IDLE].frame, serves ? &frames[i][1] : NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_table_has_no_error),
        cmocka_unit_test(a_rule_can_be_typed_in_many_ways),
        cmocka_unit_test(an_error_names_its_line_and_adds_nothing),
        cmocka_unit_test(in_is_the_innermost_frame_and_under_is_any),
        cmocka_unit_test(a_python_frame_is_matched_with_its_file_and_without_its_class),
        cmocka_unit_test(an_added_idle_rule_overrules_a_built_in_alarm),
        cmocka_unit_test(a_match_that_is_remembered_points_into_the_stack_at_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
