#include "service/crash/deaths.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "model/signals.h"
#include "service/crash/caught_deaths.h"
#include "service/crash/storms.h"
#include "service/crash/terminations.h"
#include "service/process/identities.h"
#include "service/process/jobs.h"
#include "service/process/selections.h"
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
    const struct crash_needs *needs;
    sd_event_source *timer;
    VEC(struct death *) collecting;
    struct caught_deaths caught;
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

static bool is_worth_reading(struct deaths *deaths, struct death *death,
                             const struct watched_process *watched)
{
    const struct crash_needs *needs = deaths->needs;
    const struct cursor records = cursor_over(death->records.data, death->records.length);
    if (selections_judge_death(&needs->config->selectors, &death->head.process, records) ==
        SELECTION_IGNORE)
        return false;
    if (death_is_kill(death) && is_our_own_signal(needs, &death->head.signal))
        return false;
    if (death->head.signal.number == SIGTERM)
        return terminations_claim(&deaths->terminations, needs, watched, &death->head.signal);
    return !death_is_kill(death) || death_is_oom_kill(death) ||
           (death->head.is_job && !is_routine_kill(needs->table, &death->head));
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

static void pass_on(struct deaths *deaths, struct death *death)
{
    const struct watched_process *watched =
        table_find_same(deaths->needs->table, &death->head.process.sample);
    if (!is_worth_reading(deaths, death, watched)) {
        death_free(death);
        return;
    }
    if (watched) {
        table_report(watched, 0, clock_monotonic(), &death->known);
        load_history_write_running(&watched->loads, &death->records);
        identity_complete(&death->remains.environment, &watched->environment);
        identity_complete(&death->remains.group_rank, &watched->group_rank);
        death->owner = tell_owner(deaths->needs->table, watched);
        death->remains.is_launcher = watched->is_launcher;
        if (!death->remains.has_placement)
            identity_complete(&death->remains.placement, &watched->placement);
        death->remains.job_key = job_key_of(deaths->needs->table, watched);
        death->remains.has_placement |= watched->has_placement;
    }
    storms_add(deaths->storms, death);
}

static void finish_collecting(struct deaths *deaths, size_t index)
{
    struct death *death = deaths->collecting.items[index];
    VEC_REMOVE(&deaths->collecting, index);
    if (death->head.is_caught)
        caught_deaths_hold(&deaths->caught, death);
    else
        pass_on(deaths, death);
}

static void forget_caught_fault(struct deaths *deaths, uint32_t pid)
{
    struct death *death = caught_deaths_take(&deaths->caught, pid);
    if (death)
        death_free(death);
}

/* The record of the process's exit may have come first. */
static void confirm_caught_fault(struct deaths *deaths, uint32_t pid)
{
    struct death *death = caught_deaths_take(&deaths->caught, pid);
    if (death)
        pass_on(deaths, death);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct deaths *deaths = context;
    probes_drain(deaths->needs->probes);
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
    const struct watched_process *watched = table_find_same(deaths->needs->table, process);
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

static void begin_death(struct deaths *deaths, const struct death_record *head)
{
    const struct crash_needs *needs = deaths->needs;
    const uint64_t now = clock_monotonic();
    const bool is_final = head->signal.number && !head->is_caught;
    if (workers_own(needs->workers, &head->process.sample) || (is_final && is_echo(deaths, head)))
        return;
    finish_collecting_of(deaths, head->process.sample.header.pid);
    forget_caught_fault(deaths, head->process.sample.header.pid);
    /* One that outlives its SIGKILL is stuck, and still worth a look. */
    struct watched_process *process = table_add(needs->table, &head->process.sample, now);
    process->has_crashed |= is_final && !signal_is_kill(head->signal.number);
    process->has_raised |= !head->signal.number;
    VEC_PUSH(&deaths->collecting, death_new(needs, head));
    timer_advance(deaths->timer, now + PATIENCE_FOR_THREADS);
}

/* The OOM killer names its victim only after the signal, though before the victim can exit. */
static bool is_complete(const struct death *death)
{
    const bool may_yet_be_oom =
        death_is_kill(death) && !death->head.signal.sender_comm[0] && !death_is_oom_kill(death);
    const uint32_t expected = death->head.is_caught || death_is_exception(death)
                                  ? 1
                                  : process_live_threads(&death->head.process.sample);
    return death->thread_count == expected && !may_yet_be_oom;
}

void deaths_add_record(struct deaths *deaths, const struct record *record)
{
    if (record->header.type == RECORD_DEATH) {
        const struct death_record head = RECORD_AS(death_record, record);
        begin_death(deaths, &head);
    } else if (record->header.type == RECORD_EXIT_IN_HANDLER) {
        confirm_caught_fault(deaths, record->header.pid);
        return;
    }
    const size_t index = find_death(deaths, record->header.pid);
    if (index == deaths->collecting.count ||
        (record->header.type == RECORD_DEATH_STDERR && !deaths->needs->config->quote_stderr))
        return;
    struct death *death = deaths->collecting.items[index];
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

void deaths_mark_exit(struct deaths *deaths, struct watched_process *process)
{
    finish_collecting_of(deaths, process->pid);
    terminations_mark_exit(&deaths->terminations, deaths->needs, process);
}

void deaths_tick(struct deaths *deaths)
{
    caught_deaths_expire(&deaths->caught, clock_monotonic());
    storms_settle(deaths->storms, false);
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

struct deaths *deaths_new(const struct crash_needs *needs)
{
    struct deaths *deaths = NEW(struct deaths);
    deaths->needs = needs;
    deaths->timer = timer_add(needs->loop, on_timer, deaths);
    deaths->queue = death_queue_new(needs);
    deaths->storms = storms_new(needs, deaths->queue);
    return deaths;
}

void deaths_free(struct deaths *deaths)
{
    VEC_FOREACH(death, &deaths->collecting) {
        if ((*death)->head.is_caught)
            death_free(*death);
        else
            death_publish_unread(deaths->needs, *death, WORKER_WAS_STOPPED);
    }
    caught_deaths_expire(&deaths->caught, UINT64_MAX);
    VEC_FREE(&deaths->collecting);
    storms_free(deaths->storms);
    death_queue_free(deaths->queue);
    sd_event_source_disable_unref(deaths->timer);
    free(deaths);
}
