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
    uint64_t sp, return_address; /* the caller's */
};

/* A thread's dlopen calls that may still be running, outermost first. */
struct calls {
    uint64_t woke_daemon_ns;
    uint64_t depth;
    struct call calls[MAX_NESTED_LOADS];
};

/* By tid. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 2048);
    __type(key, uint32_t);
    __type(value, struct calls);
} thread_calls SEC(".maps");

DEFINE_BLANK(struct calls, no_calls);

static __always_inline struct calls *own_calls(bool may_add)
{
    const uint32_t thread = bpf_get_current_pid_tgid();
    struct calls *calls = bpf_map_lookup_elem(&thread_calls, &thread);
    if (calls || !may_add)
        return calls;
    bpf_map_update_elem(&thread_calls, &thread, &no_calls, BPF_ANY);
    return bpf_map_lookup_elem(&thread_calls, &thread);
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
    bpf_copy_from_user(text, 1, (const void *)(address | (SMALLEST_PAGE - 1)) + 1);
    bpf_probe_read_user_str(text, LOAD_TEXT_SIZE, (const void *)address);
}

VERIFIED_ONCE int is_saved_below(uint64_t sp, uint64_t address)
{
    for (uint64_t i = 1; i <= RETURN_ADDRESS_WORDS; i++)
        if (code_address(read_user_word(sp - i * sizeof(uint64_t))) == address)
            return true;
    return false;
}

/* A call still runs while it is above us on the stack and its return address is in place. */
static __always_inline void forget_returned_calls(struct calls *calls, uint64_t sp)
{
    for (int i = 0; i < MAX_NESTED_LOADS && calls->depth; i++) {
        const struct call *call = &calls->calls[wrap_index(calls->depth - 1, MAX_NESTED_LOADS)];
        if (call->sp > sp && is_saved_below(call->sp, call->return_address))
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

static __always_inline int begin_load(const struct saved_registers *saved, uint64_t library,
                                      uint64_t mode)
{
    const struct task_struct *task = current_task();
    const uint64_t sp = caller_sp(saved);
    const uint32_t pid = watched_pid(task);
    struct calls *calls = pid ? own_calls(true) : NULL;
    if (!calls)
        return 0;
    forget_returned_calls(calls, sp);
    if (calls->depth < MAX_NESTED_LOADS)
        calls->calls[wrap_index(calls->depth++, MAX_NESTED_LOADS)] =
            (struct call){sp, return_address(saved)};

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
    const uint64_t start = BPF_CORE_READ(task, mm, arg_start);
    uint64_t size = BPF_CORE_READ(task, mm, arg_end) - start;
    if (size > sizeof(record->arguments))
        size = sizeof(record->arguments);
    record->arguments_size = size;
    bpf_probe_read_user(record->arguments, size, (const void *)start);
}

static __always_inline int fail_load(const struct saved_registers *saved, uint64_t object,
                                     uint64_t reason)
{
    const struct task_struct *task = current_task();
    struct calls *calls = own_calls(false);
    if (!calls)
        return 0;
    forget_returned_calls(calls, caller_sp(saved));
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
    record->error = (int32_t)function_argument(saved, 0);
    read_user_text(record->object, object);
    read_user_text(record->reason, reason);
    read_arguments(record, task);
    bpf_ringbuf_submit(record, paced_wake_flag(calls, record->time_ns));
    return 0;
}

SEC("uprobe")
int on_dlopen(const struct saved_registers *saved)
{
    return begin_load(saved, function_argument(saved, 0), function_argument(saved, 1));
}

SEC("uprobe")
int on_dlmopen(const struct saved_registers *saved)
{
    return begin_load(saved, function_argument(saved, 1), function_argument(saved, 2));
}

/* _dl_signal_exception(error, {object, reason}, occasion), or a call of it. A failing dlopen ends
 * by raising its error again with no occasion, while a dlsym miss always has one. */
SEC("uprobe")
int on_loader_exception(const struct saved_registers *saved)
{
    const uint64_t exception = function_argument(saved, 1);
    if (function_argument(saved, 2))
        return 0;
    return fail_load(saved, read_user_word(exception), read_user_word(exception + 8));
}

/* _dl_signal_error(error, object, occasion, reason) plays that part before glibc 2.27. */
SEC("uprobe")
int on_loader_error(const struct saved_registers *saved)
{
    return function_argument(saved, 2)
               ? 0
               : fail_load(saved, function_argument(saved, 1), function_argument(saved, 3));
}
