#include "service/control/rows.h"

#include "base/alloc.h"
#include "service/hang/schedule.h"

#define WORKING_PERMILLE 10

struct thread_view {
    enum row_state state;
    const char *reason;
};

static struct thread_view view_thread(const struct watched_process *process,
                                      const struct watched_thread *thread)
{
    const enum motion motion = motion_of(thread, LOCK_PATIENCE).motion;
    const bool is_noted = process->looks.note.why && thread->tid == process->looks.note.tid &&
                          thread->place == process->looks.note.place;
    /* Without a note, a thread that never sleeps is only computing. */
    if (is_noted)
        return (struct thread_view){motion == MOTION_SPINNING ? ROW_SPINNING : ROW_WAITING,
                                    process->looks.note.why};
    if (motion == MOTION_BLOCKED && motion_is_stalled(thread, LOCK_PATIENCE)) {
        if (thread->state == THREAD_DISK)
            return (struct thread_view){ROW_DISK, "a thread is in uninterruptible sleep"};
        if (thread->lock_wait == LOCK_WAIT_PEER)
            return (struct thread_view){ROW_WAITING,
                                        "waits for a lock or a pipe of another process"};
        if (thread->tid == process->looks.lock_waiter.tid &&
            thread->place == process->looks.lock_waiter.place)
            return (struct thread_view){ROW_WAITING, process->looks.lock_waiter.why};
    }
    return (struct thread_view){thread->state == THREAD_RUNNING ? ROW_WORKING : ROW_IDLE};
}

struct node_row row_of(const struct watched_process *process, uint64_t now)
{
    struct node_row row = {
        .pid = process->pid,
        .parent_pid = process->sample.parent_pid,
        .uid = process->sample.uid,
        .comm = string_copy_n(process->sample.comm, COMM_SIZE),
        .exe = string_copy(process->exe),
        .is_job = process->is_job,
        .state = process->cpu_permille >= WORKING_PERMILLE ? ROW_WORKING : ROW_IDLE,
        .cpu_permille = process->cpu_permille,
        .resident_bytes = process->resident_bytes,
    };
    const char *reason = NULL;
    uint64_t progressed_at = process->first_seen;
    VEC_FOREACH(thread, &process->threads) {
        if (thread->state == THREAD_EXITING)
            continue;
        const struct thread_view view = view_thread(process, thread);
        /* In a helper thread, a heartbeat is no progress. */
        progressed_at = MAX(progressed_at,
                            thread->tid == process->pid ? thread->progressed_at : thread->busy_at);
        row.threads++;
        row.running += thread->state == THREAD_RUNNING;
        row.blocked += thread->state == THREAD_SLEEPING || thread->state == THREAD_DISK;
        if (view.reason)
            row.longest_wait_ms = MAX(row.longest_wait_ms,
                                      (now - motion_of(thread, LOCK_PATIENCE).since) / MILLISECOND);
        if (view.state > row.state) {
            row.state = view.state;
            reason = view.reason;
        }
    }
    if (process->is_paused) {
        row.state = ROW_PAUSED;
        reason = "stopped, traced or frozen";
        progressed_at = process->paused_at;
    }
    row.progress_age_ms = (now - MIN(now, progressed_at)) / MILLISECOND;
    row.reason = string_copy(reason);
    row.own_line =
        reason && reason == process->looks.note.why ? string_copy(process->looks.noted_line) : NULL;
    return row;
}
