#include "model/incident.h"

#include <syslog.h>

#include "base/alloc.h"
#include "base/text.h"

#define MERGED_NAMED 64

const char *const incident_kind_names[] = {"hang",      "crash",     "kill",  "load-failure",
                                           "gpu-error", "recovered", "ended", "node-error",
                                           "exception", "exit",      "slow",  NULL};
const char *const confidence_names[] = {"unproved", "likely", "certain", NULL};

static const struct field thread_id_fields[] = {
    FIELD(thread_id, pid, U32),
    FIELD(thread_id, tid, U32),
};
DEFINE_SCHEMA(thread_id);

static const struct field incident_fields[] = {
    FIELD(incident, format, U32),
    FIELD(incident, id, STRING),
    FIELD(incident, fingerprint, STRING),
    FIELD(incident, time_us, U64),
    FIELD(incident, host, STRING),
    FIELD(incident, kind, ENUM, .names = incident_kind_names, .always = true),
    FIELD(incident, confidence, ENUM, .names = confidence_names, .always = true),
    FIELD(incident, cause, STRING),
    FIELD(incident, priority, U32),
    FIELD(incident, duration_ms, U64),
    FIELD(incident, gpu_count, U32),
    FIELD(incident, gpu_seconds, U64),
    FIELD(incident, repeats, U32),
    FIELD(incident, merged, STRING_LIST),
    FIELD(incident, hang_id, STRING),
    FIELD(incident, follows_id, STRING),
    FIELD(incident, is_survived, BOOL),
    FIELD(incident, lost_percent, U32),
    FIELD(incident, why, STRING),
    FIELD(incident, look, STRING),
    FIELD(incident, others, STRING),
    FIELD(incident, next, STRING),
    FIELD(incident, before, STRING),
    FIELD(incident, memory, STRING),
    FIELD(incident, culprits, LIST, .schema = &thread_id_schema),
    FIELD(incident, processes, LIST, .schema = &process_schema, .always = true),
    FIELD(incident, remarks, STRING_LIST),
    FIELD(incident, gpu_faults, LIST, .schema = &device_fault_schema),
    FIELD(incident, node_faults, LIST, .schema = &device_fault_schema),
    FIELD(incident, related_ids, STRING_LIST),
};
DEFINE_SCHEMA(incident);

void incident_clear(struct incident *incident)
{
    schema_clear(&incident_schema, incident);
}

struct process *incident_find_process(const struct incident *incident, uint32_t pid)
{
    VEC_FOREACH(process, &incident->processes)
        if (process->pid == pid)
            return process;
    return NULL;
}

const struct process *incident_subject(const struct incident *incident)
{
    static const struct process nobody;
    return incident->processes.count ? &incident->processes.items[0] : &nobody;
}

bool incident_blames(const struct incident *incident, const struct process *process)
{
    VEC_FOREACH(culprit, &incident->culprits)
        if (culprit->pid == process->pid)
            return true;
    return false;
}

struct device_fault *incident_fault(const struct incident *incident)
{
    if (incident->gpu_faults.count)
        return incident->gpu_faults.items;
    return incident->node_faults.count ? incident->node_faults.items : NULL;
}

void incident_add_fault(struct incident *incident, struct device_fault fault)
{
    VEC_PUSH(device_fault_is_of_gpu(&fault) ? &incident->gpu_faults : &incident->node_faults,
             fault);
}

void merged_list_add(string_list *merged, char *label)
{
    if (merged->count == MERGED_NAMED) {
        free(merged->items[0]);
        VEC_REMOVE(merged, 0);
    }
    VEC_PUSH(merged, label);
}

char *merged_label(uint32_t pid, const struct identity *identity)
{
    const char *job = identity_job_label_or_id(identity);
    return string_format("pid %u%s%s%s%s", pid, job ? ", job " : "", string_or(job, ""),
                         identity->rank ? ", rank " : "", string_or(identity->rank, ""));
}

bool incident_is_alarm(const struct incident *incident)
{
    return incident->priority <= LOG_WARNING;
}

bool incident_is_privileged(const struct incident *incident)
{
    VEC_FOREACH(process, &incident->processes)
        if (process->is_privileged)
            return true;
    return false;
}
