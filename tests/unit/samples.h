/* What a scan reports of threads in the usual states. */
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include "task_records.h"

#define NS_PER_US 1000

static inline struct thread_sample running_thread(uint32_t tid)
{
    return (struct thread_sample){.tid = tid, .state = THREAD_RUNNING, .syscall = NO_SYSCALL};
}

static inline struct thread_sample futex_waiter(uint32_t tid, int operation, uint32_t expected)
{
    return (struct thread_sample){.tid = tid,
                                  .state = THREAD_SLEEPING,
                                  .syscall = SYS_futex,
                                  .arguments = {0x5000, operation, expected},
                                  .pc = 0x401000,
                                  .sp = 0x7ff000,
                                  .switches = 1,
                                  .sleeps = 1};
}

static inline struct thread_sample mutex_waiter(uint32_t tid)
{
    return futex_waiter(tid, FUTEX_WAIT_PRIVATE, 2);
}

static inline struct thread_sample condition_waiter(uint32_t tid)
{
    return futex_waiter(tid, FUTEX_WAIT_BITSET_PRIVATE, 0);
}

static inline struct thread_sample timed_waiter(uint32_t tid)
{
    struct thread_sample sample = condition_waiter(tid);
    sample.arguments[3] = 0x7ff100;
    return sample;
}

static inline void wake_and_wait_again(struct thread_sample *sample)
{
    sample->switches++;
    sample->sleeps++;
}
