#include "service/process/table.h"

#include <signal.h>

#include "base/alloc.h"
#include "model/records.h"

static size_t process_position(const struct table *table, uint32_t pid)
{
    return VEC_COUNT_BEFORE(&table->processes, process, (*process)->pid < pid);
}

static size_t thread_position(const struct watched_process *process, uint32_t tid)
{
    return VEC_COUNT_BEFORE(&process->threads, thread, thread->tid < tid);
}

struct watched_process *table_find(const struct table *table, uint32_t pid)
{
    const size_t at = process_position(table, pid);
    const bool found = at < table->processes.count && table->processes.items[at]->pid == pid;
    return found ? table->processes.items[at] : NULL;
}

struct watched_thread *table_find_thread(const struct watched_process *process, uint32_t tid)
{
    const size_t at = thread_position(process, tid);
    const bool found = at < process->threads.count && process->threads.items[at].tid == tid;
    return found ? &process->threads.items[at] : NULL;
}

struct watched_thread *table_thread_of(const struct table *table, struct thread_id id)
{
    const struct watched_process *process = table_find(table, id.pid);
    return process ? table_find_thread(process, id.tid) : NULL;
}

struct watched_thread *table_main_thread(const struct watched_process *process)
{
    return table_find_thread(process, process->sample.live_tid);
}

int table_terminal_stop(const struct watched_process *process)
{
    const int signal = process->is_paused && !process->is_traced ? process->stop_signal : 0;
    return signal == SIGTTIN || signal == SIGTTOU ? signal : 0;
}

static void clear_process(struct watched_process *process)
{
    VEC_FREE(&process->threads);
    load_history_clear(&process->loads);
    string_list_clear(&process->cgroups);
    free(process->looks.note.why);
    free(process->looks.noted_line);
    free(process->looks.lock_waiter.why);
    identity_clear(&process->placement);
    identity_clear(&process->environment);
    identity_clear(&process->group_rank);
    free(process->exe);
    free(process->command);
}

static void free_process(struct watched_process *process)
{
    clear_process(process);
    free(process);
}

void table_clear(struct table *table)
{
    VEC_FOREACH(process, &table->processes)
        free_process(*process);
    VEC_FREE(&table->processes);
}

void table_forget(struct table *table, uint32_t pid)
{
    struct watched_process *process = table_find(table, pid);
    if (!process)
        return;
    if (table->on_forget)
        table->on_forget(table->context, process);
    VEC_REMOVE(&table->processes, process_position(table, pid));
    free_process(process);
}

/* All that was known of it was about another program. */
static void restart_process(struct watched_process *process, const struct process_sample *sample,
                            uint64_t now)
{
    clear_process(process);
    *process =
        (struct watched_process){.pid = sample->header.pid, .sample = *sample, .first_seen = now};
}

struct watched_process *table_add(struct table *table, const struct process_sample *sample,
                                  uint64_t now)
{
    const uint32_t pid = sample->header.pid;
    struct watched_process *process = table_find(table, pid);
    if (process && process->sample.start_ns != sample->start_ns) {
        table_forget(table, pid);
        process = NULL;
    }
    if (!process) {
        process = NEW(struct watched_process);
        VEC_INSERT(&table->processes, process_position(table, pid), process);
    }
    /* A record from the ring can be older than the latest scan, and than an exec. */
    if (!process->pid || process->sample.exec_count < sample->exec_count)
        restart_process(process, sample, now);
    else if (process->sample.exec_count == sample->exec_count)
        process->sample = *sample;
    process->is_traced = process->sample.is_traced;
    process->scan = table->scan;
    return process;
}

struct watched_process *table_find_same(const struct table *table,
                                        const struct process_sample *sample)
{
    struct watched_process *process = table_find(table, sample->header.pid);
    return process && process_sample_is_same(&process->sample, sample) ? process : NULL;
}

/* Threads come in the order of their ids, so each is usually the one after `previous`. */
static size_t update_thread(struct watched_process *process, size_t previous,
                            const struct thread_sample *sample, uint64_t now)
{
    const bool is_next = previous + 1 < process->threads.count &&
                         process->threads.items[previous + 1].tid == sample->tid;
    struct watched_thread *thread =
        is_next ? &process->threads.items[previous + 1] : table_find_thread(process, sample->tid);
    if (!thread)
        thread = VEC_INSERT(&process->threads, thread_position(process, sample->tid),
                            (struct watched_thread){0});
    if (thread->sampled_at && sample->cpu_ns > thread->cpu_ns)
        process->cpu_ns += sample->cpu_ns - thread->cpu_ns;
    motion_update(thread, sample, process->newly_printed_bytes, now);
    thread->pc = sample->pc;
    thread->scan = process->scan;
    return thread - process->threads.items;
}

static void finish_process(struct watched_process *process, uint64_t now)
{
    size_t kept = 0;
    const bool was_paused = process->is_paused;
    process->is_paused = false;
    VEC_FOREACH(thread, &process->threads) {
        if (thread->scan != process->scan)
            continue;
        process->is_paused |= thread->state == THREAD_PAUSED;
        if (thread != &process->threads.items[kept++])
            process->threads.items[kept - 1] = *thread;
    }
    process->threads.count = kept;
    if (process->is_paused && !was_paused)
        process->paused_at = now;
    if ((process->is_paused || was_paused) && !table_terminal_stop(process)) {
        process->resumed_at = now;
        VEC_FOREACH(thread, &process->threads)
            motion_restart(thread, now);
    }
}

void table_add_processes(struct table *table, const void *records, size_t size, uint64_t now)
{
    struct record record;
    for (struct cursor cursor = cursor_over(records, size); record_next(&cursor, &record);) {
        if (record.header.type == RECORD_PROCESS_SAMPLE) {
            const struct process_sample sample = RECORD_AS(process_sample, &record);
            struct watched_process *process = table_add(table, &sample, now);
            process->catches_termination = sample.catches_termination;
            process->stop_signal = sample.stop_signal;
            process->newly_printed_bytes =
                sample.printed_bytes - MIN(sample.printed_bytes, process->printed_bytes);
            process->printed_bytes = sample.printed_bytes;
            process->resident_bytes = sample.resident_bytes;
            process->least_resident_bytes =
                MIN(process->least_resident_bytes ?: UINT64_MAX, sample.resident_bytes);
        }
    }
}

void table_update(struct table *table, const void *records, size_t size, uint64_t now)
{
    struct record record;
    table->scan++;
    /* Processes first: once ids have wrapped, a thread can come before its process. */
    table_add_processes(table, records, size, now);
    struct watched_process *process = NULL;
    size_t previous = 0;
    for (struct cursor cursor = cursor_over(records, size); record_next(&cursor, &record);) {
        if (record.header.type != RECORD_THREAD_SAMPLE)
            continue;
        if (!process || process->pid != record.header.pid)
            process = table_find(table, record.header.pid);
        const struct thread_sample sample = RECORD_AS(thread_sample, &record);
        if (process)
            previous = update_thread(process, previous, &sample, now);
    }
    VEC_FOREACH(each, &table->processes) {
        (*each)->cpu_permille = TAKE((*each)->cpu_ns) / MAX(now - table->scanned_at, 1);
        finish_process(*each, now);
    }
    table->scanned_at = now;
}

void table_forget_unseen(struct table *table)
{
    for (size_t i = table->processes.count; i-- > 0;)
        if (table->processes.items[i]->scan != table->scan)
            table_forget(table, table->processes.items[i]->pid);
}

static const char *tell_unseen_loads(const struct table *table,
                                     const struct watched_process *watched)
{
    if (!table->loads_seen_since)
        return "all, since dlopen is not watched";
    return watched->sample.start_ns / 1000 < table->loads_seen_since
               ? "those from before mlmon watched it"
               : NULL;
}

void table_report(const struct table *table, const struct watched_process *watched,
                  uint64_t patience, uint64_t now, struct process *process)
{
    process_identify(process, &watched->sample);
    if (!process->exe)
        process->exe = string_copy(watched->exe);
    if (!process->command)
        process->command = string_copy(watched->command);
    load_history_report(&watched->loads, now, process);
    string_replace(&process->unseen_loads, string_copy(tell_unseen_loads(table, watched)));
    process->threads_left_behind = watched->threads_left_behind;

    VEC_FOREACH(thread, &process->threads) {
        const struct watched_thread *history = table_find_thread(watched, thread->tid);
        const struct thread_motion motion =
            history ? motion_of(history, patience) : (struct thread_motion){MOTION_WORKING, now};
        thread->motion = motion.motion;
        thread->motion_ms = (now - MIN(now, motion.since)) / 1000;
    }
}

void table_remember(const struct watched_process *process, struct thread_finding *finding,
                    uint32_t tid, char *why)
{
    const struct watched_thread *thread = table_find_thread(process, tid);
    free(finding->why);
    *finding = (struct thread_finding){tid, thread ? thread->place : 0};
    finding->why = why;
}
