#include "journal/fields.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "format/text.h"

/* Released ids never change, and each has an entry in packaging/mlmon.catalog. */
static const char *const message_ids[] = {
    [INCIDENT_HANG] = "ce1c965452d149f9874728fe77be48cb",
    [INCIDENT_CRASH] = "396d885b17524578b215e8668ffeda07",
    [INCIDENT_KILL] = "a0f248f12a714c6dbcb2d589380e7a4a",
    [INCIDENT_LOAD_FAILURE] = "64a05a1b020a4895a35dafb7cd788a24",
    [INCIDENT_GPU_ERROR] = "1192ed2183074d99a221218bc1e04eb0",
    [INCIDENT_RECOVERED] = "3e2a2b277cec4f668abe646f112371a3",
    [INCIDENT_ENDED] = "7b0c5e9a41d34f6c9a2e8d17c3f05b64",
    [INCIDENT_NODE_ERROR] = "5d83f1c07a2e4b19b6c4e09a7f3d2158",
    [INCIDENT_EXCEPTION] = "c4e8a1f6397b4d0e8b52f7a90d6c31e5",
    [INCIDENT_EXIT] = "9e41b7d25c8a4f03a6d19b3e70c5f824",
    [INCIDENT_SLOW] = "2b6f0d94c7e14a58b3a91c5e68d07f42",
};

static void add_string(string_list *fields, const char *name, const char *value)
{
    AUTO_FREE char *printable = string_printable(value);
    if (printable)
        VEC_PUSH(fields, string_format("%s=%s", name, printable));
}

static void add_number(string_list *fields, const char *name, uint64_t value)
{
    VEC_PUSH(fields, string_format("%s=%" PRIu64, name, value));
}

static void add_identity(string_list *fields, const struct identity *identity)
{
    add_string(fields, "MLMON_USER", identity->user);
    add_string(fields, "MLMON_UNIT", identity->unit);
    add_string(fields, "MLMON_JOB", identity->job);
    add_string(fields, "MLMON_JOB_ID", identity->job_id);
    add_string(fields, "MLMON_ARRAY_TASK", identity->array_task);
    add_string(fields, "MLMON_SLUID", identity->sluid);
    add_string(fields, "MLMON_STEP", identity->step);
    add_string(fields, "MLMON_RANK", identity->rank);
    add_string(fields, "MLMON_POD", identity->pod);
    add_string(fields, "MLMON_CONTAINER", identity->container);
    VEC_FOREACH(gpu, &identity->gpus) {
        AUTO_FREE char *name = gpu_name(gpu);
        add_string(fields, "MLMON_GPU", name);
    }
}

static void add_subject(string_list *fields, const struct process *subject)
{
    AUTO_FREE char *command = report_short_command(subject);
    add_number(fields, "MLMON_PID", subject->pid);
    add_number(fields, "MLMON_UID", subject->uid);
    add_string(fields, "MLMON_COMMAND", command);
    add_string(fields, "MLMON_COMM", subject->comm);
    add_string(fields, "MLMON_EXE", subject->exe);
    add_string(fields, "MLMON_SIGNAL", subject->signal.name);
    if (subject->exit.status)
        add_number(fields, "MLMON_EXIT_STATUS", subject->exit.status);
    add_identity(fields, &subject->identity);
}

void fields_of_incident(string_list *fields, const struct incident *incident)
{
    add_string(fields, "SYSLOG_IDENTIFIER", JOURNAL_IDENTIFIER);
    add_string(fields, "MESSAGE_ID", message_ids[incident->kind]);
    add_number(fields, "PRIORITY", incident->priority);
    add_number(fields, "MLMON_FORMAT", INCIDENT_FORMAT);
    add_string(fields, "MLMON_ID", incident->id);
    add_string(fields, "MLMON_KIND", incident_kind_names[incident->kind]);
    add_string(fields, "MLMON_CONFIDENCE", confidence_names[incident->confidence]);
    add_string(fields, "MLMON_CAUSE", incident->cause);
    add_string(fields, "MLMON_FINGERPRINT", incident->fingerprint);
    add_string(fields, "MLMON_HANG_ID", incident->hang_id);
    add_string(fields, "MLMON_FOLLOWS_ID", incident->follows_id);
    if (incident->repeats)
        add_number(fields, "MLMON_REPEATS", incident->repeats);
    if (incident->gpu_seconds)
        add_number(fields, "MLMON_GPU_SECONDS", incident->gpu_seconds);
    if (incident_is_privileged(incident))
        add_number(fields, "MLMON_PRIVILEGED", 1);
    if (incident->processes.count)
        add_subject(fields, incident_subject(incident));
    else if (incident->gpu_faults.count)
        add_string(fields, "MLMON_GPU", device_fault_name(incident->gpu_faults.items));

    /* The large fields go last, so that a reader of the small ones need not decompress them. */
    struct text message = {0};
    text_add(&message, "MESSAGE=");
    report_summary(&message, incident, (struct text_style){.is_stored = true});
    VEC_PUSH(fields, text_take(&message));
    AUTO_FREE char *json = schema_to_text(&incident_schema, incident);
    VEC_PUSH(fields, string_format("MLMON_REPORT=%s", json));
}

void fields_of_line(string_list *fields, int priority, const char *line)
{
    add_string(fields, "SYSLOG_IDENTIFIER", JOURNAL_IDENTIFIER);
    add_number(fields, "PRIORITY", priority);
    add_string(fields, "MESSAGE", line);
}
