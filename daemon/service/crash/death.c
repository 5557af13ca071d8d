#include "service/crash/death.h"

#include <signal.h>

#include "base/alloc.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/crash/aftermaths.h"
#include "service/process/identities.h"
#include "service/process/jobs.h"
#include "service/publish/publisher.h"

struct death *death_new(const struct parts *parts, const struct death_record *head)
{
    struct death *death = NEW(struct death);
    death->head = *head;
    death->remains.sample = head->process.sample;
    identities_learn(parts->identities, &death->remains);
    return death;
}

void death_free(struct death *death)
{
    text_clear(&death->records);
    free(death->owner);
    string_list_clear(&death->merged);
    process_clear(&death->known);
    process_clear(&death->report);
    VEC_FOREACH(peer, &death->peers)
        process_clear(peer);
    VEC_FREE(&death->peers);
    string_list_clear(&death->remains.cgroups);
    identity_clear(&death->remains.placement);
    identity_clear(&death->remains.environment);
    identity_clear(&death->remains.group_rank);
    identity_clear(&death->starter);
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

bool death_is_exit(const struct death *death)
{
    return !death->head.signal.number;
}

bool death_is_crash(const struct death *death)
{
    return !death_is_exit(death) && !death_is_kill(death) && death->head.signal.number != SIGINT;
}

bool death_is_oom_kill(const struct death *death)
{
    return death->oom.header.type == RECORD_DEATH_OOM;
}

static void complete_report(const struct parts *parts, struct death *death)
{
    struct process *process = &death->report;
    process_identify(process, &death->head.process.sample);
    if (!death_is_exit(death) && (!process->signal.name || death->head.signal.number == SIGTERM)) {
        schema_clear(&signal_report_schema, &process->signal);
        signal_describe(&death->head.signal, death->head.tid, &process->signal);
    }
    process->exit.status = death->head.exit_code;
    process->exit.tid = death->head.is_exit ? death->head.tid : 0;
    if (!process->exe)
        process->exe = TAKE(death->known.exe);
    SWAP(process->failed_loads, death->known.failed_loads);
    SWAP(process->unseen_loads, death->known.unseen_loads);
    identities_complete(parts->identities, &death->remains, process->uid, &process->identity);
    process->identity.is_helper |=
        !death->remains.group_rank.rank && rank_is_inherited(&process->identity, &death->starter);
    free(TAKE(process->oom).cgroup);
    if (death_is_oom_kill(death))
        oom_describe(&death->oom, &process->oom);
}

/* Ctrl-C, a request that a handler has turned into an exception, or a reader such as head that has
 * seen enough. */
static bool is_wanted_end(const struct death *death)
{
    const struct process *process = &death->report;
    const struct python_exception *exception =
        process->exceptions.count ? process->exceptions.items : NULL;
    if (death->head.was_interrupted && !diagnose_has_error_of_its_own(process))
        return true;
    if (!exception)
        return death->head.has_lost_reader &&
               (!process->exit.reason || strstr(process->exit.reason, "Broken pipe"));
    if (string_equals(exception->type, "BrokenPipeError"))
        return death->head.has_lost_reader;
    return death->head.signal.number != SIGINT &&
           string_matches(exception->type, "KeyboardInterrupt|SignalException");
}

static struct process *begin_incident(const struct death *death, struct incident *incident)
{
    incident->repeats = death->repeats > 1 ? death->repeats : 0;
    incident->others = string_copy(death->owner);
    VEC_FOREACH(label, &death->merged)
        VEC_PUSH(&incident->merged, string_copy(*label));
    struct process *process = VEC_PUSH(&incident->processes, (struct process){0});
    schema_copy(&process_schema, &death->report, process);
    return process;
}

static void publish_as(const struct parts *parts, const struct death *death,
                       enum incident_kind kind)
{
    AUTO(incident_clear) struct incident incident = {0};
    struct process *process = begin_incident(death, &incident);
    if (kind != INCIDENT_EXCEPTION && kind != INCIDENT_EXIT) {
        exception_list_clear(&process->exceptions);
        string_replace(&process->exit.reason, NULL);
    }
    if (kind == INCIDENT_EXCEPTION)
        diagnose_exception(&incident, parts->config->quote_exceptions);
    else if (kind == INCIDENT_EXIT)
        diagnose_exit(&incident, parts->config->quote_exceptions);
    else if (kind == INCIDENT_LOAD_FAILURE)
        diagnose_load_failure(&incident, death->head.exit_code);
    else if (kind == INCIDENT_KILL)
        diagnose_kill(&incident);
    else
        diagnose_crash(&incident);
    diagnose_timeout(&incident, &death->peers, &parts->config->rules);
    if (kind == INCIDENT_CRASH)
        aftermaths_judge(parts->aftermaths, death, &incident);
    publish_death(parts->publisher, &incident, death->head.process.sample.start_ns / 1000,
                  death->is_mid_storm);
}

void death_publish(const struct parts *parts, struct death *death)
{
    complete_report(parts, death);
    const struct process *process = &death->report;
    if (death->is_news_if_rank && identity_is_rank(&process->identity)) {
        death->is_news = true;
        death->main_pid = 0;
        string_replace(&death->owner, NULL);
    }
    const bool is_wanted = is_wanted_end(death);
    const bool has_raised = process->uncaught_exception && process->exceptions.count;
    const bool is_of_load = death->may_be_of_load && !is_wanted && diagnose_exits_for_load(process);
    if (has_raised && !is_wanted && parts->config->watch_exceptions)
        publish_as(parts, death, INCIDENT_EXCEPTION);
    if (is_of_load)
        publish_as(parts, death, INCIDENT_LOAD_FAILURE);

    if (death->is_news && death_is_crash(death))
        publish_as(parts, death, INCIDENT_CRASH);
    else if (death->is_news && death_is_kill(death))
        publish_as(parts, death,
                   parts->config->watch_exits && !death_is_oom_kill(death) &&
                           diagnose_aborts_mpi(process)
                       ? INCIDENT_EXIT
                       : INCIDENT_KILL);
    else if (death->is_news && !is_wanted && !has_raised && !is_of_load)
        publish_as(parts, death, INCIDENT_EXIT);
    death_free(death);
}

void death_publish_unread(const struct parts *parts, struct death *death, const char *why)
{
    worker_result_to_process(&(struct worker_result){.failure = why}, &death->report);
    /* A helper's exception must not be lost without a word. */
    death->is_news |=
        death_is_exit(death) && death->may_have_raised && parts->config->watch_exceptions;
    death_publish(parts, death);
}
