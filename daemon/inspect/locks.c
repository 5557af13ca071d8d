#include "inspect/locks.h"

#include <linux/futex.h>

#define MAX_TID (1 << 22)
#define FRAMES_OF_A_LOCK_CALL 8

/* glibc's struct __pthread_mutex_s, which is part of its ABI. */
struct glibc_mutex {
    uint32_t lock, count, owner, users, kind;
    uint16_t spins, elision;
    uint64_t robust_list[2];
};

enum {
    MUTEX_CONTENDED = 2,
    MUTEX_ROBUST = 0x10,
    MUTEX_INHERITS_PRIORITY = 0x20,
    MUTEX_KNOWN_KINDS = 0x3b3, /* the type, the two above, sharing and elision */
};

static const char mutex_functions[] = "*pthread_mutex_*lock*|mtx_*lock";

static uint32_t tid_of_own_tid(const struct snapshot *snapshot, uint32_t own_tid)
{
    VEC_FOREACH(thread, &snapshot->threads)
        if (thread->detail.own_tid == own_tid)
            return thread->detail.sample.tid;
    return 0;
}

static bool inspect_join(const struct snapshot *snapshot, const struct futex_call *call,
                         struct wait *wait)
{
    VEC_FOREACH(thread, &snapshot->threads) {
        if (call->address && thread->detail.exit_futex == call->address) {
            wait->kind = WAIT_JOIN;
            wait->holder_tid = thread->detail.sample.tid;
            return true;
        }
    }
    return false;
}

/* Whether the bytes are those of a held mutex, of the kind that makes this futex call. */
static bool is_held_mutex(const struct glibc_mutex *mutex, const struct futex_call *call)
{
    if ((mutex->kind & ~MUTEX_KNOWN_KINDS) || !mutex->users || mutex->users > MAX_TID ||
        !mutex->owner || mutex->owner > MAX_TID ||
        call->inherits_priority != !!(mutex->kind & MUTEX_INHERITS_PRIORITY))
        return false;
    if (mutex->kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY))
        return (mutex->lock & FUTEX_TID_MASK) == mutex->owner;
    return call->expected == MUTEX_CONTENDED && mutex->lock == MUTEX_CONTENDED &&
           !mutex->robust_list[0] && !mutex->robust_list[1];
}

static bool inspect_mutex(struct snapshot *snapshot, const struct futex_call *call,
                          const struct stack *stack, struct wait *wait)
{
    /* An untimed lock is glibc's only plain FUTEX_WAIT for a 2. Other calls could be a
     * condition's, so they need the stack's word. */
    struct glibc_mutex mutex;
    if ((call->has_bitset && !stack_find_function(stack, mutex_functions, FRAMES_OF_A_LOCK_CALL)) ||
        !memory_read(&snapshot->memory, call->address, &mutex, sizeof(mutex)) ||
        !is_held_mutex(&mutex, call))
        return false;
    wait->kind = WAIT_MUTEX;
    wait->holder_tid = tid_of_own_tid(snapshot, mutex.owner);
    return true;
}

void inspect_lock(struct snapshot *snapshot, const struct futex_call *call,
                  const struct stack *stack, struct wait *wait)
{
    if ((inspect_join(snapshot, call, wait) || inspect_mutex(snapshot, call, stack, wait)) &&
        wait->holder_tid)
        wait->holder_pid = snapshot->process.sample.header.pid;
}
