#include "service/crash/death.h"

#include <signal.h>

#include "base/alloc.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/process/identities.h"
#include "service/publish/publisher.h"

struct death *death_new(const struct crash_needs *needs, const struct death_record *head)
{
    struct death *death = NEW(struct death);
    death->head = *head;
    death->remains.sample = head->process.sample;
    identities_learn(needs->identities, &death->remains);
    return death;
}

void death_free(struct death *death)
{
    text_clear(&death->records);
    free(death->owner);
    string_list_clear(&death->merged);
    process_clear(&death->known);
    process_clear(&death->report);
    string_list_clear(&death->remains.cgroups);
    identity_clear(&death->remains.placement);
    identity_clear(&death->remains.environment);
    identity_clear(&death->remains.group_rank);
    free(death);
}

uint32_t death_uid(const struct death *death)
{
    return death->head.process.sample.uid;
}

bool death_is_kill(const struct death *death)
{
    return signal_is_kill(death->head.signal.number);
}

bool death_is_exception(const struct death *death)
{
    return !death->head.signal.number;
}

bool death_is_oom_kill(const struct death *death)
{
    return death->oom.header.type == RECORD_DEATH_OOM;
}

static void complete_report(const struct crash_needs *needs, struct death *death)
{
    struct process *process = &death->report;
    process_identify(process, &death->head.process.sample);
    if (!death_is_exception(death) &&
        (!process->signal.name || death->head.signal.number == SIGTERM)) {
        schema_clear(&signal_report_schema, &process->signal);
        signal_describe(&death->head.signal, death->head.tid, &process->signal);
    }
    if (!process->exe)
        process->exe = TAKE(death->known.exe);
    SWAP(process->failed_loads, death->known.failed_loads);
    SWAP(process->unseen_loads, death->known.unseen_loads);
    identities_complete(needs->identities, &death->remains, process->uid, &process->identity);
    free(TAKE(process->oom).cgroup);
    if (death_is_oom_kill(death))
        oom_describe(&death->oom, &process->oom);
}

void death_publish(const struct crash_needs *needs, struct death *death)
{
    if (death_is_exception(death) && death->report.is_unharmed) {
        death_free(death);
        return;
    }
    complete_report(needs, death);
    AUTO(incident_clear)
    struct incident incident = {.repeats = death->repeats > 1 ? death->repeats : 0,
                                .others = TAKE(death->owner),
                                .merged = TAKE(death->merged)};
    VEC_PUSH(&incident.processes, TAKE(death->report));
    if (death_is_exception(death))
        diagnose_exception(&incident, needs->config->quote_exceptions);
    else if (death_is_kill(death))
        diagnose_kill(&incident);
    else
        diagnose_crash(&incident);
    publish_death(needs->publisher, &incident, death->head.process.sample.start_ns / 1000,
                  death->is_mid_storm);
    death_free(death);
}

void death_publish_unread(const struct crash_needs *needs, struct death *death, const char *why)
{
    worker_result_to_process(&(struct worker_result){.failure = why}, &death->report);
    death_publish(needs, death);
}
