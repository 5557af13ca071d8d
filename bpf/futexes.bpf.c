/* Adds up one process's futex waits and wakes. These tracepoints slow every system call on the
 * node, so only `mlmon trace --futex` attaches them. */
#include "futex_records.h"
#include "python_copy.h"
#include "task_reader.h"

enum {
    FUTEX_WAIT,
    FUTEX_WAKE,
    FUTEX_REQUEUE = 3,
    FUTEX_CMP_REQUEUE,
    FUTEX_WAKE_OP,
    FUTEX_LOCK_PI,
    FUTEX_UNLOCK_PI,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAKE_BITSET,
    FUTEX_LOCK_PI2 = 13
};

#define FUTEX_OPERATION_MASK 0x7f
#define ETIMEDOUT 110
#define NEVER_SEEN 0
#define NOT_WAITING 1
#define STACK_LIMIT (128 << 10)
#define COPY_BUDGET (512 << 10)
#define EXCHANGE_ATTEMPTS 8

const volatile uint32_t wanted_pid;
const volatile uint64_t python_base;
const volatile struct python_walk python_walk;

int traced_tgid; /* the kernel's own number; 0 until the window opens */
uint64_t copies_begun;
struct futex_window window;

/* By address. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_FUTEXES);
    __type(key, uint64_t);
    __type(value, struct futex_totals);
} futexes SEC(".maps");

/* When each thread's wait began, or NEVER_SEEN, or NOT_WAITING. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, uint64_t);
} wait_starts SEC(".maps");

static const struct futex_totals no_totals;

struct waiter_copy {
    uint64_t is_busy; /* where these tracepoints can be preempted, two may share a CPU */
    struct thread_detail thread;
};
DEFINE_SCRATCH(waiter_copy)

static __always_inline void count_lost_call(void)
{
    __sync_fetch_and_add(&window.lost_calls, 1);
}

/* After an exec, the same addresses are other futexes. */
static __always_inline bool is_traced(const struct task_struct *task)
{
    return task->tgid == traced_tgid && task->self_exec_id == window.process.exec_count;
}

/* -1 for any other system call. The registers keep the arguments until the call has returned. */
static __always_inline int futex_operation(const struct task_struct *task)
{
    struct thread_sample call;
    read_syscall(&call, task);
    return call.syscall == SYS_FUTEX ? (int)(call.arguments[1] & FUTEX_OPERATION_MASK) : -1;
}

static __always_inline bool is_wait(int operation)
{
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
           operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

static __always_inline bool has_woken(int operation, int64_t result)
{
    if (operation == FUTEX_UNLOCK_PI)
        return result == 0;
    return result > 0 && (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET ||
                          operation == FUTEX_WAKE_OP || operation == FUTEX_REQUEUE ||
                          operation == FUTEX_CMP_REQUEUE);
}

static __always_inline struct futex_totals *totals_of(const struct task_struct *task)
{
    struct thread_sample call;
    read_syscall(&call, task);
    const uint64_t address = call.arguments[0];
    struct futex_totals *totals = bpf_map_lookup_elem(&futexes, &address);
    if (totals)
        return totals;
    bpf_map_update_elem(&futexes, &address, &no_totals, BPF_NOEXIST);
    return bpf_map_lookup_elem(&futexes, &address);
}

static __always_inline uint64_t *wait_start_of(struct task_struct *task)
{
    return bpf_task_storage_get(&wait_starts, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void raise_to(uint64_t *maximum, uint64_t value)
{
    for (int attempt = 0; attempt < EXCHANGE_ATTEMPTS; attempt++) {
        const uint64_t before = *(volatile uint64_t *)maximum;
        if (before >= value || __sync_val_compare_and_swap(maximum, before, value) == before)
            return;
    }
}

static __noinline void emit_waiter(const struct task_struct *task, uint32_t number)
{
    struct waiter_copy *copy = get_waiter_copy();
    if (!copy)
        return;
    copy->thread.sample.header = header_of(RECORD_THREAD_DETAIL, sizeof(copy->thread), number);
    read_thread_detail(&copy->thread, task);
    emit(&copy->thread, sizeof(copy->thread), false);
}

/* The thread is the current one, so its stack and its Python frames keep still. */
static __always_inline void copy_first_waiter(const struct task_struct *task,
                                              struct futex_totals *totals)
{
    if (!totals || totals->copy || copies_begun >= MAX_FUTEX_STACKS)
        return;
    struct waiter_copy *copy = get_waiter_copy();
    struct copier *copier = get_copier();
    struct python_copier *python = get_python_copier();
    if (!copy || !copier || !python || __sync_lock_test_and_set(&copy->is_busy, true))
        return;
    const uint64_t number = __sync_fetch_and_add(&copies_begun, 1) + 1;
    if (__sync_val_compare_and_swap(&totals->copy, 0, number) == 0) {
        copier->pid = number;
        copier->bytes_left = COPY_BUDGET;
        python->site.base = python_base;
        bpf_probe_read_kernel(&python->site.walk, sizeof(python_walk), (const void *)&python_walk);
        copy_stack(sp_of(task), STACK_LIMIT);
        python_copy(thread_pointer_of(task), true);
        emit_waiter(task, number);
    }
    copy->is_busy = false;
}

/* A thread and the closing iterator may both get here for one wait: the exchange picks one. */
static __always_inline struct futex_totals *end_wait(struct task_struct *task, int64_t result)
{
    const uint64_t now = bpf_ktime_get_ns(), closed = window.end_ns;
    struct futex_totals *totals = totals_of(task);
    uint64_t *slot = wait_start_of(task);
    const uint64_t seen = slot ? __sync_lock_test_and_set(slot, NOT_WAITING) : NOT_WAITING;
    if (slot && seen == NOT_WAITING && closed)
        return NULL;
    if (!totals || seen == NOT_WAITING) {
        count_lost_call();
        return NULL;
    }
    const uint64_t start = seen == NEVER_SEEN ? window.start_ns : seen, end = closed ?: now;
    const uint64_t duration = end > start ? end - start : 0;
    __sync_fetch_and_add(&totals->waits, 1);
    __sync_fetch_and_add(&totals->total_ns, duration);
    raise_to(&totals->longest_ns, duration);
    if (seen == NEVER_SEEN)
        __sync_fetch_and_add(&totals->waiting_at_start, 1);
    if (closed)
        __sync_fetch_and_add(&totals->waiting_at_end, 1);
    else if (result == -ETIMEDOUT)
        __sync_fetch_and_add(&totals->timeouts, 1);
    return totals;
}

static __always_inline void mark_wake(const struct task_struct *task)
{
    struct futex_totals *totals = totals_of(task);
    if (!totals) {
        count_lost_call();
        return;
    }
    __sync_fetch_and_add(&totals->wakes, 1);
    totals->waker_tid = visible_tid(task);
    bpf_get_current_comm(totals->waker_comm, sizeof(totals->waker_comm));
}

SEC("tp_btf/sys_enter")
int on_call(const uint64_t *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!is_traced(task) || !is_wait(futex_operation(task)))
        return 0;
    uint64_t *slot = wait_start_of(task);
    if (!slot)
        return 0;
    if (window.end_ns) {
        *slot = NOT_WAITING;
        return 0;
    }
    if (*slot > NOT_WAITING)
        count_lost_call();
    *slot = bpf_ktime_get_ns();
    copy_first_waiter(task, totals_of(task));
    return 0;
}

SEC("tp_btf/sys_exit")
int on_return(const uint64_t *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!is_traced(task))
        return 0;
    const int operation = futex_operation(task);
    const int64_t result = (int64_t)arguments[1];
    if (is_wait(operation))
        copy_first_waiter(task, end_wait(task, result));
    else if (has_woken(operation, result) && !window.end_ns)
        mark_wake(task);
    return 0;
}

SEC("iter/task")
int open_window(struct bpf_iter__task *context)
{
    const struct task_struct *task = context->task;
    if (!task || traced_tgid || !task->mm || watched_pid(task) != wanted_pid)
        return 0;
    window.process.header = header_of(RECORD_PROCESS_SAMPLE, sizeof(window.process), wanted_pid);
    read_process_sample(&window.process, task);
    window.start_ns = bpf_ktime_get_ns();
    barrier();
    traced_tgid = task->tgid;
    return 0;
}

/* Counts the waits that are still under way. */
SEC("iter/task")
int close_window(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!window.end_ns)
        window.end_ns = bpf_ktime_get_ns();
    if (!task || !is_traced(task) || !is_wait(futex_operation(task)))
        return 0;
    /* A thread that runs still has the registers of its last call. */
    const uint64_t *slot = wait_start_of(task);
    if (read_state(task) == THREAD_SLEEPING || (slot && *slot > NOT_WAITING))
        end_wait(task, 0);
    return 0;
}
