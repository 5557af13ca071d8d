/* Reports from the journal, one a line, as show, list and job print them. */
#include <json-c/json.h>

#include "cli/job/job_text.h"
#include "cli/list/tally.h"
#include "fuzz.h"
#include "journal/stored.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_json_lines(&incident_schema, data, size, max_size, seed);
}

/* An entry whose other fields agree with its report, as far as that can be read. */
static struct stored_incident entry_of(const char *report)
{
    AUTO(incident_clear) struct incident incident = {0};
    schema_from_text(&incident_schema, report, strlen(report), &incident);
    return (struct stored_incident){
        .row = {.time_us = incident.time_us,
                .id = string_copy(string_or(incident.id, "0")),
                .kind = string_copy(incident_kind_names[incident.kind]),
                .cause = TAKE(incident.cause),
                .host = TAKE(incident.host),
                .fingerprint = TAKE(incident.fingerprint)},
        .message = string_copy(report),
        .report = string_copy(report),
    };
}

static void check_show(const struct stored_incident *stored, struct text_style style)
{
    AUTO_TEXT struct text text = {0}, json = {0};
    stored_add_text(&text, stored, style);
    REQUIRE(is_plain_text(text.data));

    stored_add_json(&json, stored, style.full);
    REQUIRE(style.full ? is_plain_text(json.data) : is_plain_line(json.data));
    struct json_object *parsed = json_tokener_parse(json.data);
    REQUIRE(json_object_is_type(parsed, json_type_object));
    json_object_put(parsed);
}

static void check_job(struct sightings *sightings, event_list story, struct text_style style)
{
    AUTO(job_overview_clear) struct job_overview job = {.id = string_copy("8841"), .story = story};
    AUTO_TEXT struct text text = {0};
    story_condense(&job.story);
    job_overview_merge(&job, sightings);
    report_job(&text, &job, style);
    REQUIRE(is_plain_text(text.data));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text_style style = {.full = size % 2};
    AUTO_FREE char *lines = input_string(data, size);
    AUTO(sightings_clear) struct sightings sightings = {0};
    AUTO(tally_clear) struct tally tally = {0};
    event_list story = {0};
    uint64_t count = 0;
    for (char *rest = lines, *line; (line = strtok_r(NULL, "\n", &rest)); count++) {
        AUTO(stored_clear) struct stored_incident stored = entry_of(line);
        AUTO(incident_clear) struct incident incident = {0};
        check_show(&stored, style);
        tally_add(&tally, &stored.row);
        if (!stored_parse(&stored, &incident))
            continue;
        sightings_add(&sightings, &incident, style.full);
        story_add(&story, &incident);
    }
    check_job(&sightings, story, style);

    tally_sort(&tally);
    VEC_FOREACH(bug, &tally.bugs)
        count -= bug->incidents;
    REQUIRE(count == 0);
    return 0;
}
