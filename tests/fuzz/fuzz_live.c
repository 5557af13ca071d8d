/* Nodes' answers to `mlmon job --live`, one a line, and the same bytes as what a command printed
 * and as a list of hosts. */
#include "cli/job/host_list.h"
#include "cli/job/job_text.h"
#include "cli/job/live_ranks.h"
#include "cli/job/node_answer.h"
#include "fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return seed % 4 ? mutate_json_lines(&node_answer_schema, data, size, max_size, seed)
                    : LLVMFuzzerMutate(data, size, max_size);
}

static void check_hosts(const char *list)
{
    AUTO(string_list_clear) string_list hosts = {0};
    host_list_expand(list, &hosts);
    VEC_FOREACH(host, &hosts)
        REQUIRE(string_is_plain_word(*host));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *input = input_string(data, size);
    AUTO_TEXT struct text output = {0}, text = {0};
    size_t sent = 0;
    check_hosts(input);
    for (char *rest = input, *line; (line = strtok_r(NULL, "\n", &rest));) {
        struct node_answer answer = {0};
        if (schema_from_text(&node_answer_schema, line, strlen(line), &answer) == 0 && answer.host)
            node_answer_encode(&answer, UINT64_MAX - sent++, &output);
        else
            text_format(&output, "%s\n", line);
        schema_clear(&node_answer_schema, &answer);
    }

    answer_list answers = {0};
    AUTO(sightings_clear) struct sightings sightings = {0};
    AUTO(job_overview_clear) struct job_overview job = {.id = string_copy("8841"), .is_live = true};
    node_answers_decode(output.data, &answers, &job.remarks);
    REQUIRE(answers.count >= sent);
    VEC_FOREACH(answer, &answers) {
        node_answer_give_ranks(answer, 1, &sightings);
        schema_clear(&node_answer_schema, answer);
    }
    VEC_FREE(&answers);
    live_ranks_prepare(&sightings, &job);
    job_overview_merge(&job, &sightings);
    report_job(&text, &job, (struct text_style){0});
    REQUIRE(is_plain_text(text.data));
    return 0;
}
