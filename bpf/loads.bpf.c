/* dlopen calls and their failures, from entry probes alone. */
#include "load_records.h"
#include "task_reader.h"

#define RTLD_NOLOAD 0x4
#define MAX_NESTED_LOADS 8
#define NS_BETWEEN_WAKE_UPS 5000000

/* Sleepable programs may fault in a page of the job, which dlopen is about to read anyway. Without
 * that, a name that lies in a page not yet touched is lost. */
const volatile bool can_sleep;

struct call {
    uint64_t sp, return_address;
};

/* A thread's dlopen calls that may still be running, outermost first. */
struct calls {
    uint64_t woke_daemon_ns;
    uint64_t depth;
    struct call calls[MAX_NESTED_LOADS];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct calls);
} thread_calls SEC(".maps");

static __always_inline uint64_t read_user_word(uint64_t address)
{
    uint64_t word = 0;
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}

static __always_inline void read_user_text(char *text, uint64_t address)
{
    text[0] = '\0';
    if (!address)
        return;
    if (can_sleep)
        bpf_copy_from_user(text, 1, (const void *)address);
    if (bpf_probe_read_user_str(text, LOAD_TEXT_SIZE, (const void *)address) > 0 || !can_sleep)
        return;
    bpf_copy_from_user(text, 1, (const void *)(address | (USER_PAGE_SIZE - 1)) + 1);
    bpf_probe_read_user_str(text, LOAD_TEXT_SIZE, (const void *)address);
}

/* A call still runs while it is above us on the stack and its return address is in place. */
static __always_inline void forget_returned_calls(struct calls *calls, uint64_t sp)
{
    for (int i = 0; i < MAX_NESTED_LOADS && calls->depth; i++) {
        const struct call *call = &calls->calls[wrap_index(calls->depth - 1, MAX_NESTED_LOADS)];
        if (call->sp > sp && read_user_word(call->sp) == call->return_address)
            return;
        calls->depth--;
    }
}

/* A loop of dlopen calls must leave room for crashes. */
#define RESERVE(type)                                                                              \
    (ring_backlog() < EVENT_RING_SIZE / 4 ? bpf_ringbuf_reserve(&events, sizeof(type), 0) : NULL)

static __always_inline uint64_t paced_wake_flag(struct calls *calls, uint64_t now_ns)
{
    const bool is_due = now_ns - calls->woke_daemon_ns > NS_BETWEEN_WAKE_UPS;
    if (is_due)
        calls->woke_daemon_ns = now_ns;
    return wake_flag(is_due);
}

static __always_inline int begin_load(uint64_t sp, uint64_t library, uint64_t mode)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t pid = watched_pid(task);
    struct calls *calls =
        pid ? bpf_task_storage_get(&thread_calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)
            : NULL;
    if (!calls)
        return 0;
    forget_returned_calls(calls, sp);
    if (calls->depth < MAX_NESTED_LOADS)
        calls->calls[wrap_index(calls->depth++, MAX_NESTED_LOADS)] =
            (struct call){sp, read_user_word(sp)};

    struct load_record *record = RESERVE(*record);
    if (!record) {
        count_lost_record();
        return 0;
    }
    record->process.header = header_of(RECORD_LOAD, sizeof(*record), pid);
    read_process_sample(&record->process, task);
    record->time_ns = bpf_ktime_get_ns();
    record->sp = sp;
    record->tid = visible_tid(task);
    record->is_query = !library || (mode & RTLD_NOLOAD);
    read_user_text(record->library, library);
    bpf_ringbuf_submit(record, paced_wake_flag(calls, record->time_ns));
    return 0;
}

static __always_inline void read_arguments(struct load_failure_record *record,
                                           const struct task_struct *task)
{
    const uint64_t start = task->mm->arg_start;
    uint64_t size = task->mm->arg_end - start;
    if (size > sizeof(record->arguments))
        size = sizeof(record->arguments);
    record->arguments_size = size;
    bpf_probe_read_user(record->arguments, size, (const void *)start);
}

static __always_inline int fail_load(const struct saved_registers *saved, uint64_t object,
                                     uint64_t reason)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct calls *calls = bpf_task_storage_get(&thread_calls, task, NULL, 0);
    if (!calls)
        return 0;
    forget_returned_calls(calls, saved->sp);
    if (!calls->depth)
        return 0;

    struct load_failure_record *record = RESERVE(*record);
    if (!record) {
        count_lost_record();
        return 0;
    }
    record->process.header = header_of(RECORD_LOAD_FAILURE, sizeof(*record), visible_pid(task));
    read_process_sample(&record->process, task);
    record->time_ns = bpf_ktime_get_ns();
    record->sp = calls->calls[wrap_index(calls->depth - 1, MAX_NESTED_LOADS)].sp;
    record->tid = visible_tid(task);
    record->error = (int32_t)saved->di;
    read_user_text(record->object, object);
    read_user_text(record->reason, reason);
    read_arguments(record, task);
    bpf_ringbuf_submit(record, paced_wake_flag(calls, record->time_ns));
    return 0;
}

SEC("uprobe")
int on_dlopen(const struct saved_registers *saved)
{
    return begin_load(saved->sp, saved->di, saved->si);
}

SEC("uprobe")
int on_dlmopen(const struct saved_registers *saved)
{
    return begin_load(saved->sp, saved->si, saved->dx);
}

/* _dl_signal_exception(error, {object, reason}, occasion), or a call of it. A failing dlopen ends
 * by raising its error again with no occasion, while a dlsym miss always has one. */
SEC("uprobe")
int on_loader_exception(const struct saved_registers *saved)
{
    if (saved->dx)
        return 0;
    return fail_load(saved, read_user_word(saved->si), read_user_word(saved->si + 8));
}

/* _dl_signal_error(error, object, occasion, reason) plays that part before glibc 2.27. */
SEC("uprobe")
int on_loader_error(const struct saved_registers *saved)
{
    return saved->dx ? 0 : fail_load(saved, saved->si, saved->cx);
}
