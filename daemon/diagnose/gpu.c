#include "diagnose/gpu.h"

#include <syslog.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "diagnose/fingerprint.h"
#include "diagnose/verdict.h"

#define RELATED_NAMED 4

static void add_fault(struct text *text, const struct gpu_fault *fault)
{
    static const char *const usual_causes[] = {
        [USUAL_CAUSE_UNKNOWN] = "",
        [USUAL_CAUSE_JOB] = "; the job is the usual cause",
        [USUAL_CAUSE_HARDWARE] = "; the hardware is the usual cause",
    };
    const struct gpu_meaning *meaning = gpu_meaning_of(fault);
    const bool is_switch = fault->source == GPU_FAULT_SXID;
    if (fault->source != GPU_FAULT_BUS)
        text_format(text, "%s %u on ", is_switch ? "SXid" : "Xid", fault->code);
    text_format(text, "%s %s", is_switch ? "NVSwitch" : "GPU", fault->pci);
    if (fault->instance)
        text_format(text, ", MIG instance %s", fault->instance);
    text_format(text, ": %s%s", meaning->why, usual_causes[meaning->usual_cause]);
}

static char *others_line(const struct incident *incident, const struct gpu_fault *fault)
{
    struct text line = {0};
    if (fault->pid)
        text_format(&line, "the driver names pid %u (%s), which may be a bystander", fault->pid,
                    string_or(fault->comm, "no name"));
    const string_list *ids = &incident->related_ids;
    if (ids->count) {
        text_separate(&line, "; ");
        text_add(&line, "hung or just crashed on it:");
    }
    for (size_t i = 0; i < MIN(ids->count, RELATED_NAMED); i++)
        text_format(&line, "%s incident %.8s", i ? "," : "", ids->items[i]);
    if (ids->count > RELATED_NAMED)
        text_format(&line, " and %zu more", ids->count - RELATED_NAMED);
    return text_take(&line);
}

void diagnose_gpu_error(struct incident *incident)
{
    struct gpu_fault *fault = incident->gpu_faults.items;
    const struct gpu_meaning *meaning = gpu_meaning_of(fault);
    struct text why = {0};
    add_fault(&why, fault);
    fault->usual_cause = meaning->usual_cause;
    verdict_set(incident, CONFIDENCE_CERTAIN, meaning->cause, text_take(&why), meaning->next);
    incident->priority = meaning->is_alarm ? LOG_ERR : LOG_NOTICE;
    incident->look = fault->text ? string_format("the driver says: %s", fault->text) : NULL;
    incident->others = others_line(incident, fault);
    incident->fingerprint = fingerprint_from(meaning->cause, fault->code);
    verdict_finish(incident, INCIDENT_GPU_ERROR);
}

void diagnose_join_gpu_fault(struct incident *incident, const struct gpu_fault *fault,
                             const char *id, uint64_t age_ms)
{
    const struct gpu_meaning *meaning = gpu_meaning_of(fault);
    /* The job's user reads this, and the driver's words may be about another user's process. */
    VEC_PUSH(&incident->gpu_faults,
             (struct gpu_fault){
                 .source = fault->source,
                 .code = fault->code,
                 .pci = string_copy(fault->pci),
                 .uuid = string_copy(fault->uuid),
                 .instance = string_copy(fault->instance),
                 .pid = incident_find_process(incident, fault->pid) ? fault->pid : 0,
                 .usual_cause = meaning->usual_cause,
                 .id = string_copy(id),
                 .age_ms = age_ms,
             });
    struct text why = {0};
    text_add(&why, string_or(incident->why, ""));
    text_separate(&why, ". ");
    text_format(&why, "GPU error %.8s came %s earlier: ", id,
                duration_format(age_ms * MILLISECOND).text);
    add_fault(&why, fault);
    string_replace(&incident->why, text_take(&why));
    if (meaning->is_alarm && meaning->usual_cause == USUAL_CAUSE_HARDWARE)
        string_replace(&incident->next,
                       string_format("suspect the hardware first: %s Otherwise: %s", meaning->next,
                                     string_or(incident->next, "read the stack.")));
}
