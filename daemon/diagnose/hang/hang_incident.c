/* The entries about a hang: its alarm or note, and the one that closes it. */
#include "base/alloc.h"
#include "base/duration.h"
#include "diagnose/hang/hang.h"
#include "diagnose/hang/policy.h"
#include "diagnose/ranks/lines.h"

static char *activity_of(const struct graph *graph, const struct job_process *process,
                         const struct job_process *subject, const struct incident *incident)
{
    const struct job_thread *main = process->main;
    if (incident_blames(incident, process->report))
        return string_copy(incident->confidence == CONFIDENCE_UNPROVED ? "waiting too"
                                                                       : "stuck too");
    if (main->evidence->progress_age_ms < graph->seen->hang_after_ms / 2 ||
        thread_is_spinning(main))
        return string_copy("working");
    VEC_FOREACH(releaser, &releasers_of(graph, main)->list)
        if (releaser->process == subject && releaser->strength == LINK_SURE)
            return string_copy("waiting for it");
    return string_copy(thread_is_idle_worker(main) ? "idle" : "waiting");
}

static char *other_processes_line(const struct graph *graph, const struct job_process *subject,
                                  const struct incident *incident)
{
    others_list others = {0};
    VEC_FOREACH(process, &graph->processes)
        if (process != subject && process->main)
            others_add(&others, process->report,
                       rank_activity(&process->rank)
                           ?: activity_of(graph, process, subject, incident));
    return others_take_line(&others);
}

void hang_incident_write(const struct graph *graph, const struct finding *finding,
                         const struct decision *decision, struct incident *incident)
{
    const bool is_renamed = decision->confidence == CONFIDENCE_UNPROVED && finding->cause_as_note;
    struct text why = {0};
    text_format(&why, "%s%s", is_renamed ? "possible " : "", finding->why);
    if (decision->timed) {
        const uint64_t left_ms = thread_time_left(decision->timed);
        text_add(&why, "; the wait of ");
        tell_who(&why, decision->timed, graph->seen->processes.count > 1);
        text_format(&why, " times out%s%s", left_ms ? " within " : " by itself",
                    left_ms ? duration_format(left_ms * MILLISECOND).text : "");
    }
    verdict_set(incident, decision->confidence,
                is_renamed ? finding->cause_as_note : finding->cause, text_take(&why),
                decision->timed ? "nothing yet: mlmon looks again when that time is up."
                                : finding->next);
    incident->priority = decision->priority;
    VEC_FOREACH(culprit, &finding->culprits) {
        const struct thread *thread = (*culprit)->thread;
        verdict_blame(incident, &(*culprit)->is);
        if (thread->loading && !strstr(incident->why, thread->loading))
            string_replace(&incident->why,
                           string_format("%s; thread %u is loading %s", incident->why, thread->tid,
                                         thread->loading));
    }
    incident->look = string_copy(finding->look);
    incident->fingerprint = string_copy(finding->fingerprint);
    incident->others =
        string_copy(finding->others)
            ?: other_processes_line(graph, finding->culprits.items[0]->process, incident);
}

void diagnose_finish_hang(struct incident *incident, struct observation *seen,
                          const struct stack_patterns *patterns)
{
    struct stack_matcher matcher = {patterns};
    if (observation_is_full(seen))
        string_list_add(&incident->remarks,
                        string_format("only %d processes were read: any others were judged by "
                                      "their progress alone",
                                      MAX_PROCESSES_READ));
    VEC_FOREACH(process, &seen->processes) {
        process_drop_evidence(process);
        if (identity_is_rank(&process->identity))
            rank_place_find(process, &matcher, &process->place);
        VEC_FOREACH(loss, &seen->losses) {
            if (loss->pid != process->pid || !loss->signal)
                continue;
            free(process->lost_child.signal);
            process->lost_child =
                (struct lost_child){loss->id, string_copy(loss->signal), loss->age_ms};
        }
        VEC_PUSH(&incident->processes, TAKE(*process));
    }
    verdict_finish(incident, INCIDENT_HANG);
}

static void close_hang(struct incident *incident, const struct incident *hang,
                       enum incident_kind kind)
{
    incident->hang_id = string_copy(hang->id);
    incident->fingerprint = string_copy(hang->fingerprint);
    incident->look = string_copy(hang->look);
    incident->gpu_count = hang->gpu_count;
    incident->gpu_seconds = (incident->duration_ms * hang->gpu_count + 500) / 1000;
    verdict_finish(incident, kind);
}

void diagnose_recovery(struct incident *incident, const struct incident *hang, bool has_exited)
{
    verdict_set(incident, CONFIDENCE_CERTAIN, hang->cause,
                string_copy(has_exited ? "the process that hung has exited with status 0"
                                       : "the hang is over: the job is moving again"),
                "nothing to do now, but what stalled once can stall again.");
    close_hang(incident, hang, INCIDENT_RECOVERED);
}

void diagnose_end_of_hang(struct incident *incident, const struct incident *hang, char *how)
{
    verdict_set(incident, CONFIDENCE_CERTAIN, hang->cause,
                string_format("it did not recover: %s", how), "its cause is still there.");
    free(how);
    close_hang(incident, hang, INCIDENT_ENDED);
}
