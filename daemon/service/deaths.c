#include "service/deaths.h"

#include "base/alloc.h"
#include "death_records.h"
#include "diagnose/diagnose.h"
#include "model/signals.h"
#include "service/keeper.h"
#include "service/publisher.h"

/* A thread that is stuck in the kernel never takes its signal, and a core dump can take minutes. */
#define PATIENCE_FOR_THREADS (250 * MILLISECOND)
#define MAX_HELD_BYTES (64 * MIB)

struct death {
    struct deaths *owner;
    struct death_record head;
    struct text records;
    size_t size;
    uint32_t thread_count;
    uint64_t latest_record_at;
    struct process known; /* what the daemon knew of it, which is forgotten at its exit */
};

struct deaths {
    struct service *service;
    sd_event_source *timer;
    VEC(struct death *) collecting;
    size_t being_read, held_bytes;
};

static void report(struct death *death, struct process *process)
{
    process_identify(process, &death->head.process.sample);
    if (!process->signal.name)
        signal_describe(&death->head.signal, death->head.tid, &process->signal);
    if (!process->exe)
        process->exe = TAKE(death->known.exe);
    SWAP(process->failed_loads, death->known.failed_loads);

    AUTO(incident_clear) struct incident incident = {0};
    VEC_PUSH(&incident.processes, TAKE(*process));
    diagnose_crash(&incident);
    publish(death->owner->service->publisher, &incident);
}

static void free_death(struct death *death)
{
    death->owner->held_bytes -= death->size;
    text_clear(&death->records);
    process_clear(&death->known);
    free(death);
}

static void on_read(void *context, const struct worker_result *result)
{
    struct death *death = context;
    struct process process = {0};
    worker_result_to_process(result, &process);
    report(death, &process);
    death->owner->being_read--;
    free_death(death);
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

static void hand_to_worker(struct deaths *deaths, size_t index)
{
    struct service *service = deaths->service;
    struct death *death = deaths->collecting.items[index];
    VEC_REMOVE(&deaths->collecting, index);
    const struct watched_process *watched =
        table_find_same(&service->table, &death->head.process.sample);
    if (watched) {
        table_report(watched, 0, clock_monotonic(), &death->known);
        load_history_write_running(&watched->loads, &death->records);
    }
    deaths->being_read++;
    if (deaths->held_bytes > MAX_HELD_BYTES) {
        on_read(death, &(struct worker_result){.failure = "had too many crashes waiting"});
        return;
    }

    int fds[MAX_WORKER_FDS];
    const size_t fd_count = find_held_files(death, fds);
    workers_submit(service->workers, &(struct worker_request){
                                         .task = TASK_DEATH,
                                         .pid = death->head.process.sample.header.pid,
                                         .input = TAKE(death->records),
                                         .fds = fds,
                                         .fd_count = fd_count,
                                         .is_urgent = true,
                                         .done = on_read,
                                         .context = death,
                                     });
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct deaths *deaths = context;
    probes_drain(deaths->service->probes);
    for (size_t i = deaths->collecting.count; i-- > 0;) {
        const uint64_t due = deaths->collecting.items[i]->latest_record_at + PATIENCE_FOR_THREADS;
        if (due <= clock_monotonic())
            hand_to_worker(deaths, i);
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

static void begin_death(struct deaths *deaths, const struct death_record *head)
{
    struct service *service = deaths->service;
    const uint64_t now = clock_monotonic();
    if (workers_own(service->workers, &head->process.sample))
        return;
    deaths_note_exit(deaths, head->process.sample.header.pid);
    table_note(&service->table, &head->process.sample, now)->has_crashed = true;
    struct death *death = NEW(struct death);
    *death = (struct death){.owner = deaths, .head = *head};
    VEC_PUSH(&deaths->collecting, death);
    timer_advance(deaths->timer, now + PATIENCE_FOR_THREADS);
}

void deaths_add_record(struct deaths *deaths, const struct record *record)
{
    if (record->header.type == RECORD_DEATH) {
        const struct death_record head = RECORD_AS(death_record, record);
        begin_death(deaths, &head);
    }
    const size_t index = find_death(deaths, record->header.pid);
    if (index == deaths->collecting.count)
        return;
    struct death *death = deaths->collecting.items[index];
    text_append(&death->records, record->bytes, record->header.size);
    death->size += record->header.size;
    deaths->held_bytes += record->header.size;
    if (record->header.type == RECORD_DEATH || record->header.type == RECORD_DEATH_THREAD)
        death->latest_record_at = clock_monotonic();
    if (record->header.type == RECORD_DEATH_THREAD &&
        ++death->thread_count == death->head.process.sample.thread_count)
        hand_to_worker(deaths, index);
}

void deaths_note_exit(struct deaths *deaths, uint32_t pid)
{
    const size_t index = find_death(deaths, pid);
    if (index < deaths->collecting.count)
        hand_to_worker(deaths, index);
}

bool deaths_are_pending(const struct deaths *deaths)
{
    return deaths->collecting.count || deaths->being_read;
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
    while (deaths->collecting.count) {
        struct death *death = deaths->collecting.items[--deaths->collecting.count];
        deaths->being_read++;
        on_read(death, &(struct worker_result){.failure = "was stopped with mlmon"});
    }
    VEC_FREE(&deaths->collecting);
    sd_event_source_disable_unref(deaths->timer);
    free(deaths);
}
