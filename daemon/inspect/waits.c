#include "inspect/waits.h"

#include <seccomp.h>

#include "base/alloc.h"
#include "base/text.h"
#include "inspect/locks.h"

static bool is_waiting(const struct snapshot *snapshot, const struct thread_snapshot *thread)
{
    const struct thread_sample *sample = &thread->detail.sample;
    /* A dying thread has been woken, but its registers still show the call that it was in. */
    if (snapshot->is_dead)
        return sample->syscall != NO_SYSCALL && sample->tid != snapshot->signal_tid;
    return sample->state != THREAD_RUNNING && sample->state != THREAD_EXITING;
}

static enum wait_kind kind_of_call(const struct thread_snapshot *thread)
{
    const struct wait_target *target = &thread->target;
    const enum call_kind call = thread_call_kind(&thread->detail.sample);
    if (call == CALL_CHILD)
        return WAIT_CHILD;
    if (call == CALL_FILE_LOCK)
        return WAIT_FILE_LOCK;
    if (target->peer)
        return WAIT_SOCKET;
    /* Anyone can open a named pipe, so who has it open now proves nothing. */
    if (string_starts_with(target->path, "pipe:") && (call == CALL_READ || call == CALL_WRITE))
        return call == CALL_READ ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
    return target->file_system ? WAIT_FILE : WAIT_SYSCALL;
}

void inspect_wait(struct snapshot *snapshot, const struct thread_snapshot *thread,
                  const struct stack *stack, struct wait *wait)
{
    const struct thread_sample *sample = &thread->detail.sample;
    const struct wait_target *target = &thread->target;
    if (!is_waiting(snapshot, thread))
        return;
    wait->name = string_copy(string_or(target->peer, target->path));
    wait->file_system = string_copy(target->file_system);
    if (sample->syscall == NO_SYSCALL) {
        wait->kind = sample->state == THREAD_PAUSED ? WAIT_NONE : WAIT_PAGE_FAULT;
        return;
    }
    wait->kind = kind_of_call(thread);
    wait->syscall = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, sample->syscall);
    wait->timed = thread_call_is_timed(sample);
    wait->is_server = target->is_server;
    wait->holder_pid = target->lock_holder;
    wait->holder_own_id = thread_call_child(sample);

    const struct futex_call call = thread_futex_call(sample);
    if (call.is_wait) {
        wait->kind = WAIT_FUTEX;
        wait->address = call.address;
        wait->shared = !call.is_private;
        inspect_lock(snapshot, &call, stack, wait);
    }
}
