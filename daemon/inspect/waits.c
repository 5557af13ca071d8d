#include "inspect/waits.h"

#include <seccomp.h>

#include "inspect/locks.h"
#include "model/records.h"

static bool is_waiting(const struct snapshot *snapshot, const struct thread_snapshot *thread)
{
    const struct thread_sample *sample = &thread->detail.sample;
    /* A dying thread has been woken, but its registers still show the call that it was in. */
    if (snapshot->is_dead)
        return sample->syscall != NO_SYSCALL && sample->tid != snapshot->signal_tid;
    return sample->state != THREAD_RUNNING && sample->state != THREAD_EXITING;
}

void inspect_wait(struct snapshot *snapshot, const struct thread_snapshot *thread,
                  const struct stack *stack, struct wait *wait)
{
    const struct thread_sample *sample = &thread->detail.sample;
    if (!is_waiting(snapshot, thread))
        return;
    if (sample->syscall == NO_SYSCALL) {
        wait->kind = sample->state == THREAD_PAUSED ? WAIT_NONE : WAIT_PAGE_FAULT;
        return;
    }
    wait->kind = WAIT_SYSCALL;
    wait->syscall = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, sample->syscall);

    const struct futex_call call = thread_futex_call(sample);
    if (call.is_wait) {
        wait->kind = WAIT_FUTEX;
        wait->address = call.address;
        wait->timed = call.is_timed;
        inspect_lock(snapshot, &call, stack, wait);
    }
}
