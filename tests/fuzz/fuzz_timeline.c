/* What samplers report, one timeline a line. Two ranks take the lines in turns. */
#include "diagnose/slow/blame.h"
#include "diagnose/slow/slowness.h"
#include "fuzz.h"
#include "service/slow/history.h"

#define REPEATS 7 /* so that a short input fills enough slices for a verdict */

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_json_lines(&timeline_schema, data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *input = input_string(data, size);
    struct history ranks[2] = {0};
    size_t turn = 0;
    for (char *rest = input, *line; (line = strtok_r(NULL, "\n", &rest));) {
        AUTO(timeline_clear) struct timeline report = {0};
        if (schema_from_text(&timeline_schema, line, strlen(line), &report) < 0)
            continue;
        struct history *rank = &ranks[turn++ % ARRAY_SIZE(ranks)];
        VEC_FOREACH(slice, &report.slices)
            for (int i = 0; i < REPEATS; i++)
                history_add(rank, slice, 1);
    }
    AUTO(sampled_job_clear) struct sampled_job job = {.has_ranks = true, .has_only_python = true};
    ARRAY_FOREACH(rank, ranks) {
        AUTO(slice_clear) struct slice all = timeline_latest(&rank->timeline, SIZE_MAX);
        AUTO_FREE char *path = blame_slice_mostly(&all);
        free(path_look(path));
        history_is_idle(rank, 2);
        VEC_PUSH(&job.workers, &rank->timeline);
    }
    AUTO(slowness_clear)
    struct slowness note = slowness_of_history(&job, MIN(ranks[0].fresh, ranks[1].fresh)),
                    profile = slowness_of_profile(&job);
    REQUIRE(profile.why && (note.why || !note.cause));
    ARRAY_FOREACH(rank, ranks)
        history_clear(rank);
    return 0;
}
