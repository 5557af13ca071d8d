/* Fills the records of task_records.h from a task. */
#pragma once

#include "processor.h"

#define MAX_USER_NAMESPACE_DEPTH 33
#define USUAL_KERNEL_STACK_SIZE (16 << 10)

/* A program whose tasks are all typed pointers may define this as a plain load, which is faster. */
#ifndef TASK_FIELD
#define TASK_FIELD(task, field) BPF_CORE_READ(task, field)
#endif

/* When the task was last on a CPU, on the scheduler's clock. exec_start leaves out interrupt and
 * steal time, so it drifts between CPUs. */
#define LAST_RAN_NS(read, task)                                                                    \
    (bpf_core_field_exists((task)->sched_info.last_arrival)                                        \
         ? read(task, sched_info.last_arrival) + read(task, se.sum_exec_runtime) -                 \
               read(task, se.prev_sum_exec_runtime)                                                \
         : read(task, se.exec_start))

/* Where on its kernel stack every task keeps its user registers; found at the first use. */
uint64_t registers_offset;

static __always_inline uint64_t start_ns_of(const struct task_struct *task)
{
    return BPF_CORE_READ(task, group_leader, start_time);
}

static __always_inline bool is_main_thread(const struct task_struct *task)
{
    return TASK_FIELD(task, pid) == TASK_FIELD(task, tgid);
}

static __always_inline const struct file *file_at(const struct task_struct *task, uint32_t fd)
{
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    return fd < BPF_CORE_READ(table, max_fds)
               ? (const void *)read_kernel_word((uint64_t)(BPF_CORE_READ(table, fd) + fd))
               : NULL;
}

static __always_inline uint64_t handler_of(const struct task_struct *task, uint32_t signal)
{
    const struct sighand_struct *table = BPF_CORE_READ(task, sighand);
    const struct k_sigaction *action = (const void *)table +
                                       bpf_core_field_offset(struct sighand_struct, action) +
                                       (signal - 1ULL) * bpf_core_type_size(struct k_sigaction);
    return (uint64_t)BPF_CORE_READ(action, sa.sa_handler);
}

static __always_inline bool has_handler(const struct task_struct *task, uint32_t signal)
{
    return handler_of(task, signal) > SIG_IGN;
}

/* A shell with job control ignores Ctrl-Z, and gives each command a process group. */
static __always_inline bool is_typed(const struct task_struct *leader)
{
    const struct task_struct *parent = BPF_CORE_READ(leader, real_parent);
    return BPF_CORE_READ(leader, signal, pids[PIDTYPE_PGID]) !=
               BPF_CORE_READ(parent, signal, pids[PIDTYPE_PGID]) &&
           handler_of(parent, SIGTSTP) == SIG_IGN;
}

static __always_inline void read_process_name(char name[COMM_SIZE], const struct task_struct *task)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    bpf_core_read_str(name, COMM_SIZE, &leader->comm);
}

/* All that runs in a rootless container is its maker's, whichever sub-uid it runs as. */
VERIFIED_ONCE uint64_t owner_of_credentials(uint64_t address)
{
    const struct cred *cred = (const void *)address;
    const struct user_namespace *space = BPF_CORE_READ(cred, user_ns);
    for (int i = 0; i < MAX_USER_NAMESPACE_DEPTH && BPF_CORE_READ(space, level) > 1; i++)
        space = BPF_CORE_READ(space, parent);
    return BPF_CORE_READ(space, owner.val) ?: BPF_CORE_READ(cred, uid.val);
}

static __always_inline uint32_t owner_of(const struct task_struct *task)
{
    return owner_of_credentials((uint64_t)BPF_CORE_READ(task, real_cred));
}

static __always_inline struct root_key read_root_key(const struct task_struct *task)
{
    return (struct root_key){.mount = (uint64_t)BPF_CORE_READ(task, fs, root.mnt),
                             .directory = (uint64_t)BPF_CORE_READ(task, fs, root.dentry),
                             .namespace = (uint64_t)BPF_CORE_READ(task, nsproxy, mnt_ns)};
}

/* Not after a change of user, a gain of capabilities, or the process's own request. */
static __always_inline bool is_dumpable(const struct task_struct *task)
{
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    const struct mm_struct___6_18 *with_bitmap = (const void *)mm;
    const uint64_t dumpable_bits = 3;
    if (!mm)
        return true;
    if (bpf_core_field_exists(task->exec_state))
        return BPF_CORE_READ(task, exec_state, dumpable) == TASK_DUMPABLE_OWNER;
    if (bpf_core_field_exists(with_bitmap->flags.__mm_flags))
        return (BPF_CORE_READ(with_bitmap, flags.__mm_flags[0]) & dumpable_bits) ==
               TASK_DUMPABLE_OWNER;
    return (BPF_CORE_READ(mm, flags) & dumpable_bits) == TASK_DUMPABLE_OWNER;
}

enum {
    MM_FILEPAGES,
    MM_ANONPAGES,
    MM_SHMEMPAGES = 3
};

static __always_inline uint64_t resident_bytes(const struct mm_struct *mm, uint64_t kind)
{
    const struct mm_struct___6_1 *old = (const void *)mm;
    uint64_t offset;
    if (bpf_core_field_exists(old->rss_stat.count))
        offset = bpf_core_field_offset(old->rss_stat.count) + kind * sizeof(int64_t);
    else if (bpf_core_field_exists(mm->rss_stat))
        offset = bpf_core_field_offset(mm->rss_stat) +
                 kind * bpf_core_type_size(struct percpu_counter) +
                 bpf_core_field_offset(struct percpu_counter, count);
    else
        return 0;
    const int64_t pages = (int64_t)read_kernel_word((uint64_t)mm + offset);
    return pages > 0 ? bytes_in_pages(pages) : 0;
}

static __always_inline void read_process_sample(struct process_sample *sample,
                                                const struct task_struct *task)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    sample->start_ns = BPF_CORE_READ(leader, start_time);
    sample->exec_count = TASK_FIELD(task, self_exec_id);
    sample->code_pages = BPF_CORE_READ(task, mm, exec_vm);
    sample->parent_pid = visible_pid(BPF_CORE_READ(leader, real_parent));
    sample->live_tid = BPF_CORE_READ(leader, mm) ? visible_tid(leader) : visible_tid(task);
    sample->uid = owner_of(task);
    const struct cred *cred = BPF_CORE_READ(task, real_cred);
    const uint32_t uid = BPF_CORE_READ(cred, uid.val);
    sample->is_privileged =
        BPF_CORE_READ(cred, euid.val) != uid || BPF_CORE_READ(cred, suid.val) != uid ||
        BPF_CORE_READ(cred, egid.val) != BPF_CORE_READ(cred, gid.val) || !is_dumpable(task);
    sample->is_traced = BPF_CORE_READ(leader, ptrace) != 0;
    sample->leads_session = BPF_CORE_READ(task, signal, leader);
    sample->is_typed = is_typed(leader);
    sample->thread_count = BPF_CORE_READ(task, signal, nr_threads);
    bpf_core_read(sample->comm, sizeof(sample->comm), &leader->comm);
}

/* A fork runs the program that its parent loaded. */
static __always_inline uint64_t read_program_start_ns(const struct task_struct *task)
{
    const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    const bool is_fork = BPF_CORE_READ(task, self_exec_id) == BPF_CORE_READ(parent, self_exec_id);
    return is_fork ? start_ns_of(parent) : start_ns_of(task);
}

static __always_inline void read_credentials(struct credentials *credentials,
                                             const struct task_struct *task)
{
    const struct cred *cred = BPF_CORE_READ(task, real_cred);
    const struct group_info *groups = BPF_CORE_READ(cred, group_info);
    uint64_t count = (uint32_t)BPF_CORE_READ(groups, ngroups);
    if (count > MAX_GROUPS)
        count = MAX_GROUPS;
    credentials->uid = BPF_CORE_READ(cred, euid.val);
    credentials->gid = BPF_CORE_READ(cred, egid.val);
    credentials->group_count = count;
    bpf_probe_read_kernel(credentials->groups, count * sizeof(uint32_t),
                          (const void *)groups + bpf_core_field_offset(struct group_info, gid));
}

static __always_inline void read_process_detail(struct process_detail *detail,
                                                const struct task_struct *task)
{
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    read_process_sample(&detail->sample, task);
    read_credentials(&detail->credentials, task);
    detail->root = read_root_key(task);
    detail->program_inode = (uint64_t)BPF_CORE_READ(mm, exe_file, f_inode);
    detail->arguments_start = BPF_CORE_READ(mm, arg_start);
    detail->arguments_end = BPF_CORE_READ(mm, arg_end);
    detail->environment_start = BPF_CORE_READ(mm, env_start);
    detail->environment_end = BPF_CORE_READ(mm, env_end);
    detail->code_start = BPF_CORE_READ(mm, start_code);
    detail->stack_start = BPF_CORE_READ(mm, start_stack);
    detail->vdso = (uint64_t)BPF_CORE_READ(mm, context.vdso);
}

static __always_inline uint64_t find_registers_offset(void)
{
    const struct task_struct *own = current_task();
    if (bpf_core_enum_value_exists(enum bpf_func_id___5_15, BPF_FUNC_task_pt_regs___5_15))
        return plain(bpf_task_pt_regs(bpf_get_current_task_btf())) -
               (uint64_t)BPF_CORE_READ(own, stack);
    /* Kernels without that helper leave no room above the registers. */
    const uint64_t size = bpf_core_field_exists(own->stack_vm_area)
                              ? bytes_in_pages(BPF_CORE_READ(own, stack_vm_area, nr_pages))
                              : 0;
    return (size ?: USUAL_KERNEL_STACK_SIZE) - bpf_core_type_size(struct pt_regs);
}

/* The address of its struct saved_registers. */
static __always_inline uint64_t registers_of(const struct task_struct *task)
{
    if (!registers_offset)
        registers_offset = find_registers_offset();
    return (uint64_t)BPF_CORE_READ(task, stack) + registers_offset;
}

static __always_inline uint64_t sp_of(const struct task_struct *task)
{
    return SAVED(registers_of(task), sp);
}

static __always_inline uint64_t pc_of(const struct task_struct *task)
{
    return SAVED(registers_of(task), pc);
}

static __always_inline bool is_on_alternate_stack(const struct task_struct *task, uint64_t sp)
{
    return sp - BPF_CORE_READ(task, sas_ss_sp) < BPF_CORE_READ(task, sas_ss_size);
}

static __always_inline enum thread_state read_state(const struct task_struct *task)
{
    const struct task_struct___5_10 *old = (const void *)task;
    const uint32_t state =
        bpf_core_field_exists(task->__state) ? TASK_FIELD(task, __state) : TASK_FIELD(old, state);
    const uint32_t flags = TASK_FIELD(task, flags);
    /* Threads sit in D for as long as a core dump takes, which is no hang. */
    const bool dumping = (flags & (PF_DUMPCORE | PF_POSTCOREDUMP)) && !(flags & PF_EXITING);
    if (TASK_FIELD(task, exit_state) || dumping)
        return THREAD_EXITING;
    if ((state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) || (flags & PF_FROZEN) ||
        BPF_CORE_READ_BITFIELD_PROBED(task, frozen))
        return THREAD_PAUSED;
    if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
        return THREAD_DISK;
    if (flags & PF_EXITING)
        return THREAD_EXITING;
    return state ? THREAD_SLEEPING : THREAD_RUNNING;
}

static __always_inline void read_syscall(struct thread_sample *sample,
                                         const struct task_struct *task)
{
    read_call(sample, registers_of(task), task);
    /* A timed wait that was stopped and continued keeps its arguments, but not its number. */
    if (sample->syscall == SYS_RESTART_SYSCALL && sample->arguments[0] >= SMALLEST_PAGE &&
        sample->arguments[0] == (uint64_t)BPF_CORE_READ(task, restart_block.futex.uaddr))
        sample->syscall = SYS_FUTEX;
}

/* All but the tid and on_cpu. */
static __always_inline void read_thread_sample(struct thread_sample *sample,
                                               const struct task_struct *task)
{
    /* BPF has no helper for the scheduler's clock, but the reader has only just been woken. */
    const struct task_struct *reader = current_task();
    const int64_t off_cpu_ns = LAST_RAN_NS(BPF_CORE_READ, reader) - LAST_RAN_NS(TASK_FIELD, task);

    read_syscall(sample, task);
    sample->state = read_state(task);
    sample->sleeps = TASK_FIELD(task, nvcsw);
    sample->switches = sample->sleeps + TASK_FIELD(task, nivcsw);
    if (bpf_core_field_exists(task->ioac.rchar)) {
        sample->read_bytes = TASK_FIELD(task, ioac.rchar);
        sample->written_bytes = TASK_FIELD(task, ioac.wchar);
    }
    sample->major_faults = TASK_FIELD(task, maj_flt);
    sample->cpu_ns = TASK_FIELD(task, se.sum_exec_runtime);
    sample->off_cpu_ns = off_cpu_ns > 0 && sample->switches ? off_cpu_ns : 0;
}

static __always_inline void read_thread_detail(struct thread_detail *detail,
                                               const struct task_struct *task)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));
    detail->sample.tid = visible_tid(task);
    read_thread_sample(&detail->sample, task);
    detail->sample.on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
    read_registers(&detail->registers, registers_of(task));
    detail->thread_pointer = thread_pointer_of(task);
    detail->exit_futex = (uint64_t)BPF_CORE_READ(task, clear_child_tid);
    detail->own_tid = BPF_CORE_READ(innermost, nr);
    bpf_core_read(detail->comm, sizeof(detail->comm), &task->comm);
}

/* Whether an iterator should report the process at this thread. A process can have several such
 * threads, once its main thread has exited. */
static __always_inline bool speaks_for_process(const struct task_struct *task)
{
    return task->pid == task->tgid || (task->mm && !task->group_leader->mm);
}
