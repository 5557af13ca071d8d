#include "service/recent.h"

#include "base/alloc.h"
#include "report/text.h"

#define INCIDENTS_KEPT 100
#define REPORT_BYTES_KEPT (4 * MIB)

static void remove_oldest(struct recent *recent)
{
    schema_clear(&node_incident_schema, &recent->incidents.items[0].summary);
    free(recent->incidents.items[0].report);
    VEC_REMOVE(&recent->incidents, 0);
}

static char *name_of(const struct incident *incident)
{
    if (!incident->processes.count && incident->gpu_faults.count)
        return string_copy(gpu_fault_device(incident->gpu_faults.items));
    return report_short_command(incident_subject(incident));
}

void recent_add(struct recent *recent, const struct incident *incident)
{
    const struct process *subject = incident_subject(incident);
    if (recent->incidents.count == INCIDENTS_KEPT)
        remove_oldest(recent);
    VEC_PUSH(&recent->incidents, (struct recent_incident){
                                     .summary =
                                         {
                                             .id = string_copy(incident->id),
                                             .time_us = incident->time_us,
                                             .kind = incident->kind,
                                             .confidence = incident->confidence,
                                             .priority = incident->priority,
                                             .pid = subject->pid,
                                             .uid = subject->uid,
                                             .cause = string_copy(incident->cause),
                                             .command = name_of(incident),
                                             .why = string_copy(incident->why),
                                         },
                                     .is_privileged = incident_is_privileged(incident),
                                     .count = MAX(incident->repeats, 1),
                                     .report = schema_to_text(&incident_schema, incident),
                                 });
    size_t bytes = 0;
    for (size_t i = recent->incidents.count; i-- > 0;) {
        char **report = &recent->incidents.items[i].report;
        bytes += *report ? strlen(*report) : 0;
        if (bytes > REPORT_BYTES_KEPT)
            string_replace(report, NULL);
    }
}

void recent_clear(struct recent *recent)
{
    while (recent->incidents.count)
        remove_oldest(recent);
    VEC_FREE(&recent->incidents);
}
