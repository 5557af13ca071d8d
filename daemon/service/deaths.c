#include "service/deaths.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "death_records.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/identities.h"
#include "service/keeper.h"
#include "service/publisher.h"
#include "service/selections.h"
#include "watch/crash_signature.h"

/* A thread that is stuck in the kernel never takes its signal, and a core dump can take minutes. */
#define PATIENCE_FOR_THREADS (250 * MILLISECOND)
/* A kill is heard of as it is sent, and a node that is short of memory is slow. */
#define PATIENCE_FOR_KILLED (2 * SECOND)
#define MAX_WAITING_PER_USER 32
#define MAX_BYTES_PER_USER (64 * MIB)
#define READS_PER_SITE 5
#define SITE_WINDOW (10 * SECOND)
#define MAX_SITES 256
#define ECHOES_EXPECTED 32

struct death {
    struct deaths *owner;
    struct death_record head;
    struct oom_record oom; /* zero unless the OOM killer chose it */
    struct text records;
    size_t size;
    uint32_t thread_count;
    uint32_t repeats; /* how many crashes it stands for */
    uint64_t latest_record_at;
    struct watched_process remains; /* its identity, which is forgotten at its exit */
    bool is_read;
    struct process report;
    struct process known; /* what the daemon knew of it, which is forgotten at its exit */
};

/* Crashes that look alike before they are read. After the first few, only the latest of each window
 * is read, for them all. */
struct site {
    uint64_t signature, window_end;
    uint32_t reads;
    struct death *latest;
};

/* A parent whose child has died of a signal. */
struct echo {
    uint32_t pid;
    int signal;
};

struct deaths {
    struct echo echoes[ECHOES_EXPECTED];
    size_t echo_count;
    struct service *service;
    sd_event_source *timer;
    VEC(struct death *) collecting, being_read;
    VEC(struct site) sites;
};

static bool is_kill(const struct death *death)
{
    return death->head.signal.number == SIGKILL;
}

static bool is_oom_kill(const struct death *death)
{
    return death->oom.header.type == RECORD_DEATH_OOM;
}

static uint64_t patience_ends_at(const struct death *death)
{
    return death->latest_record_at + (is_kill(death) ? PATIENCE_FOR_KILLED : PATIENCE_FOR_THREADS);
}

static void report(struct death *death, struct process *process)
{
    process_identify(process, &death->head.process.sample);
    if (!process->signal.name)
        signal_describe(&death->head.signal, death->head.tid, &process->signal);
    if (!process->exe)
        process->exe = TAKE(death->known.exe);
    SWAP(process->failed_loads, death->known.failed_loads);
    identities_complete(death->owner->service->identities, &death->remains, process->uid,
                        &process->identity);
    free(TAKE(process->oom).cgroup);
    if (is_oom_kill(death))
        oom_describe(&death->oom, &process->oom);

    AUTO(incident_clear)
    struct incident incident = {.repeats = death->repeats > 1 ? death->repeats : 0};
    VEC_PUSH(&incident.processes, TAKE(*process));
    if (is_kill(death))
        diagnose_kill(&incident);
    else
        diagnose_crash(&incident);
    publish_death(death->owner->service->publisher, &incident,
                  death->head.process.sample.start_ns / 1000);
}

static void free_death(struct death *death)
{
    text_clear(&death->records);
    process_clear(&death->known);
    string_list_clear(&death->remains.cgroups);
    identity_clear(&death->remains.placement);
    identity_clear(&death->remains.environment);
    free(death);
}

/* Siblings are reported in the order in which they died, since the first is the cause. */
static bool waits_for_sibling(const struct deaths *deaths, size_t index)
{
    const struct process_sample *process = &deaths->being_read.items[index]->head.process.sample;
    for (size_t i = 0; i < index; i++) {
        const struct process_sample *earlier = &deaths->being_read.items[i]->head.process.sample;
        if (earlier->parent_pid == process->parent_pid && earlier->uid == process->uid)
            return true;
    }
    return false;
}

static void report_unread(struct death *death, const char *why)
{
    worker_result_to_process(&(struct worker_result){.failure = why}, &death->report);
    report(death, &death->report);
    free_death(death);
}

static void on_read(void *context, const struct worker_result *result)
{
    struct death *death = context;
    struct deaths *deaths = death->owner;
    worker_result_to_process(result, &death->report);
    death->is_read = true;
    for (size_t i = 0; i < deaths->being_read.count;) {
        death = deaths->being_read.items[i];
        if (!death->is_read || waits_for_sibling(deaths, i)) {
            i++;
            continue;
        }
        VEC_REMOVE(&deaths->being_read, i);
        report(death, &death->report);
        free_death(death);
    }
}

static size_t find_held_files(const struct death *death, int fds[MAX_WORKER_FDS])
{
    const struct keeper *keeper = death->owner->service->keeper;
    size_t count = keeper_root(keeper, &death->head.process.root, fds);
    struct cursor cursor = cursor_over(death->records.data, death->records.length);
    for (struct record record; count < MAX_WORKER_FDS && record_next(&cursor, &record);) {
        if (record.header.type != RECORD_DEATH_MAPPING)
            continue;
        const struct mapping_record mapping = RECORD_AS(mapping_record, &record);
        fds[count] =
            mapping.flags & MAPPING_DELETED ? keeper_deleted_file(keeper, &mapping.file) : -1;
        count += fds[count] >= 0;
    }
    return count;
}

static bool has_user_room(const struct deaths *deaths, uint32_t uid)
{
    size_t count = 0, bytes = 0;
    VEC_FOREACH(death, &deaths->being_read) {
        count += (*death)->head.process.sample.uid == uid;
        bytes += (*death)->head.process.sample.uid == uid ? (*death)->size : 0;
    }
    return count < MAX_WAITING_PER_USER && bytes < MAX_BYTES_PER_USER;
}

static void hand_to_worker(struct deaths *deaths, struct death *death)
{
    const struct process_sample *process = &death->head.process.sample;
    if (!has_user_room(deaths, process->uid)) {
        report_unread(death, "had too many crashes waiting");
        return;
    }
    int fds[MAX_WORKER_FDS];
    const size_t fd_count = find_held_files(death, fds);
    VEC_PUSH(&deaths->being_read, death);
    workers_submit(deaths->service->workers, &(struct worker_request){
                                                 .task = TASK_DEATH,
                                                 .pid = process->header.pid,
                                                 .uid = process->uid,
                                                 .input = TAKE(death->records),
                                                 .fds = fds,
                                                 .fd_count = fd_count,
                                                 .is_urgent = true,
                                                 .done = on_read,
                                                 .context = death,
                                             });
}

static void end_window(struct deaths *deaths, size_t index)
{
    struct site *site = &deaths->sites.items[index];
    site->window_end = clock_monotonic() + SITE_WINDOW;
    if (site->latest)
        hand_to_worker(deaths, TAKE(site->latest));
    else
        VEC_REMOVE(&deaths->sites, index);
}

static struct site *site_of(struct deaths *deaths, const struct death *death)
{
    const uint64_t signature =
        hash_number(crash_signature(cursor_over(death->records.data, death->records.length)),
                    is_oom_kill(death));
    VEC_FOREACH(site, &deaths->sites)
        if (site->signature == signature)
            return site;
    while (deaths->sites.count == MAX_SITES)
        end_window(deaths, 0);
    return VEC_PUSH(&deaths->sites, (struct site){signature, clock_monotonic() + SITE_WINDOW});
}

static void finish_collecting(struct deaths *deaths, size_t index)
{
    struct death *death = deaths->collecting.items[index];
    VEC_REMOVE(&deaths->collecting, index);
    const enum selection selection =
        selections_judge_death(deaths->service, &death->head.process,
                               cursor_over(death->records.data, death->records.length));
    if (selection == SELECTION_IGNORE ||
        (is_kill(death) && !is_oom_kill(death) && !death->head.is_job)) {
        free_death(death);
        return;
    }
    const struct watched_process *watched =
        table_find_same(&deaths->service->table, &death->head.process.sample);
    if (watched) {
        table_report(watched, 0, clock_monotonic(), &death->known);
        load_history_write_running(&watched->loads, &death->records);
        identity_complete(&death->remains.environment, &watched->environment);
        if (!death->remains.has_placement)
            identity_complete(&death->remains.placement, &watched->placement);
        death->remains.has_placement |= watched->has_placement;
    }

    struct site *site = site_of(deaths, death);
    timer_advance(deaths->timer, site->window_end);
    if (site->reads < READS_PER_SITE) {
        site->reads++;
        hand_to_worker(deaths, death);
        return;
    }
    death->repeats = site->latest ? site->latest->repeats + 1 : 1;
    if (site->latest)
        free_death(site->latest);
    site->latest = death;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct deaths *deaths = context;
    probes_drain(deaths->service->probes);
    const uint64_t now = clock_monotonic();
    for (size_t i = deaths->collecting.count; i-- > 0;) {
        const uint64_t due = patience_ends_at(deaths->collecting.items[i]);
        if (due <= now)
            finish_collecting(deaths, i);
        else
            timer_advance(deaths->timer, due);
    }
    for (size_t i = deaths->sites.count; i-- > 0;)
        if (deaths->sites.items[i].window_end <= now)
            end_window(deaths, i);
    VEC_FOREACH(site, &deaths->sites)
        timer_advance(deaths->timer, site->window_end);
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

/* timeout, sudo and unshare pass on how their child died by raising its signal themselves. */
static bool is_echo(struct deaths *deaths, const struct death_record *head)
{
    const struct process_sample *process = &head->process.sample;
    const struct watched_process *watched = table_find_same(&deaths->service->table, process);
    bool is_expected = false;
    ARRAY_FOREACH(echo, deaths->echoes)
        is_expected |= echo->pid == process->header.pid && echo->signal == head->signal.number;
    deaths->echoes[deaths->echo_count++ % ECHOES_EXPECTED] =
        (struct echo){process->parent_pid, head->signal.number};
    return is_expected && head->signal.sender_pid == process->header.pid &&
           process->thread_count == 1 && !(watched && watched->is_job);
}

static void begin_death(struct deaths *deaths, const struct death_record *head)
{
    struct service *service = deaths->service;
    const uint64_t now = clock_monotonic();
    if (workers_own(service->workers, &head->process.sample) || is_echo(deaths, head))
        return;
    deaths_note_exit(deaths, head->process.sample.header.pid);
    /* One that outlives its SIGKILL is stuck, and still worth a look. */
    table_note(&service->table, &head->process.sample, now)->has_crashed |=
        head->signal.number != SIGKILL;
    struct death *death = NEW(struct death);
    *death = (struct death){.owner = deaths, .head = *head};
    VEC_PUSH(&deaths->collecting, death);
    timer_advance(deaths->timer, now + PATIENCE_FOR_THREADS);
}

/* The OOM killer names its victim only after the signal, though before the victim can exit. */
static bool is_complete(const struct death *death)
{
    const bool may_yet_be_oom =
        is_kill(death) && !death->head.signal.sender_comm[0] && !is_oom_kill(death);
    return death->thread_count == process_live_threads(&death->head.process.sample) &&
           !may_yet_be_oom;
}

void deaths_add_record(struct deaths *deaths, const struct record *record)
{
    if (record->header.type == RECORD_DEATH) {
        const struct death_record head = RECORD_AS(death_record, record);
        begin_death(deaths, &head);
    }
    const size_t index = find_death(deaths, record->header.pid);
    if (index == deaths->collecting.count ||
        (record->header.type == RECORD_DEATH_STDERR && !deaths->service->config.quote_stderr))
        return;
    struct death *death = deaths->collecting.items[index];
    text_append(&death->records, record->bytes, record->header.size);
    death->size += record->header.size;
    if (record->header.type == RECORD_DEATH || record->header.type == RECORD_DEATH_THREAD)
        death->latest_record_at = clock_monotonic();
    if (record->header.type == RECORD_DEATH) {
        death->remains.sample = death->head.process.sample;
        identities_learn(deaths->service->identities, &death->remains);
    }
    if (record->header.type == RECORD_DEATH_PLACEMENT)
        identities_place(&death->remains, record);
    if (record->header.type == RECORD_DEATH_OOM)
        death->oom = RECORD_AS(oom_record, record);
    death->thread_count += record->header.type == RECORD_DEATH_THREAD;
    if (is_complete(death))
        finish_collecting(deaths, index);
}

void deaths_note_exit(struct deaths *deaths, uint32_t pid)
{
    const size_t index = find_death(deaths, pid);
    if (index < deaths->collecting.count)
        finish_collecting(deaths, index);
}

bool deaths_hurry(struct deaths *deaths)
{
    for (size_t i = deaths->sites.count; i-- > 0;)
        end_window(deaths, i);
    return deaths->collecting.count || deaths->being_read.count;
}

struct deaths *deaths_new(struct service *service)
{
    struct deaths *deaths = NEW(struct deaths);
    deaths->service = service;
    deaths->timer = timer_add(service->loop, on_timer, deaths);
    return deaths;
}

void deaths_free(struct deaths *deaths)
{
    static const char stopped[] = "was stopped with mlmon";
    VEC_FOREACH(death, &deaths->collecting)
        report_unread(*death, stopped);
    VEC_FOREACH(site, &deaths->sites)
        if (site->latest)
            report_unread(site->latest, stopped);
    VEC_FREE(&deaths->collecting);
    VEC_FREE(&deaths->being_read);
    VEC_FREE(&deaths->sites);
    sd_event_source_disable_unref(deaths->timer);
    free(deaths);
}
