#include "service/hang/open_hangs.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "diagnose/hang/hang.h"
#include "diagnose/look_line.h"
#include "model/signals.h"
#include "sys/state_file.h"

/* One scan can catch a thread that is only handling a signal. */
#define SCANS_TO_RECOVER 2
#define TIME_TO_OBEY MINUTE /* a signal that came earlier is not why a job moves */
#define SAVED_AT_ONCE 16
/* After a restart, long enough to see that a hang has recovered meanwhile. */
#define SETTLING_TIME (10 * SECOND)

struct open_hangs {
    const struct table *table;
    struct publisher *publisher;
    const struct probes *probes;
    VEC(struct open_hang) hangs;
    struct state_file file;
    uint64_t restored_at;
};

static const struct field waiter_fields[] = {
    FIELD(waiter, pid, U32),
    FIELD(waiter, tid, U32),
    FIELD(waiter, start_ns, HEX),
    FIELD(waiter, place, HEX),
};
static DEFINE_SCHEMA(waiter);

static const struct field open_hang_fields[] = {
    FIELD(open_hang, incident, OBJECT, .schema = &incident_schema),
    FIELD(open_hang, job_key, HEX),
    FIELD(open_hang, subject_start_ns, HEX),
    FIELD(open_hang, waiters, LIST, .schema = &waiter_schema),
    FIELD(open_hang, began_at, U64),
    FIELD(open_hang, raised_at, U64),
    FIELD(open_hang, own_line, STRING),
    FIELD(open_hang, has_lasted, BOOL),
    FIELD(open_hang, is_of_tasks, BOOL),
};
static DEFINE_SCHEMA(open_hang);

static const struct field open_hangs_fields[] = {
    FIELD(open_hangs, hangs, LIST, .schema = &open_hang_schema),
};
static DEFINE_SCHEMA(open_hangs);

struct open_hangs *open_hangs_new(const struct parts *parts)
{
    struct open_hangs *hangs = NEW(struct open_hangs);
    *hangs = (struct open_hangs){parts->table, parts->publisher, parts->probes,
                                 .file = {&open_hangs_schema, "open hangs are reported again"}};
    return hangs;
}

void open_hangs_free(struct open_hangs *hangs)
{
    state_file_save(&hangs->file, hangs);
    free(hangs->file.path);
    schema_clear(&open_hangs_schema, hangs);
    free(hangs);
}

/* A daemon that is restarted finds the same id for a hang that is still there. */
static char *hang_id(const struct incident *incident, const struct watched_process *process,
                     const struct watched_thread *thread)
{
    uint64_t hash = hash_string(hash_number(HASH_START, thread->tid), incident->cause);
    const bool is_still = motion_of(thread, 0).motion == MOTION_BLOCKED;
    hash = hash_number(hash, is_still ? thread->switches : process->looks.hang_count);
    return publisher_stable_id(process->sample.start_ns, hash_number(hash, thread->place));
}

static void keep_outline(const struct incident *incident, struct incident *outline)
{
    const struct process *subject = incident_subject(incident);
    struct process named = {.pid = subject->pid,
                            .parent_pid = subject->parent_pid,
                            .uid = subject->uid,
                            .comm = subject->comm,
                            .exe = subject->exe,
                            .command = subject->command,
                            .identity = subject->identity,
                            .is_privileged = incident_is_privileged(incident)};
    struct incident shallow = *incident;
    shallow.processes.items = &named;
    shallow.processes.count = 1;
    schema_copy(&incident_schema, &shallow, outline);
}

static char *own_line_of(const struct incident *incident, bool is_of_tasks)
{
    const struct thread_id *culprit = incident->culprits.items;
    const struct process *process = incident_find_process(incident, culprit->pid);
    if (process && is_of_tasks && process->tasks.count)
        return stack_script_line(&process->tasks.items->coroutines);
    return process ? stack_script_line(
                         process_stack_of(process, process_find_thread(process, culprit->tid)))
                   : NULL;
}

static uint32_t count_gpus(const struct table *table, uint32_t pid, uint64_t job_key)
{
    id_list minors = {0};
    VEC_FOREACH(process, &table->processes)
        if ((*process)->job_key == job_key || (*process)->pid == pid)
            VEC_FOREACH(gpu, &(*process)->placement.gpus)
                id_list_add(&minors, gpu->minor);
    free(minors.items);
    return minors.count;
}

void open_hangs_report(struct open_hangs *hangs, struct incident *incident,
                       const thread_id_list *waiters, uint64_t job_key, bool is_of_tasks)
{
    const struct thread_id *culprit = incident->culprits.items;
    const struct watched_thread *thread = table_thread_of(hangs->table, *culprit);
    if (!thread)
        return;
    struct watched_process *process = table_find(hangs->table, culprit->pid);
    incident->id = hang_id(incident, process, thread);
    incident->gpu_count = count_gpus(hangs->table, process->pid, job_key);
    process->looks.hang_count++;
    if (!incident_is_alarm(incident)) {
        table_remember(process, &process->looks.note, thread->tid, string_copy(incident->why));
        string_replace(&process->looks.noted_line, own_line_of(incident, is_of_tasks));
        publish(hangs->publisher, incident);
        return;
    }

    const uint64_t now = clock_monotonic();
    struct open_hang *hang =
        VEC_PUSH(&hangs->hangs, (struct open_hang){
                                    .job_key = job_key,
                                    .subject_start_ns = process->sample.start_ns,
                                    .began_at = now - MIN(now, incident->duration_ms * MILLISECOND),
                                    .raised_at = now,
                                    .own_line = own_line_of(incident, is_of_tasks),
                                    .is_of_tasks = is_of_tasks,
                                    .still_at = now,
                                });
    VEC_FOREACH(id, waiters)
        if ((thread = table_thread_of(hangs->table, *id)))
            VEC_PUSH(&hang->waiters,
                     (struct waiter){id->pid, id->tid,
                                     table_find(hangs->table, id->pid)->sample.start_ns,
                                     thread->place});
    publisher_stamp(incident);
    keep_outline(incident, &hang->incident);
    hangs->file.has_changed = true;
    /* A few are saved before they are logged; a flood waits for the next scan. */
    if (hangs->hangs.count <= SAVED_AT_ONCE)
        state_file_save(&hangs->file, hangs);
    publish(hangs->publisher, incident);
}

bool open_hangs_cover(const struct open_hangs *hangs, uint64_t job_key)
{
    VEC_FOREACH(hang, &hangs->hangs)
        if (hang->job_key == job_key)
            return true;
    return false;
}

const struct open_hang *open_hangs_find(const struct open_hangs *hangs, uint32_t pid)
{
    VEC_FOREACH(hang, &hangs->hangs)
        VEC_FOREACH(culprit, &hang->incident.culprits)
            if (culprit->pid == pid)
                return hang;
    return NULL;
}

void open_hangs_list(const struct open_hangs *hangs, uint64_t now, standing_hang_list *list)
{
    VEC_FOREACH(hang, &hangs->hangs)
        VEC_PUSH(list, (struct standing_hang){&hang->incident, now - MIN(now, hang->began_at)});
}

void open_hangs_list_culprits(const struct open_hangs *hangs, thread_id_list *culprits)
{
    VEC_FOREACH(hang, &hangs->hangs)
        VEC_FOREACH(culprit, &hang->incident.culprits)
            VEC_PUSH(culprits, *culprit);
}

/* Takes `how`, which is NULL for a recovery. */
static void close_hang(struct open_hangs *hangs, size_t index, char *how, bool has_exited)
{
    struct open_hang *hang = &hangs->hangs.items[index];
    const uint64_t ended_at = hang->scans_elsewhere ? hang->moved_at : clock_monotonic();
    AUTO(incident_clear)
    struct incident incident = {.duration_ms = (ended_at - hang->began_at) / MILLISECOND};
    VEC_FOREACH(waiter, &hang->waiters) {
        struct watched_process *process = table_find(hangs->table, waiter->pid);
        if (process)
            process->looks.glanced_locks = 0;
    }
    SWAP(incident.processes, hang->incident.processes);
    if (how)
        diagnose_end_of_hang(&incident, &hang->incident, how);
    else
        diagnose_recovery(&incident, &hang->incident, has_exited);
    schema_clear(&open_hang_schema, hang);
    VEC_REMOVE(&hangs->hangs, index);
    hangs->file.has_changed = true;
    publish(hangs->publisher, &incident);
}

/* One thread that moves may only be running a handler for SIGTERM. A thread that a signal wakes
 * is back in its place at the next scan, and has done nothing since. */
static bool have_all_moved(const struct open_hangs *hangs, const struct open_hang *hang)
{
    VEC_FOREACH(waiter, &hang->waiters) {
        const struct watched_process *process = table_find(hangs->table, waiter->pid);
        const struct watched_thread *thread =
            table_thread_of(hangs->table, (struct thread_id){waiter->pid, waiter->tid});
        if (!process || process->is_paused || process->has_crashed || !process->sample.code_pages)
            return false;
        if (!thread)
            continue;
        const bool is_spinning = motion_of(thread, 0).motion == MOTION_SPINNING;
        const uint64_t since =
            MAX(MAX(hang->still_at, process->resumed_at), is_spinning ? 0 : hang->moved_at);
        if (thread->place == waiter->place && thread->progressed_at <= since)
            return false;
    }
    return true;
}

static bool depends_on(const struct open_hang *hang, uint32_t pid)
{
    VEC_FOREACH(waiter, &hang->waiters)
        if (waiter->pid == pid)
            return true;
    return incident_subject(&hang->incident)->pid == pid;
}

static void tell_sender(struct text *how, const struct sent_signal *sent)
{
    if (sent->sender_comm[0])
        text_format(how, ", sent by %.*s (pid %u, uid %u)", COMM_SIZE, sent->sender_comm,
                    sent->sender_pid, sent->sender_uid);
    else
        text_add(how, ", sent by the kernel or a terminal");
}

/* A job that is cancelled moves again, to tidy up. NULL if nobody has asked this one to end. */
static char *tell_interruption(const struct open_hangs *hangs, const struct open_hang *hang)
{
    VEC_FOREACH(each, &hangs->table->processes) {
        const struct watched_process *process = *each;
        if (process->job_key != hang->job_key && !depends_on(hang, process->pid))
            continue;
        const struct sent_signal sent =
            life_sent_signal(hangs->probes->life, process->sample.start_ns);
        if (!sent.has_handler ||
            sent.time_ns / 1000 + TIME_TO_OBEY < MAX(hang->moved_at, hang->began_at + TIME_TO_OBEY))
            continue;
        AUTO_FREE char *name = signal_name((int)sent.number);
        struct text how = {0};
        text_format(&how, "pid %u moved only after a %s", process->pid, name);
        tell_sender(&how, &sent);
        return text_take(&how);
    }
    return NULL;
}

const struct open_hang *open_hangs_find_of_tasks(const struct open_hangs *hangs, uint64_t job_key)
{
    VEC_FOREACH(hang, &hangs->hangs)
        if (hang->job_key == job_key && hang->is_of_tasks)
            return hang;
    return NULL;
}

void open_hangs_close_of_tasks(struct open_hangs *hangs, uint64_t job_key)
{
    struct open_hang *hang = (struct open_hang *)open_hangs_find_of_tasks(hangs, job_key);
    if (hang)
        close_hang(hangs, hang - hangs->hangs.items, tell_interruption(hangs, hang), false);
}

void open_hangs_tick(struct open_hangs *hangs)
{
    for (size_t i = hangs->hangs.count; i-- > 0;) {
        struct open_hang *hang = &hangs->hangs.items[i];
        if (hang->is_of_tasks || !have_all_moved(hangs, hang)) {
            hang->scans_elsewhere = 0;
            continue;
        }
        if (hang->scans_elsewhere++ == 0)
            hang->moved_at = clock_monotonic();
        if (hang->scans_elsewhere == SCANS_TO_RECOVER)
            close_hang(hangs, i, tell_interruption(hangs, hang), false);
    }
    state_file_save(&hangs->file, hangs);
}

/* Whoever has stopped the job or attached a debugger is dealing with it. */
static bool is_attended(const struct open_hangs *hangs, const struct open_hang *hang)
{
    VEC_FOREACH(process, &hangs->table->processes)
        if ((*process)->job_key == hang->job_key && (*process)->is_traced)
            return true;
    VEC_FOREACH(waiter, &hang->waiters) {
        const struct watched_process *process = table_find(hangs->table, waiter->pid);
        if (process &&
            (process->is_traced || (process->is_paused && !table_terminal_stop(process))))
            return true;
    }
    return false;
}

void open_hangs_offer_lasting(struct open_hangs *hangs, uint64_t patience, uint64_t now)
{
    struct hook *hook = publisher_hook(hangs->publisher, HOOK_ON_LASTING_HANG);
    VEC_FOREACH(hang, &hangs->hangs) {
        /* None waits in the hook's queue, where it could recover unseen. */
        if (hook_is_busy(hook))
            return;
        if (hang->has_lasted || hang->scans_elsewhere || now < hang->raised_at + patience ||
            now < hangs->restored_at + SETTLING_TIME || is_attended(hangs, hang))
            continue;
        hang->has_lasted = hangs->file.has_changed = true;
        hang->incident.duration_ms = (now - hang->began_at) / MILLISECOND;
        state_file_save(&hangs->file, hangs);
        hook_submit(hook, &hang->incident);
    }
}

/* NULL if it finished by itself. */
static char *tell_exit(const struct watched_process *process, uint64_t began_at)
{
    const struct sent_signal *sent = &process->latest_signal;
    const int status = process->exit_status;
    const bool was_asked = sent->number && sent->time_ns / 1000 >= began_at;
    if (!process->has_exited)
        return string_format("pid %u is gone", process->pid);
    if (!status && !was_asked)
        return NULL;
    struct text how = {0};
    AUTO_FREE char *fatal = signal_name(WTERMSIG(status)), *asked = signal_name((int)sent->number);
    if (WIFSIGNALED(status))
        text_format(&how, "pid %u died of %s", process->pid, fatal);
    else
        text_format(&how, "pid %u exited with status %d", process->pid, WEXITSTATUS(status));
    if (!was_asked)
        return text_take(&how);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != (int)sent->number)
        text_format(&how, " after a %s", asked);
    tell_sender(&how, sent);
    return text_take(&how);
}

void open_hangs_forget(struct open_hangs *hangs, const struct watched_process *process)
{
    for (size_t i = hangs->hangs.count; i-- > 0;) {
        struct open_hang *hang = &hangs->hangs.items[i];
        if (depends_on(hang, process->pid)) {
            close_hang(hangs, i, tell_exit(process, hang->began_at), true);
            continue;
        }
        /* Or else a process that is given the pid would pass for part of the hang. */
        for (size_t k = hang->incident.culprits.count; k-- > 0;)
            if (hang->incident.culprits.items[k].pid == process->pid)
                VEC_REMOVE(&hang->incident.culprits, k);
    }
}

static bool is_alive(const struct open_hangs *hangs, uint32_t pid, uint64_t start_ns)
{
    const struct watched_process *process = table_find(hangs->table, pid);
    return process && process->sample.start_ns == start_ns;
}

void open_hangs_keep_in(struct open_hangs *hangs, const char *path)
{
    struct open_hangs stored = {0};
    state_file_load(&hangs->file, path, &stored);
    SWAP(hangs->hangs, stored.hangs);
    hangs->restored_at = hangs->hangs.count ? clock_monotonic() : 0;
    for (size_t i = hangs->hangs.count; i-- > 0;) {
        struct open_hang *hang = &hangs->hangs.items[i];
        bool is_whole =
            is_alive(hangs, incident_subject(&hang->incident)->pid, hang->subject_start_ns);
        VEC_FOREACH(waiter, &hang->waiters)
            is_whole &= is_alive(hangs, waiter->pid, waiter->start_ns);
        /* The first scans take a thread's latest wake for progress. */
        hang->still_at = clock_monotonic() + SECOND;
        if (!is_whole)
            close_hang(hangs, i, string_copy("its process ended while mlmon was not running"),
                       true);
    }
}
