/* The lists of hosts that `mlmon job --live` takes, and the lines in which nodes answer. */
#include "cli/job/host_list.h"
#include "cli/job/node_answer.h"
#include "unit.h"

static char *expanded(const char *list)
{
    AUTO(string_list_clear) string_list hosts = {0};
    const char *error = host_list_expand(list, &hosts);
    struct text text = {0};
    VEC_FOREACH(host, &hosts) {
        text_separate(&text, " ");
        text_add(&text, *host);
    }
    AUTO_FREE char *names = text_take(&text);
    return string_copy(error ?: names);
}

TEST(hosts_are_expanded_as_slurm_does)
{
    assert_owned_string(expanded(" gpu[08-10,7], login.lan\r\n"),
                        "gpu08 gpu09 gpu10 gpu7 login.lan");
    assert_owned_string(expanded("r[1-2]n[0,3]x"), "r1n0x r1n3x r2n0x r2n3x");
}

TEST(a_bad_list_is_refused)
{
    static const char *const refusals[][2] = {
        {",", "no host"},           {"a[1-2", "no ]"},
        {"a[]", "numbers"},         {"a[2-1]", "numbers"},
        {"a[1-]", "numbers"},       {"a[1,,2]", "numbers"},
        {"a;id", "character"},      {"-oProxy", "character"},
        {"a[1]$(id)", "character"}, {"a[0-999999999]", "65,536"}};
    ARRAY_FOREACH(refusal, refusals) {
        AUTO_FREE char *error = expanded((*refusal)[0]);
        assert_contains(error, (*refusal)[1]);
    }
}

/* The remark makes it several lines long. */
static char *lines_of(const char *host, uint64_t sender)
{
    struct node_answer answer = {string_copy(host)};
    struct text remark = {0}, lines = {0};
    for (int i = 0; i < 700; i++)
        text_add(&remark, "é|");
    VEC_PUSH(&answer.remarks, text_take(&remark));
    node_answer_encode(&answer, sender, &lines);
    schema_clear(&node_answer_schema, &answer);
    return text_take(&lines);
}

TEST(answers_survive_prefixes_and_mixing_and_a_cut_one_is_dropped)
{
    AUTO_FREE char *a = lines_of("a", 1), *b = lines_of("b", 2), *c = lines_of("c", 3);
    char *rests[] = {a, b, strchr(c, '\n') + 1};
    AUTO_TEXT struct text output = {0};
    text_add(&output, "srun: warning\x1b[2J\n");
    while (rests[0])
        ARRAY_FOREACH(rest, rests) {
            const char *line = strsep(rest, "\n");
            assert_true(!line || strlen(line) < 1000);
            if (line && *line)
                text_format(&output, "host: %s\r\n", line);
        }

    answer_list answers = {0};
    AUTO(string_list_clear) string_list chatter = {0};
    node_answers_decode(output.data, &answers, &chatter);
    assert_int_equal(answers.count, 2);
    assert_int_equal(chatter.count, 1);
    assert_string_equal(chatter.items[0], "srun: warning\\x1b[2J");
    VEC_FOREACH(answer, &answers) {
        assert_int_equal(strlen(answer->remarks.items[0]), 2100);
        schema_clear(&node_answer_schema, answer);
    }
    VEC_FREE(&answers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_are_expanded_as_slurm_does),
        cmocka_unit_test(a_bad_list_is_refused),
        cmocka_unit_test(answers_survive_prefixes_and_mixing_and_a_cut_one_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
