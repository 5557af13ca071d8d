/* Saves a process as a signal kills it. signal_deliver is the last place that still has its
 * memory, and every thread passes it: one with the signal, the others with SIGKILL. */
#include "death_saver.h"
#include "death_shares.h"
#include "kill_reader.h"

#define NS_BETWEEN_SAVED_FAULTS 60000000000ULL

/* What the first thread to die leaves for the others. */
struct dying_process {
    int64_t bytes_left;
    uint32_t blamed_tid; /* set only for a kill */
    bool is_saved, is_only_counted;
    struct crash_site site; /* zero for a kill */
    struct python_site python;
};

DEFINE_BLANK(struct dying_process, just_dying) = {PROCESS_BUDGET};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct process_key);
    __type(value, struct dying_process);
} dying SEC(".maps");

/* A SIGKILL wakes all threads at once. The one that adds its process here saves what they share. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct process_key);
    __type(value, uint8_t);
} claimed SEC(".maps");

/* When a caught fault of each process was last saved. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, struct process_key);
    __type(value, uint64_t);
} saved_faults SEC(".maps");

DEFINE_SCRATCH(dying_process)

/* The caller has filled in the signal, the thread and whether it is a job. */
static __always_inline void describe_death(struct death_record *death,
                                           const struct task_struct *task, uint32_t pid)
{
    death->process.sample.header = header_of(RECORD_DEATH, sizeof(*death), pid);
    read_process_detail(&death->process, task);
    death->time_ns = bpf_ktime_get_ns();
}

/* No thread can take the signal until this returns, and one that is stuck never will. A SIGTERM
 * that has no handler has become a SIGKILL for each thread by now. */
static __always_inline void begin_kill(const struct task_struct *target, int number, int code)
{
    const struct task_struct *sender = current_task();
    const struct signal_struct *group = target->signal;
    struct death_record *death = get_death_record();
    if (!death || group->group_exit_code != number || !group->live.counter)
        return;
    /* The end of a PID namespace also kills in the kernel's name. */
    const bool may_be_oom =
        number == SIGKILL && code == SI_KERNEL && !(BPF_CORE_READ(sender, flags) & PF_EXITING);
    const uint32_t pid = watched_pid(target);
    death->is_job = pid && is_job(target);
    death->is_caught = false;
    const struct process_key key = key_of(target);
    if (!pid || !(may_be_oom || death->is_job) ||
        bpf_map_update_elem(&dying, &key, &just_dying, BPF_NOEXIST) != 0)
        return;

    death->signal = (struct signal_facts){.number = number, .code = code};
    death->tid = BPF_CORE_READ(sender, tgid) == target->tgid ? visible_tid(sender) : pid;
    if (may_be_oom)
        mark_kernel_kill(target, pid);
    else
        read_sender(&death->signal);
    struct dying_process *process = bpf_map_lookup_elem(&dying, &key);
    describe_death(death, target, pid);
    if (process && emit(death, sizeof(*death), false))
        process->blamed_tid = death->tid;
}

SEC("tp_btf/signal_generate")
int on_kill_sent(const uint64_t *arguments)
{
    const int number = (int)arguments[0];
    if (number == SIGKILL || number == SIGTERM)
        begin_kill((const void *)arguments[2], number, read_siginfo(&arguments[1]).code);
    return 0;
}

SEC("tp_btf/mark_victim")
int on_oom_victim(const uint64_t *arguments)
{
    confirm_oom_kill(read_kernel_word((uint64_t)&arguments[0]));
    return 0;
}

SEC("tp_btf/signal_generate")
int on_signal_sent(const uint64_t *arguments)
{
    const int signal = (int)arguments[0];
    const struct task_struct *target = (const void *)arguments[2];
    if (!is_among(CRASH_SIGNALS, signal))
        return 0;
    const struct raw_siginfo info = read_siginfo(&arguments[1]);
    if (info.code > 0 || !watched_pid(target))
        return 0;

    const struct process_key key = key_of(target);
    struct signal_facts facts = {.number = signal, .code = info.code};
    read_sender(&facts);
    bpf_map_update_elem(&sent, &key, &facts, BPF_ANY);
    return 0;
}

static __noinline bool begin_crash(const struct task_struct *task, uint32_t pid,
                                   const uint64_t *arguments, struct dying_process *process,
                                   bool is_caught)
{
    struct death_record *death = get_death_record();
    if (!death)
        return false;
    read_signal(&death->signal, task, arguments);
    death->tid = visible_tid(task);
    death->is_job = false;
    death->is_caught = is_caught;
    describe_death(death, task, pid);
    process->site = program_site(task, death->signal.number);
    process->is_only_counted = !emit_or_count(task, &process->site, death);
    return !process->is_only_counted;
}

/* A handler may report the fault and call exit(), when the memory is gone before any hook. Threads
 * that take faults as a matter of course must not pay for that. */
static __always_inline struct dying_process *begin_caught_fault(const struct task_struct *task)
{
    const struct caught_faults *faults = faults_of(task);
    const struct process_key key = key_of(task);
    const uint64_t *saved_ns = bpf_map_lookup_elem(&saved_faults, &key), now = bpf_ktime_get_ns();
    struct dying_process *process = get_dying_process();
    if (!process || !faults || faults->count != 1 || ring_backlog() > EVENT_RING_SIZE / 8 ||
        (saved_ns && now - *saved_ns < NS_BETWEEN_SAVED_FAULTS))
        return NULL;
    bpf_map_update_elem(&saved_faults, &key, &now, BPF_ANY);
    bpf_probe_read_kernel(process, sizeof(*process), &just_dying);
    return process;
}

/* While a handler runs, its signal is blocked, or it is on the alternate stack. */
SEC("tp_btf/sched_process_exit")
int on_thread_exit(const uint64_t *arguments)
{
    const struct task_struct *task = (const void *)arguments[0];
    const int status = task->signal->group_exit_code;
    const struct caught_faults *faults = status && !(status & 0x7f) ? faults_of(task) : NULL;
    if (!faults || faults->count != 1)
        return 0;
    const uint64_t blocked = BPF_CORE_READ(task, blocked.sig[0]) << 1;
    struct record_header record =
        header_of(RECORD_EXIT_IN_HANDLER, sizeof(record), watched_pid(task));
    if (is_among(blocked, faults->faults[0].signal.number) ||
        is_on_alternate_stack(task, sp_of(task)))
        emit(&record, sizeof(record), true);
    return 0;
}

SEC("tp_btf/signal_deliver")
int on_signal_delivered(const uint64_t *arguments)
{
    const int signal = (int)arguments[0];
    if (!is_among(CRASH_SIGNALS | BIT(SIGKILL), signal))
        return 0;
    const struct task_struct *task = current_task();
    const uint32_t pid = watched_pid(task);
    const struct k_sigaction *action = (const void *)read_kernel_word((uint64_t)&arguments[2]);
    const uint64_t handler = (uint64_t)BPF_CORE_READ(action, sa.sa_handler);
    struct copier *copier = get_copier();
    if (!pid || !copier || handler == SIG_IGN)
        return 0;
    const bool is_caught = handler != SIG_DFL;
    if (is_caught)
        mark_caught_fault(task, arguments);
    if (is_caught && (!is_among(FAULT_SIGNALS, signal) || read_siginfo(&arguments[1]).code <= 0))
        return 0;

    /* Threads also get SIGKILL at an ordinary exit or exec, and then find no entry. */
    const struct process_key key = key_of(task);
    const bool has_crashed =
        is_caught ||
        (signal != SIGKILL && !(BPF_CORE_READ(task, signal, flags) & SIGNAL_UNKILLABLE) &&
         bpf_map_update_elem(&dying, &key, &just_dying, BPF_NOEXIST) == 0);
    struct dying_process *process =
        is_caught ? begin_caught_fault(task) : bpf_map_lookup_elem(&dying, &key);
    struct python_copier *python = get_python_copier();
    if (!process || !python || process->is_only_counted)
        return 0;

    const uint64_t ring_start = bpf_ringbuf_query(&events, BPF_RB_PROD_POS);
    const int64_t allowed = ring_allowance(task, process->bytes_left);
    copier->pid = pid;
    copier->losses = 0;
    copier->bytes_left = allowed;
    copier->file_bytes_left = DELETED_FILES_BUDGET;
    const bool is_saved = process->is_saved;
    barrier();
    python->site = process->python;
    if (!is_saved)
        python->site.base = 0;
    if (has_crashed && !begin_crash(task, pid, arguments, process, is_caught))
        return 0;
    const uint8_t yes = 1;
    const bool is_first =
        has_crashed ||
        (process->blamed_tid && bpf_map_update_elem(&claimed, &key, &yes, BPF_NOEXIST) == 0);
    if (is_first || !is_saved)
        save_process(task, pid, is_first);
    if (is_first) {
        process->python = python->site;
        barrier();
        process->is_saved = true;
    }
    if (signal == SIGABRT)
        save_abort(task);
    const bool is_culprit = has_crashed || process->blamed_tid == visible_tid(task);
    python->digest = 0;
    python->frames_to_digest = has_crashed || is_main_thread(task) ? DIGESTED_FRAMES : 0;
    python_copy(thread_pointer_of(task), is_first || is_culprit);
    save_thread(task, pid, is_culprit, has_crashed);
    __sync_fetch_and_add(&process->bytes_left, copier->bytes_left - allowed);
    charge_ring(task, &process->site, ring_start, has_crashed);
    return 0;
}

/* Run by the daemon, about its own page at `address` that is mapped from a file and starts with
 * `marker`. Tries one guess at the layout, and keeps it if the marker is found that way. */
SEC("raw_tp")
int calibrate(const struct bpf_raw_tracepoint_args *context)
{
    const uint64_t address = context->args[0], marker = context->args[1];
    const uint64_t steps_below_page_table = context->args[2];
    const struct task_struct *task = current_task();
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);

    kernel_memory.page_table_levels = context->args[3];
    kernel_memory.direct_map =
        ((uint64_t)BPF_CORE_READ(mm, pgd) / DIRECT_MAP_STEP - steps_below_page_table) *
        DIRECT_MAP_STEP;
    const uint64_t physical = physical_address((uint64_t)mm, address);
    if (!physical || read_kernel_word(kernel_memory.direct_map + physical) != marker) {
        kernel_memory.direct_map = 0;
        return false;
    }
    const struct vm_area_struct *vma = vma_seek(mm, address);
    const uint64_t page = cached_page((uint64_t)BPF_CORE_READ(vma, vm_file), 0);
    if (page)
        kernel_memory.page_array =
            page - (physical >> scope.page_shift) * bpf_core_type_size(struct page);
    return true;
}
