#include "service/hang/examination.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "sys/io.h"

#define MAX_LOOKS 10
#define MAX_LOOKS_MISSED 10

struct save {
    char *path, *json;
    int result;
};

static void write_file(void *context)
{
    struct save *save = context;
    save->result = io_replace_file(save->path, save->json);
}

static void on_written(void *context)
{
    AUTO_FREE struct save *save = context;
    if (save->result < 0)
        log_failure(save->result, "cannot save the recording %s: %m", save->path);
    free(save->path);
    free(save->json);
}

/* For tests to replay. */
static void record(struct blocking_calls *calls, const struct observation *seen)
{
    const char *folder = getenv("MLMON_RECORD");
    if (!folder || !*folder)
        return;
    const struct save save = {
        string_format("%s/%" PRIu64 "-%u.json", folder, clock_realtime(), seen->root_pid),
        schema_to_text(&observation_schema, seen)};
    blocking_calls_run(calls, write_file, on_written, alloc_copy(&save, sizeof(save)));
}

static void end(struct examination *examination, bool look_again)
{
    VEC_FOREACH(id, &examination->seeds) {
        struct watched_process *seed = table_find(examination->parts->table, id->id);
        if (seed && look_again)
            seed->looks.glanced_locks = seed->looks.glanced_waits = 0;
    }
    if (look_again)
        schedule_forget(&examination->schedule);
    examination->is_under_way = false;
    incident_clear(&examination->earlier);
    VEC_FREE(&examination->waiters);
}

static void remember_note(struct examination *examination, const struct hang_verdict *verdict)
{
    const struct thread_id id = *verdict->waiters.items;
    const struct watched_thread *waiter = table_thread_of(examination->parts->table, id);
    examination->notes[examination->note_count++ % NOTES_REMEMBERED] =
        (struct note){verdict->note_key, id, waiter ? waiter->progressed_at : 0};
}

static void list_standing_notes(const struct examination *examination, id_list *keys)
{
    ARRAY_FOREACH(note, examination->notes) {
        const struct watched_thread *waiter =
            table_thread_of(examination->parts->table, note->waiter);
        if (waiter && waiter->progressed_at == note->progressed_at)
            VEC_PUSH(keys, (struct id){note->key});
    }
}

static void report(struct examination *examination)
{
    const bool may_have_another = examination->earlier.confidence == CONFIDENCE_CERTAIN;
    open_hangs_report(examination->parts->open_hangs, &examination->earlier, &examination->waiters,
                      examination->key, examination->is_of_tasks);
    end(examination, may_have_another);
}

static void weigh_finding(struct examination *examination, struct look *look)
{
    struct hang_verdict *verdict = &look->verdict;
    const bool is_note = verdict->incident.confidence == CONFIDENCE_UNPROVED;
    const bool agrees = examination->earlier.cause && examination->evidence == verdict->evidence;
    examination->agreeing_looks = agrees ? examination->agreeing_looks + 1 : 1;
    const bool is_enough = examination->agreeing_looks >= verdict->looks_needed;
    if (is_enough && is_note)
        remember_note(examination, verdict);
    examination->evidence = verdict->evidence;
    diagnose_finish_hang(&verdict->incident, &look->seen, &examination->parts->config->rules);
    SWAP(examination->earlier, verdict->incident);
    SWAP(examination->waiters, verdict->waiters);
    examination->is_of_tasks = verdict->is_of_tasks;
    if (is_enough)
        report(examination);
}

/* Whether this look failed on a process that is as stuck as it was at the one before. */
static bool has_only_earlier_look(const struct examination *examination, const struct look *look)
{
    const struct thread_id *culprit = examination->earlier.culprits.items;
    const struct watched_thread *thread =
        culprit ? table_thread_of(examination->parts->table, *culprit) : NULL;
    return thread && id_list_has(&look->failed, culprit->pid) &&
           motion_is_stalled(thread, LOCK_PATIENCE);
}

static void arm_tripwires(struct examination *examination, const struct look *look)
{
    VEC_FOREACH(id, &look->verdict.spinners) {
        const struct watched_process *watched = table_find(examination->parts->table, id->pid);
        VEC_FOREACH(process, &look->seen.processes)
            if (watched && process->pid == id->pid)
                tripwires_arm(&examination->progress.tripwires, watched, id->tid,
                              process_find_thread(process, id->tid)->evidence.return_slot);
    }
}

static bool has_read_waiters(const struct examination *examination, const struct look *look)
{
    const struct open_hang *hang =
        open_hangs_find_of_tasks(examination->parts->open_hangs, examination->key);
    VEC_FOREACH(process, &look->seen.processes)
        if (hang && hang->waiters.count && process->pid == hang->waiters.items->pid)
            return true;
    return false;
}

static void remember_look(struct examination *examination, const struct look *look, uint64_t now)
{
    const struct hang_verdict *verdict = &look->verdict;
    schedule_after_look(&examination->schedule, examination->parts->table, &look->seen, verdict,
                        now);
    arm_tripwires(examination, look);
    if (verdict->have_tasks_recovered && !look->failed.count && has_read_waiters(examination, look))
        open_hangs_close_of_tasks(examination->parts->open_hangs, examination->key);
    if (look->seen.has_open_alarm)
        return;
    examination->stalled = verdict->stalled;
    examination->stalled_place = verdict->place;
    examination->stalled_since = now - MIN(now, verdict->age_ms * MILLISECOND);
}

void examination_answer(struct examination *examination, const struct look *look,
                        const char *refusal)
{
    VEC_FOREACH(asker, &examination->askers)
        asker->answer(asker, look, refusal);
    VEC_FREE(&examination->askers);
}

static void take_look(struct examination *examination);

static void on_looked(void *context)
{
    struct examination *examination = context;
    struct look *look = &examination->look;
    const struct hang_verdict *verdict = &look->verdict;
    const bool was_glance = TAKE(examination->is_glance), wants_stacks = verdict->wants_stacks;
    examination->is_looking = false;
    examination->debt += look->cost;
    examination->unbilled += look->cost;
    log_debug("%s the job of pid %u took %" PRIu64 " us: %zu read, %zu moving, due in %" PRIu64
              " ms, %s",
              was_glance ? "a glance at" : "a look at", look->seen.root_pid, look->cost,
              look->seen.processes.count, verdict->movers.count, verdict->due_in_ms,
              string_or(verdict->incident.cause, "nothing to report"));
    if (look->seen.root_pid && (!was_glance || verdict->incident.cause))
        record(examination->parts->blocking_calls, &look->seen);
    if (!was_glance && look->seen.root_pid)
        remember_look(examination, look, clock_monotonic());
    if (look->seen.wants_explanation)
        examination_answer(examination, look, look->seen.root_pid ? NULL : "it has ended");

    if (has_only_earlier_look(examination, look)) {
        string_list_add(
            &examination->earlier.remarks,
            string_copy(
                "the worker for a second look failed, so this is what the first look showed"));
        report(examination);
    } else if (verdict->was_missed && verdict->incident.confidence != CONFIDENCE_CERTAIN &&
               examination->looks_missed++ < MAX_LOOKS_MISSED) {
        examination->looks--;
    } else if (verdict->incident.cause) {
        weigh_finding(examination, look);
    } else if (!wants_stacks) {
        end(examination, look->needs_retry);
    }
    look_clear(look);
    if (!examination->is_under_way || !wants_stacks)
        return;
    /* This verdict replaces the last, so it must cover the stall that may be about to fall due. */
    VEC_FOREACH(id, &examination->schedule.last.pids)
        id_list_add(&examination->seeds, id->id);
    take_look(examination);
}

static void take_look(struct examination *examination)
{
    examination->look = (struct look){examination->parts, &examination->progress,
                                      examination->first, on_looked,
                                      examination,        .seen.is_glance = examination->is_glance};
    examination->look.seen.wants_explanation = examination->askers.count && !examination->is_glance;
    list_standing_notes(examination, &examination->look.seen.noted);
    examination->is_looking =
        examination->looks++ < MAX_LOOKS && look_begin(&examination->look, &examination->seeds);
    if (examination->is_looking)
        return;
    look_clear(&examination->look);
    examination_answer(examination, NULL, "its job could not be read");
    examination->schedule.is_pending = false;
    end(examination, false);
}

void examination_begin(struct examination *examination, struct plan *plan, uint64_t now)
{
    schedule_begin(&examination->schedule, examination->parts->table, plan, now);
    SWAP(examination->seeds, plan->pids);
    examination->is_under_way = true;
    examination->is_glance = plan->kind == LOOK_GLANCE;
    examination->looks = examination->agreeing_looks = examination->looks_missed = 0;
    take_look(examination);
}

/* A wait that the job has come out of raises the bar for that place. */
static void remember_recovery(struct examination *examination)
{
    const struct watched_thread *thread =
        table_thread_of(examination->parts->table, examination->stalled);
    struct job *job = jobs_find(examination->parts->jobs, examination->key);
    const uint64_t since = examination->stalled_since;
    if (!thread || !job || thread->progressed_at <= examination->schedule.looked_at)
        return;
    const struct watched_process *process =
        table_find(examination->parts->table, examination->stalled.pid);
    if (!process->is_paused)
        job_add_past_wait(
            job, (struct past_wait){examination->stalled_place,
                                    (thread->progressed_at - MIN(since, thread->progressed_at)) /
                                        MILLISECOND});
    examination->stalled = (struct thread_id){0};
}

void examination_tick(struct examination *examination, uint64_t now)
{
    const struct parts *parts = examination->parts;
    progress_tick(&examination->progress, parts->table, now);
    remember_recovery(examination);
    if (examination->is_looking) {
        look_tick(&examination->look, now);
    } else if (examination->is_under_way) {
        /* A reload can change what is wanted between two looks. */
        const struct watched_process *first = table_find_same(parts->table, &examination->first);
        if (parts->config->watch_hangs && first && !first->is_ignored)
            take_look(examination);
        else
            end(examination, true);
    }
}

void examination_clear(struct examination *examination)
{
    look_clear(&examination->look);
    schedule_clear(&examination->schedule);
    progress_clear(&examination->progress);
    incident_clear(&examination->earlier);
    VEC_FREE(&examination->askers);
    VEC_FREE(&examination->seeds);
    VEC_FREE(&examination->waiters);
}
