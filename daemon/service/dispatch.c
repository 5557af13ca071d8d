#include "service/dispatch.h"

#include "life_records.h"
#include "service/crash/aftermaths.h"
#include "service/crash/load_notes.h"
#include "service/process/libraries.h"

/* For the records that start with a process_sample. */
static struct watched_process *add_process(struct service *service, const struct record *record)
{
    const struct process_sample sample = RECORD_AS(process_sample, record);
    return table_add(&service->table, &sample, clock_monotonic());
}

static void on_fork(struct service *service, const struct record *record)
{
    const struct fork_record fork = RECORD_AS(fork_record, record);
    struct watched_process *child = add_process(service, record);
    child->threads_left_behind = fork.parent_thread_count - 1;
}

static void on_ancestor(struct service *service, const struct record *record)
{
    struct watched_process *process = add_process(service, record);
    if (RECORD_AS(ancestor_record, record).may_be_job && !process->has_c_library)
        libraries_mark_job(process);
}

static void on_exit_record(struct service *service, const struct exit_record *exit)
{
    struct watched_process *process = table_find(&service->table, exit->header.pid);
    if (process && process->sample.start_ns != exit->start_ns)
        process = NULL;
    jobs_mark_exit(&service->jobs, &service->table, exit, process);
    aftermaths_mark_exit(service->parts.aftermaths, exit, process);
    if (!process)
        return;
    process->has_exited = true;
    process->exit_status = exit->status;
    process->latest_signal = exit->latest_signal;
    table_forget(&service->table, process->pid);
}

static void on_load(struct service *service, const struct record *record)
{
    const struct load_record load = RECORD_AS(load_record, record);
    struct watched_process *process = add_process(service, record);
    load_history_open(&process->loads, &load);
    if (process->is_job)
        listings_expect_change(service->listings, process);
}

static void on_load_result(struct service *service, const struct record *record)
{
    struct watched_process *process = table_find(&service->table, record->header.pid);
    if (process && record->header.type == RECORD_LOAD_CLOSE) {
        const struct load_close_record close = RECORD_AS(load_close_record, record);
        load_history_close(&process->loads, &close);
    } else if (process) {
        const struct load_failure_record failure = RECORD_AS(load_failure_record, record);
        load_history_fail(&process->loads, &failure);
    }
}

void dispatch_record(void *context, const struct record *record)
{
    struct service *service = context;
    switch (record->header.type) {
    case RECORD_FORK:
        on_fork(service, record);
        break;
    case RECORD_EXEC:
        listings_add_exec(service->listings, add_process(service, record));
        break;
    case RECORD_ANCESTOR:
        on_ancestor(service, record);
        break;
    case RECORD_EXIT: {
        const struct exit_record exit = RECORD_AS(exit_record, record);
        on_exit_record(service, &exit);
        break;
    }
    case RECORD_LIBRARIES_BEGIN ... RECORD_LIBRARIES_END:
        listings_add_record(service->listings, record);
        break;
    case RECORD_LOAD:
        on_load(service, record);
        break;
    case RECORD_LOAD_CLOSE:
    case RECORD_LOAD_FAILURE:
        on_load_result(service, record);
        break;
    case RECORD_DEATH ... RECORD_DEATH_THREAD:
        deaths_add_record(service->deaths, record);
        break;
    default:
        break;
    }
}

void dispatch_departure(void *context, struct watched_process *process)
{
    struct service *service = context;
    /* First, while its files are still pinned. */
    deaths_mark_exit(service->deaths, process);
    sampled_mark_exit(service->parts.sampled, process);
    load_notes_finish(&service->parts, process);
    open_hangs_forget(service->parts.open_hangs, process);
    pinned_files_drop_user(service->parts.pinned_files, process->pid);
    life_unfollow(service->parts.probes->life, process->pid);
}
