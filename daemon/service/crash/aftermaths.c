#include "service/crash/aftermaths.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/shares.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/hang/open_hangs.h"
#include "service/process/jobs.h"
#include "sys/state_file.h"

/* A DataLoader polls its workers every 5 s, and gives each 5 s to end. A later failure has another
 * cause. */
#define TIME_TO_FAIL (30 * SECOND)
#define MAX_AFTERMATHS 256
#define SHELL_STATUS_OF_SIGNALS 128

/* Of the latest crash below one main process. */
struct aftermath {
    uint32_t main_pid, uid;
    uint64_t main_start_ns;
    uint32_t pid, parent_pid, signal;
    uint64_t crashed_at;
    bool has_gone_on;         /* a child that was started since has succeeded */
    char *ending;             /* of the main process, if that came before the crash had been read */
    struct incident incident; /* empty until then */
};

struct aftermaths {
    VEC(struct aftermath) list; /* oldest first */
    const struct parts *parts;
    struct state_file file;
};

static const struct field aftermath_fields[] = {
    FIELD(aftermath, main_pid, U32),
    FIELD(aftermath, uid, U32),
    FIELD(aftermath, main_start_ns, HEX),
    FIELD(aftermath, pid, U32),
    FIELD(aftermath, parent_pid, U32),
    FIELD(aftermath, signal, U32),
    FIELD(aftermath, crashed_at, U64),
    FIELD(aftermath, has_gone_on, BOOL),
    FIELD(aftermath, ending, STRING),
    FIELD(aftermath, incident, OBJECT, .schema = &incident_schema),
};
static DEFINE_SCHEMA(aftermath);

static const struct field aftermaths_fields[] = {
    FIELD(aftermaths, list, LIST, .schema = &aftermath_schema),
};
static DEFINE_SCHEMA(aftermaths);

static struct aftermath *find(const struct aftermaths *aftermaths, uint32_t main_pid)
{
    VEC_FOREACH(aftermath, &aftermaths->list)
        if (aftermath->main_pid == main_pid)
            return aftermath;
    return NULL;
}

static bool is_read(const struct aftermath *aftermath)
{
    return aftermath->incident.processes.count > 0;
}

static void forget(struct aftermaths *aftermaths, struct aftermath *aftermath)
{
    aftermaths->file.has_changed |= is_read(aftermath);
    schema_clear(&aftermath_schema, aftermath);
    VEC_REMOVE(&aftermaths->list, aftermath - aftermaths->list.items);
}

/* Forgets the oldest of the user who has the most. */
static void make_room(struct aftermaths *aftermaths)
{
    AUTO(shares_clear) struct shares counts = {0};
    VEC_FOREACH(aftermath, &aftermaths->list)
        shares_add(&counts, aftermath->uid, 1);
    const uint32_t uid = shares_largest(&counts).uid;
    struct aftermath *oldest = aftermaths->list.items;
    while (oldest->uid != uid)
        oldest++;
    log_info("too many crashes at once: that of pid %u stays a note, whatever comes of it",
             oldest->pid);
    forget(aftermaths, oldest);
}

void aftermaths_begin(struct aftermaths *aftermaths, struct death *death,
                      const struct watched_process *crashed)
{
    const uint64_t crashed_at = death->head.time_ns / 1000;
    const struct watched_process *main =
        main_process_of(aftermaths->parts->table, crashed, crashed_at);
    struct aftermath *earlier = find(aftermaths, main->pid);
    if (earlier)
        forget(aftermaths, earlier);
    if (main == crashed)
        return;
    if (aftermaths->list.count == MAX_AFTERMATHS)
        make_room(aftermaths);
    death->main_pid = main->pid;
    VEC_PUSH(&aftermaths->list,
             (struct aftermath){main->pid, main->sample.uid, main->sample.start_ns, crashed->pid,
                                crashed->sample.parent_pid, death->head.signal.number, crashed_at});
    life_follow(aftermaths->parts->probes->life, main->pid);
}

static void add_ending(struct incident *incident, const char *ending)
{
    incident->is_survived = false;
    string_replace(&incident->why, string_format("%s; %s", incident->why, ending));
}

void aftermaths_judge(struct aftermaths *aftermaths, const struct death *death,
                      struct incident *incident)
{
    struct aftermath *aftermath = find(aftermaths, death->main_pid);
    const uint32_t at_worst = incident->priority;
    incident->is_survived = death->main_pid != 0;
    /* There may be nothing to wait for, as with a self-test. */
    incident->is_survived &= diagnose_death_priority(incident) != at_worst;
    if (aftermath && aftermath->pid == incident_subject(incident)->pid) {
        if (aftermath->ending)
            add_ending(incident, aftermath->ending);
        if (incident->is_survived) {
            schema_copy(&incident_schema, incident, &aftermath->incident);
            aftermaths->file.has_changed = true;
        } else {
            forget(aftermaths, aftermath);
        }
    }
    if (incident->is_survived)
        string_replace(&incident->others,
                       string_format("%s%spid %u has not failed with it so far",
                                     string_or(incident->others, ""), incident->others ? "; " : "",
                                     death->main_pid));
    incident->priority = diagnose_death_priority(incident);
}

static bool has_failed_of_crash(const struct aftermath *aftermath, const struct exit_record *exit,
                                const struct watched_process *main)
{
    const struct sent_signal *request = &exit->latest_signal;
    const int signal = (int)aftermath->signal;
    /* A script can clean up first, and then pass the status on. */
    if (WTERMSIG(exit->status) == signal ||
        WEXITSTATUS(exit->status) == SHELL_STATUS_OF_SIGNALS + signal)
        return true;
    const bool was_ended = request->number && request->sender_pid != main->pid &&
                           request->time_ns / 1000 > aftermath->crashed_at &&
                           !main->has_announced_abort;
    return exit->status && !was_ended && !aftermath->has_gone_on;
}

static char *tell_ending(const struct exit_record *exit, const struct watched_process *main)
{
    AUTO_FREE char *signal = signal_name(WTERMSIG(exit->status));
    AUTO_FREE char *how = WIFSIGNALED(exit->status)
                              ? string_format("died of %s", signal)
                              : string_format("exited with status %d", WEXITSTATUS(exit->status));
    return string_format("its main process, pid %u (%.*s), then %s", main->pid, COMM_SIZE,
                         main->sample.comm, how);
}

static void raise_alarm(struct aftermaths *aftermaths, struct aftermath *aftermath)
{
    AUTO(incident_clear) struct incident incident = {0};
    schema_copy(&incident_schema, &aftermath->incident, &incident);
    /* The note has counted the others of its storm. */
    incident.repeats = 0;
    string_list_clear(&incident.merged);
    add_ending(&incident, aftermath->ending);
    incident.priority = diagnose_death_priority(&incident);
    forget(aftermaths, aftermath);
    publish(aftermaths->parts->publisher, &incident);
}

void aftermaths_mark_exit(struct aftermaths *aftermaths, const struct exit_record *exit,
                          const struct watched_process *process)
{
    VEC_FOREACH(each, &aftermaths->list)
        each->has_gone_on |=
            !exit->status && exit->start_ns / 1000 > each->crashed_at &&
            (exit->parent_pid == each->parent_pid || exit->parent_pid == each->main_pid);
    struct aftermath *aftermath = find(aftermaths, exit->header.pid);
    if (!aftermath || !process || aftermath->main_start_ns != exit->start_ns)
        return;
    /* A crash of its own, or a hang, has raised the job's alarm. */
    if (process->has_crashed || !has_failed_of_crash(aftermath, exit, process) ||
        open_hangs_cover(aftermaths->parts->open_hangs,
                         process->job_key ?: job_key_from(process))) {
        forget(aftermaths, aftermath);
        return;
    }
    string_replace(&aftermath->ending, tell_ending(exit, process));
    if (is_read(aftermath))
        raise_alarm(aftermaths, aftermath);
}

void aftermaths_tick(struct aftermaths *aftermaths, uint64_t now)
{
    for (size_t i = aftermaths->list.count; i-- > 0;) {
        struct aftermath *aftermath = &aftermaths->list.items[i];
        /* One whose worker is slow has yet to be told how it ended. */
        if (now > aftermath->crashed_at + (aftermath->ending ? HOUR : TIME_TO_FAIL))
            forget(aftermaths, aftermath);
    }
    state_file_save(&aftermaths->file, aftermaths);
}

void aftermaths_keep_in(struct aftermaths *aftermaths, const char *path)
{
    struct aftermaths stored = {0};
    state_file_load(&aftermaths->file, path, &stored);
    aftermaths->file.has_changed = true;
    VEC_FOREACH(aftermath, &stored.list) {
        const struct watched_process *main =
            table_find(aftermaths->parts->table, aftermath->main_pid);
        if (!main || main->sample.start_ns != aftermath->main_start_ns)
            log_info(
                "pid %u ended while mlmon was not running, so the crash of pid %u stays a note",
                aftermath->main_pid, aftermath->pid);
        else if (is_read(aftermath) && !find(aftermaths, main->pid) &&
                 aftermaths->list.count < MAX_AFTERMATHS)
            VEC_PUSH(&aftermaths->list, TAKE(*aftermath));
    }
    schema_clear(&aftermaths_schema, &stored);
}

struct aftermaths *aftermaths_new(const struct parts *parts)
{
    struct aftermaths *aftermaths = NEW(struct aftermaths);
    aftermaths->parts = parts;
    aftermaths->file = (struct state_file){&aftermaths_schema, "recent crashes stay notes"};
    return aftermaths;
}

void aftermaths_free(struct aftermaths *aftermaths)
{
    state_file_save(&aftermaths->file, aftermaths);
    free(aftermaths->file.path);
    schema_clear(&aftermaths_schema, aftermaths);
    free(aftermaths);
}
