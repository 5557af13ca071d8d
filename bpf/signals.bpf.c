/* Saves a process as a signal kills it. signal_deliver is the last place that still has its
 * memory, and every thread passes it: one with the signal, the others with SIGKILL. */
#define VISITED_FLAGS (VM_EXEC | VM_ACCOUNT)

#include "code_walk.h"
#include "death_copy.h"
#include "death_files.h"
#include "death_shares.h"
#include "file_reader.h"
#include "kill_reader.h"
#include "last_words.h"
#include "placement.h"
#include "python_copy.h"
#include "task_reader.h"

enum {
    SIGILL = 4,
    SIGTRAP,
    SIGABRT,
    SIGBUS,
    SIGFPE,
    SIGKILL,
    SIGSEGV = 11
};
enum {
    SIGXCPU = 24,
    SIGXFSZ,
    SIGSYS = 31
};

#define BIT(number) (1ULL << (number))
#define FAULT_SIGNALS                                                                              \
    (BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) | BIT(SIGSYS))
#define CRASH_SIGNALS (FAULT_SIGNALS | BIT(SIGABRT) | BIT(SIGXCPU) | BIT(SIGXFSZ))

#define SI_KERNEL 0x80
#define SIG_DFL 0
#define SIG_IGN 1
#define CULPRIT_STACK_LIMIT MAX_RANGE_SIZE
#define SIBLING_STACK_LIMIT (256 << 10)
#define ARGUMENTS_LIMIT 4096
#define ENVIRONMENT_LIMIT (128 << 10)
#define INSTRUCTION_BYTES 16

struct process_key {
    uint64_t start_ns;
    uint64_t tgid;
};

/* What the first thread to die leaves for the others. */
struct dying_process {
    int64_t bytes_left;
    uint32_t blamed_tid; /* set only for a SIGKILL */
    bool is_saved, is_only_counted;
    struct crash_site site; /* zero for a SIGKILL */
    struct python_site python;
};

static const struct dying_process just_dying = {.bytes_left = PROCESS_BUDGET};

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

/* The latest crash signal sent to each process: siginfo has no name, and a pid only as the
 * receiver's namespace numbers it. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct process_key);
    __type(value, struct signal_facts);
} sent SEC(".maps");

/* By tid. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 2048);
    __type(key, uint32_t);
    __type(value, struct caught_faults);
} caught SEC(".maps");

static const struct caught_faults no_faults;

DEFINE_SCRATCH(death_record)
DEFINE_SCRATCH(death_thread_record)

static __always_inline bool is_among(uint64_t signals, int signal)
{
    return signal < 64 && (signals & BIT(signal));
}

static __always_inline struct process_key key_of(const struct task_struct *task)
{
    return (struct process_key){task->group_leader->start_time, task->tgid};
}

/* SEND_SIG_NOINFO and SEND_SIG_PRIV stand in for the pointer, as 0 and 1. */
static __always_inline struct raw_siginfo read_siginfo(const uint64_t *argument)
{
    const uint64_t address = read_kernel_word((uint64_t)argument);
    struct raw_siginfo info = {0};
    bpf_probe_read_kernel(&info, sizeof(info), (const void *)address);
    if (address == 1)
        info.code = SI_KERNEL;
    return info;
}

static __always_inline void read_sender(struct signal_facts *facts)
{
    const struct task_struct *sender = bpf_get_current_task_btf();
    facts->sender_pid = visible_pid(sender);
    facts->sender_uid = sender->real_cred->uid.val;
    bpf_core_read(facts->sender_comm, sizeof(facts->sender_comm), &sender->group_leader->comm);
}

/* The caller has filled in the signal, the thread and whether it is a job. */
static __always_inline void describe_death(struct death_record *death,
                                           const struct task_struct *task, uint32_t pid)
{
    const struct task_struct *parent = task->real_parent;
    const bool is_fork = task->self_exec_id == parent->self_exec_id;
    death->process.sample.header = header_of(RECORD_DEATH, sizeof(*death), pid);
    read_process_detail(&death->process, task);
    death->time_ns = bpf_ktime_get_ns();
    death->program_start_ns =
        is_fork ? BPF_CORE_READ(parent, group_leader, start_time) : death->process.sample.start_ns;
}

/* No thread can take the signal until this returns, and one that is stuck never will. */
static __always_inline void begin_kill(const struct task_struct *target, int code)
{
    const struct task_struct *sender = bpf_get_current_task_btf();
    const struct signal_struct *group = target->signal;
    struct death_record *death = get_death_record();
    if (!death || group->group_exit_code != SIGKILL || !group->live.counter)
        return;
    /* The end of a PID namespace also kills in the kernel's name. */
    const bool may_be_oom = code == SI_KERNEL && !(sender->flags & PF_EXITING);
    const uint32_t pid = watched_pid(target);
    death->is_job = pid && is_job(target);
    const struct process_key key = key_of(target);
    if (!pid || !(may_be_oom || death->is_job) ||
        bpf_map_update_elem(&dying, &key, &just_dying, BPF_NOEXIST) != 0)
        return;

    death->signal = (struct signal_facts){.number = SIGKILL, .code = code};
    death->tid = sender->tgid == target->tgid ? visible_tid(sender) : pid;
    if (may_be_oom)
        note_kernel_kill(target, pid);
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
    if ((int)arguments[0] == SIGKILL)
        begin_kill((const void *)arguments[2], read_siginfo(&arguments[1]).code);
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

static __always_inline void read_signal(struct signal_facts *facts, const struct task_struct *task,
                                        const uint64_t *arguments)
{
    const int signal = (int)arguments[0];
    const struct raw_siginfo info = read_siginfo(&arguments[1]);
    const struct process_key key = key_of(task);
    const struct signal_facts *origin = info.code <= 0 ? bpf_map_lookup_elem(&sent, &key) : NULL;
    if (origin && origin->number == signal) {
        *facts = *origin;
        return;
    }
    *facts = (struct signal_facts){.number = signal, .code = info.code};
    if (info.code > 0 && is_among(FAULT_SIGNALS, signal))
        facts->address = info.address;
}

static __always_inline struct caught_faults *faults_of(const struct task_struct *task)
{
    const uint32_t tid = visible_tid(task);
    struct caught_faults *faults = bpf_map_lookup_elem(&caught, &tid);
    return faults && faults->thread_start_ns == task->start_time ? faults : NULL;
}

/* Only noted: a JVM survives thousands of these. If the thread dies in the handler, its stack
 * shows which of them was the cause. */
static __noinline void note_caught_fault(const struct task_struct *task, const uint64_t *arguments)
{
    struct caught_faults *faults = faults_of(task);
    if (!faults) {
        const uint32_t tid = visible_tid(task);
        bpf_map_update_elem(&caught, &tid, &no_faults, BPF_ANY);
        faults = bpf_map_lookup_elem(&caught, &tid);
        if (!faults)
            return;
        faults->thread_start_ns = task->start_time;
    }
    struct caught_fault *fault = &faults->faults[faults->count++ % CAUGHT_FAULTS_KEPT];
    read_signal(&fault->signal, task, arguments);
    convert_registers(&fault->registers, registers_of(task));
    fault->time_ns = bpf_ktime_get_ns();
}

VERIFIED_ONCE int visit_code(uint64_t vma_address)
{
    const struct vm_area_struct *vma = (const void *)vma_address;
    const struct copier *copier = get_copier();
    struct path_walk *walk = get_path_walk();
    if (!walk || !copier)
        return 0;
    if (!(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
        return !copier->only_seeks_python && emit_if_pages_were_lost(vma_address);
    if (copier->only_seeks_python) {
        walk->record.start = BPF_CORE_READ(vma, vm_start);
        walk->record.offset = BPF_CORE_READ(vma, vm_pgoff) * USER_PAGE_SIZE;
        read_file_key(&walk->record.file, BPF_CORE_READ(vma, vm_file));
    } else if (emit_mapping(vma_address) && (walk->record.flags & MAPPING_DELETED)) {
        copy_deleted_library(vma_address);
    }
    python_consider(&walk->record);
    return 0;
}

/* For a mapping that the walk would not report, or may not reach. */
VERIFIED_ONCE int emit_mapping_at(uint64_t address)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct vm_area_struct *vma = vma_seek(BPF_CORE_READ(task, mm), address);
    return vma && BPF_CORE_READ(vma, vm_start) <= address && emit_mapping((uint64_t)vma) &&
           emit_backing((uint64_t)vma);
}

static __noinline bool begin_crash(const struct task_struct *task, uint32_t pid,
                                   const uint64_t *arguments, struct dying_process *process)
{
    struct death_record *death = get_death_record();
    if (!death)
        return false;
    read_signal(&death->signal, task, arguments);
    death->tid = visible_tid(task);
    death->is_job = false;
    describe_death(death, task, pid);
    process->site = program_site(task, death->signal.number);
    process->is_only_counted = !emit_or_count(task, &process->site, death);
    return !process->is_only_counted;
}

/* A thread that comes while the first is still at it needs only to find the interpreter. */
static __noinline void save_process(const struct task_struct *task, uint32_t pid, bool is_first)
{
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct copier *copier = get_copier();
    if (!copier)
        return;
    copier->only_seeks_python = !is_first;
    begin_files(RECORD_DEATH_MAPPING, pid, read_root_key(task));
    if (!walk_code(mm))
        copier->losses |= LOST_MAPPINGS;
    if (!is_first)
        return;
    const uint64_t start = BPF_CORE_READ(mm, arg_start);
    copy_range(start, lower_top(start + ARGUMENTS_LIMIT, start, BPF_CORE_READ(mm, arg_end)));
    const uint64_t variables = BPF_CORE_READ(mm, env_start);
    if (BPF_CORE_READ(mm, env_end) > variables)
        copy_range(variables,
                   lower_top(variables + ENVIRONMENT_LIMIT, variables, BPF_CORE_READ(mm, env_end)));
    emit_placement(bpf_get_current_task(), pid, RECORD_DEATH_PLACEMENT);
    emit_stderr(pid);
}

/* The abort that a handler took first has the registers that matter. */
static __noinline void save_abort(const struct task_struct *task)
{
    struct death_thread_record *record = get_death_thread_record();
    const struct caught_faults *faults = faults_of(task);
    if (!record)
        return;
    struct registers *registers = &record->thread.registers;
    convert_registers(registers, registers_of(task));
    if (faults) {
        const struct caught_fault *latest =
            &faults->faults[wrap_index(faults->count - 1, CAUGHT_FAULTS_KEPT)];
        if (latest->signal.number == SIGABRT)
            bpf_probe_read_kernel(registers, sizeof(*registers), &latest->registers);
    }
    save_last_words(registers);
}

/* What it takes to explain one fault: the instruction, and what lies at the address. */
static __always_inline void save_fault_site(uint64_t pc, uint64_t address)
{
    emit_mapping_at(pc);
    emit_mapping_at(address);
    copy_range(pc, pc + INSTRUCTION_BYTES);
}

/* A handler on the alternate stack leaves the interrupted frames on the ordinary one. */
static __always_inline void save_interrupted_stack(const struct task_struct *task,
                                                   const struct caught_faults *faults,
                                                   uint64_t limit)
{
    if (registers_of(task)->sp - task->sas_ss_sp >= task->sas_ss_size)
        return;
    for (uint64_t back = 1; back <= CAUGHT_FAULTS_KEPT && back <= faults->count; back++) {
        const uint64_t index = (faults->count - back) % CAUGHT_FAULTS_KEPT;
        const uint64_t sp = faults->faults[index].registers.value[REGISTER_SP];
        if (sp - task->sas_ss_sp >= task->sas_ss_size) {
            copy_stack(sp, limit);
            return;
        }
    }
}

static __noinline void save_thread(const struct task_struct *task, uint32_t pid, bool is_culprit,
                                   bool has_crashed)
{
    struct death_thread_record *record = get_death_thread_record();
    const struct death_record *death = get_death_record();
    const struct python_copier *python = get_python_copier();
    struct copier *copier = get_copier();
    if (!record || !death || !python || !copier)
        return;
    const struct caught_faults *faults = faults_of(task);
    const uint64_t limit = is_culprit || faults ? CULPRIT_STACK_LIMIT : SIBLING_STACK_LIMIT;
    bpf_probe_read_kernel(&record->caught, sizeof(record->caught), faults ? faults : &no_faults);

    begin_files(RECORD_DEATH_MAPPING, pid, read_root_key(task));
    if (has_crashed)
        save_fault_site(registers_of(task)->ip, death->signal.address);
    for (uint64_t i = 0; i < CAUGHT_FAULTS_KEPT && i < record->caught.count; i++) {
        const struct caught_fault *fault = &record->caught.faults[i];
        save_fault_site(fault->registers.value[REGISTER_PC], fault->signal.address);
    }

    copier->unreadable_pages = 0;
    copy_stack(registers_of(task)->sp, limit);
    save_interrupted_stack(task, &record->caught, limit);
    record->unreadable_pages = copier->unreadable_pages;

    record->thread.sample.header = header_of(RECORD_DEATH_THREAD, sizeof(*record), pid);
    read_thread_detail(&record->thread, task);
    record->losses = copier->losses;
    record->python_digest = python->digest;
    emit(record, sizeof(*record), is_culprit);
}

SEC("tp_btf/signal_deliver")
int on_signal_delivered(const uint64_t *arguments)
{
    const int signal = (int)arguments[0];
    if (!is_among(CRASH_SIGNALS | BIT(SIGKILL), signal))
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t pid = watched_pid(task);
    const struct k_sigaction *action = (const void *)read_kernel_word((uint64_t)&arguments[2]);
    const uint64_t handler = (uint64_t)BPF_CORE_READ(action, sa.sa_handler);
    struct copier *copier = get_copier();
    if (!pid || !copier || handler == SIG_IGN)
        return 0;
    if (handler != SIG_DFL) {
        note_caught_fault(task, arguments);
        return 0;
    }

    /* Threads also get SIGKILL at an ordinary exit or exec, and then find no entry. */
    const struct process_key key = key_of(task);
    const bool has_crashed = signal != SIGKILL && !(task->signal->flags & SIGNAL_UNKILLABLE) &&
                             bpf_map_update_elem(&dying, &key, &just_dying, BPF_NOEXIST) == 0;
    struct dying_process *process = bpf_map_lookup_elem(&dying, &key);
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
    if (has_crashed && !begin_crash(task, pid, arguments, process))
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
    python->frames_to_digest = has_crashed ? DIGESTED_FRAMES : 0;
    python_copy(task->thread.fsbase, is_first || is_culprit);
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
    const uint64_t gib = 1ULL << 30, gibs_below_page_table = context->args[2];
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);

    kernel_memory.page_table_levels = context->args[3];
    kernel_memory.direct_map =
        ((uint64_t)BPF_CORE_READ(mm, pgd) / gib - gibs_below_page_table) * gib;
    const uint64_t physical = physical_address((uint64_t)mm, address);
    if (!physical || read_kernel_word(kernel_memory.direct_map + physical) != marker) {
        kernel_memory.direct_map = 0;
        return false;
    }
    const struct vm_area_struct *vma = vma_seek(mm, address);
    const uint64_t page = cached_page((uint64_t)BPF_CORE_READ(vma, vm_file), 0);
    if (page)
        kernel_memory.page_array =
            page - (physical >> PAGE_SHIFT) * bpf_core_type_size(struct page);
    return true;
}
