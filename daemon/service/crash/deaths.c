#include "service/crash/deaths.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "model/signals.h"
#include "service/crash/aftermaths.h"
#include "service/crash/load_notes.h"
#include "service/crash/storms.h"
#include "service/crash/terminations.h"
#include "service/process/identities.h"
#include "service/process/jobs.h"
#include "service/process/libraries.h"
#include "service/process/selections.h"
#include "service/process/stderr_input.h"
#include "sys/timer.h"

/* A thread that is stuck in the kernel never takes its signal, and a core dump can take minutes. */
#define PATIENCE_FOR_THREADS (250 * MILLISECOND)
/* A kill is heard of as it is sent, and a node that is short of memory is slow. */
#define PATIENCE_FOR_KILLED (2 * SECOND)
#define PROMPT_ECHO_NS (SECOND * 1000)
#define ECHOES_EXPECTED 32
#define ANCESTORS_SEARCHED 8

/* A parent whose child has died of a signal. */
struct echo {
    uint32_t pid;
    int signal;
    uint64_t time_ns;
};

struct deaths {
    struct echo echoes[ECHOES_EXPECTED];
    size_t echo_count;
    const struct parts *parts;
    sd_event_source *timer;
    VEC(struct death *) collecting;
    struct terminations terminations;
    struct storms *storms;
    struct death_queue *queue;
};

static uint64_t patience_ends_at(const struct death *death)
{
    return death->latest_record_at +
           (death_is_kill(death) ? PATIENCE_FOR_KILLED : PATIENCE_FOR_THREADS);
}

/* A job ends its own children at a timeout or a restart, and whole groups of them, as a debugger
 * ends what it ran. A rank's end is part of its job's story. */
static bool is_routine_kill(const struct table *table, const struct death_record *head)
{
    const struct watched_process *victim = table_find_same(table, &head->process.sample);
    const struct watched_process *ancestor = table_find(table, head->process.sample.parent_pid);
    for (int i = 0; i < ANCESTORS_SEARCHED && ancestor && ancestor->pid != head->signal.sender_pid;
         i++)
        ancestor = table_find(table, ancestor->sample.parent_pid);
    return ancestor && ancestor->pid == head->signal.sender_pid &&
           (job_key_of(table, ancestor) || head->process.sample.is_traced) &&
           !(victim && process_is_rank(table, victim));
}

static bool is_kill_news(struct deaths *deaths, struct death *death,
                         const struct watched_process *watched)
{
    const struct parts *parts = deaths->parts;
    if (is_our_own_signal(parts, &death->head.signal))
        return false;
    if (death->head.signal.number == SIGTERM)
        return terminations_claim(&deaths->terminations, parts, watched, &death->head.signal);
    return death_is_oom_kill(death) ||
           (death->head.is_job && !is_routine_kill(parts->table, &death->head));
}

/* It may be too young for a worker to have read its environment. */
static bool may_be_rank(const struct table *table, const struct watched_process *watched)
{
    const struct watched_process *parent = table_find(table, watched->sample.parent_pid);
    const bool is_fork = parent && parent->sample.exec_count == watched->sample.exec_count;
    return watched->is_job && !is_fork && !watched->environment.rank;
}

static void judge_crash(struct deaths *deaths, struct death *death,
                        const struct watched_process *watched)
{
    death->is_news = true;
    if (!watched)
        return;
    aftermaths_begin(deaths->parts->aftermaths, death, watched);
    death->is_news_if_rank = death->main_pid && may_be_rank(deaths->parts->table, watched);
    /* A wrapper has often exited already, and that record has woken nobody. */
    timer_advance(deaths->timer, 0);
}

/* Only the exit of a job's first process or of a rank is news: a job can get over a helper's. */
static void judge_exit(const struct table *table, struct death *death,
                       const struct watched_process *watched)
{
    death->is_news = watched->job_key == job_key_from(watched) || process_is_rank(table, watched);
    death->is_news_if_rank = !death->is_news && may_be_rank(table, watched);
}

static bool is_worth_reading(struct deaths *deaths, struct death *death,
                             struct watched_process *watched)
{
    const struct config *config = deaths->parts->config;
    if (death->head.is_exit && !death_is_crash(death) && !(watched && watched->is_job))
        return false;
    /* A launcher can pass on its rank's words. Once they are true, the end that follows is no news.
     */
    if (watched && (death->head.is_announced ? !watched->has_mpi : watched->has_announced_abort) &&
        !death_is_crash(death))
        return false;
    if (watched && death->head.is_announced)
        watched->has_announced_abort = true;
    if (death_is_crash(death) && config->watch_crashes)
        judge_crash(deaths, death, watched);
    else if (death_is_kill(death))
        death->is_news = config->watch_crashes && is_kill_news(deaths, death, watched);
    else if (watched && death_is_exit(death) && config->watch_exits)
        judge_exit(deaths->parts->table, death, watched);
    return death->is_news || death->is_news_if_rank || death->may_be_of_load ||
           (death->may_have_raised && config->watch_exceptions);
}

/* NULL unless it is a child that works for another process of its job. */
static char *tell_owner(const struct table *table, const struct watched_process *process)
{
    const struct watched_process *parent = table_find(table, process->sample.parent_pid);
    if (!parent || !parent->is_job || !parent->job_key || process_is_rank(table, process) ||
        parent->job_key != job_key_of(table, process))
        return NULL;
    const char *rank = string_or(parent->group_rank.rank, parent->environment.rank);
    if (rank && process_is_rank(table, parent))
        return string_format("it is a worker of rank %s (pid %u)", rank, parent->pid);
    return string_format("it is a worker of pid %u (%.*s)", parent->pid, COMM_SIZE,
                         parent->sample.comm);
}

static void add_what_is_known(const struct parts *parts, struct death *death,
                              struct watched_process *watched)
{
    /* It may have been too brief for a listing. */
    if (death->head.is_exit || death_is_crash(death)) {
        libraries_add_from_death(watched, death->head.process.code_start,
                                 cursor_over(death->records.data, death->records.length));
        if (death->head.is_job)
            libraries_mark_job(watched);
        jobs_place_early(parts->table, watched);
    }
    load_notes_add_to_death(parts, watched, death);
    identity_complete(&death->remains.environment, &watched->environment);
    identity_complete(&death->remains.group_rank, &watched->group_rank);
    identity_complete(&death->starter, job_starter_environment(parts->table, watched));
    death->owner = tell_owner(parts->table, watched);
    death->remains.is_launcher = watched->is_launcher;
    if (!death->remains.has_placement)
        identity_complete(&death->remains.placement, &watched->placement);
    death->remains.job_key = job_key_of(parts->table, watched);
    death->remains.has_placement |= watched->has_placement;
}

static void finish_collecting(struct deaths *deaths, size_t index)
{
    const struct parts *parts = deaths->parts;
    struct death *death = deaths->collecting.items[index];
    VEC_REMOVE(&deaths->collecting, index);
    struct watched_process *watched = table_find_same(parts->table, &death->head.process.sample);
    const bool is_ignored =
        selections_judge_death(&parts->config->selectors, &death->head.process,
                               cursor_over(death->records.data, death->records.length)) ==
        SELECTION_IGNORE;
    if (watched && !is_ignored)
        add_what_is_known(parts, death, watched);
    if (!is_ignored && is_worth_reading(deaths, death, watched))
        storms_add(deaths->storms, death);
    else
        death_free(death);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct deaths *deaths = context;
    probes_drain(deaths->parts->probes);
    const uint64_t now = clock_monotonic();
    for (size_t i = deaths->collecting.count; i-- > 0;) {
        const uint64_t due = patience_ends_at(deaths->collecting.items[i]);
        if (due <= now)
            finish_collecting(deaths, i);
        else
            timer_advance(deaths->timer, due);
    }
    return 0;
}

/* The index of the process among those being collected, or their count. */
static size_t find_death(const struct deaths *deaths, uint32_t pid)
{
    size_t i = 0;
    while (i < deaths->collecting.count &&
           deaths->collecting.items[i]->head.process.sample.header.pid != pid)
        i++;
    return i;
}

static void finish_collecting_of(struct deaths *deaths, uint32_t pid)
{
    const size_t index = find_death(deaths, pid);
    if (index < deaths->collecting.count)
        finish_collecting(deaths, index);
}

/* timeout, sudo, unshare and Apptainer pass on how their child died by raising its signal
 * themselves. A program with threads may have other reasons, unless it does so at once. */
static bool is_echo(struct deaths *deaths, const struct death_record *head)
{
    const struct process_sample *process = &head->process.sample;
    const struct watched_process *watched = table_find_same(deaths->parts->table, process);
    bool is_expected = false;
    ARRAY_FOREACH(echo, deaths->echoes)
        is_expected |=
            echo->pid == process->header.pid && echo->signal == head->signal.number &&
            echo->time_ns >= process->start_ns &&
            (process->thread_count == 1 || head->time_ns - echo->time_ns < PROMPT_ECHO_NS);
    deaths->echoes[deaths->echo_count++ % ECHOES_EXPECTED] =
        (struct echo){process->parent_pid, head->signal.number, head->time_ns};
    return is_expected && head->signal.sender_pid == process->header.pid &&
           !(watched && watched->is_job);
}

static void begin_death(struct deaths *deaths, struct death_record *head)
{
    const struct parts *parts = deaths->parts;
    const uint64_t now = clock_monotonic();
    terminations_find_request(parts, head);
    if (workers_own(parts->workers, &head->process.sample) ||
        (head->is_exit ? !head->exit_code && !head->signal.number : is_echo(deaths, head)))
        return;
    finish_collecting_of(deaths, head->process.sample.header.pid);
    struct watched_process *process = table_add(parts->table, &head->process.sample, now);
    const struct death *death = *VEC_PUSH(&deaths->collecting, death_new(parts, head));
    /* One that outlives its SIGKILL is stuck, and still worth a look. */
    process->has_crashed |= death_is_crash(death);
    timer_advance(deaths->timer, now + PATIENCE_FOR_THREADS);
}

/* The OOM killer names its victim only after the signal, though before the victim can exit. */
static bool is_complete(const struct death *death)
{
    const bool may_yet_be_oom =
        death_is_kill(death) && !death->head.signal.sender_comm[0] && !death_is_oom_kill(death);
    return death->thread_count == death_threads_expected(&death->head) && !may_yet_be_oom;
}

static bool tells_of(const struct stderr_record *tail, const char *phrase)
{
    return memmem(tail->text, STDERR_TAIL_SIZE, phrase, strlen(phrase)) != NULL;
}

/* The text is only searched here. A worker parses it. */
static void add_stderr(const struct config *config, struct death *death,
                       const struct record *record)
{
    struct stderr_record tail = RECORD_AS(stderr_record, record);
    death->may_have_raised |=
        tells_of(&tail, "  File ") || tells_of(&tail, "most recent call last");
    death->may_have_timed_out |= tells_of(&tail, "timeout") || tells_of(&tail, "imed out");
    stderr_input_add(&death->records, &tail, config);
}

void deaths_add_record(struct deaths *deaths, const struct record *record)
{
    if (record->header.type == RECORD_DEATH) {
        struct death_record head = RECORD_AS(death_record, record);
        begin_death(deaths, &head);
    }
    const size_t index = find_death(deaths, record->header.pid);
    if (index == deaths->collecting.count ||
        (record->header.type == RECORD_DEATH_STDERR_FILE && !deaths->parts->config->quote_stderr))
        return;
    struct death *death = deaths->collecting.items[index];
    if (record->header.type == RECORD_STDERR)
        add_stderr(deaths->parts->config, death, record);
    else
        text_append(&death->records, record->bytes, record->header.size);
    if (record->header.type == RECORD_DEATH || record->header.type == RECORD_DEATH_THREAD)
        death->latest_record_at = clock_monotonic();
    if (record->header.type == RECORD_DEATH_PLACEMENT)
        identities_place(&death->remains, record);
    if (record->header.type == RECORD_DEATH_OOM)
        death->oom = RECORD_AS(oom_record, record);
    death->thread_count += record->header.type == RECORD_DEATH_THREAD;
    if (is_complete(death))
        finish_collecting(deaths, index);
}

void deaths_mark_exit(struct deaths *deaths, const struct watched_process *process)
{
    finish_collecting_of(deaths, process->pid);
}

void deaths_tick(struct deaths *deaths)
{
    storms_settle(deaths->storms, false);
    aftermaths_tick(deaths->parts->aftermaths, clock_monotonic());
}

bool deaths_are_pending(const struct deaths *deaths)
{
    return deaths->collecting.count || death_queue_is_busy(deaths->queue);
}

bool deaths_hurry(struct deaths *deaths)
{
    storms_settle(deaths->storms, true);
    return deaths_are_pending(deaths);
}

struct deaths *deaths_new(const struct parts *parts)
{
    struct deaths *deaths = NEW(struct deaths);
    deaths->parts = parts;
    deaths->timer = timer_add(parts->loop, on_timer, deaths);
    deaths->queue = death_queue_new(parts);
    deaths->storms = storms_new(parts, deaths->queue);
    return deaths;
}

void deaths_free(struct deaths *deaths)
{
    VEC_FOREACH(death, &deaths->collecting) {
        (*death)->is_news = !death_is_exit(*death) && (*death)->head.signal.number != SIGINT;
        death_publish_unread(deaths->parts, *death, WORKER_WAS_STOPPED);
    }
    VEC_FREE(&deaths->collecting);
    storms_free(deaths->storms);
    death_queue_free(deaths->queue);
    sd_event_source_disable_unref(deaths->timer);
    free(deaths);
}
