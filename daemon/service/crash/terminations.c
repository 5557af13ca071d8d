#include "service/crash/terminations.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/process/jobs.h"

/* Long enough to save a checkpoint first. */
#define TIME_TO_COMPLY (10 * MINUTE)

static bool is_in_job(const struct table *table, uint32_t pid, uint64_t job_key)
{
    const struct watched_process *process = table_find(table, pid);
    return process && job_key_of(table, process) == job_key;
}

static bool take_if_recent(const struct sent_signal *sent, struct signal_facts *signal)
{
    *signal = (struct signal_facts){SIGTERM, SI_USER, .sender_pid = sent->sender_pid,
                                    .sender_uid = sent->sender_uid};
    memcpy(signal->sender_comm, sent->sender_comm, COMM_SIZE);
    return sent->number == SIGTERM && sent->time_ns / 1000 + TIME_TO_COMPLY > clock_monotonic();
}

bool terminations_claim(struct terminations *terminations, const struct crash_needs *needs,
                        const struct watched_process *victim, struct signal_facts *signal)
{
    const struct table *table = needs->table;
    const uint64_t key = victim ? job_key_of(table, victim) : 0, now = clock_monotonic();
    if (!key || is_our_own_signal(needs, signal) ||
        !(key == job_key_from(victim) || process_is_rank(table, victim)))
        return false;
    if (is_in_job(table, signal->sender_pid, key)) {
        const struct sent_signal sent = life_sent_signal(
            needs->probes->life, table_find(table, signal->sender_pid)->sample.start_ns);
        if (!take_if_recent(&sent, signal) || is_in_job(table, sent.sender_pid, key))
            return false;
    }
    ARRAY_FOREACH(job, terminations->jobs)
        if (job->job_key == key && now < job->time + TIME_TO_COMPLY)
            return false;
    const size_t slot = terminations->count++ % TERMINATIONS_KEPT;
    terminations->jobs[slot].job_key = key;
    terminations->jobs[slot].time = now;
    return true;
}

void terminations_mark_exit(struct terminations *terminations, const struct crash_needs *needs,
                            struct watched_process *process)
{
    struct signal_facts signal;
    if (!needs->config->watch_crashes || process->is_ignored || !process->has_exited ||
        !WIFEXITED(process->exit_status) || !take_if_recent(&process->latest_signal, &signal) ||
        !terminations_claim(terminations, needs, process, &signal))
        return;
    AUTO(incident_clear) struct incident incident = {0};
    struct process *report = VEC_PUSH(&incident.processes, (struct process){0});
    identities_complete_report(needs->identities, process, needs->config->hang_after, report);
    signal_describe(&signal, process->pid, &report->signal);
    diagnose_exit_at_request(&incident, WEXITSTATUS(process->exit_status));
    publish_death(needs->publisher, &incident, process->sample.start_ns / 1000, false);
}
