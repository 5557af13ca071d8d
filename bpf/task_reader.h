/* Fills the records of task_records.h from a task. */
#pragma once

#include "common.h"
#include "task_records.h"

#define SYS_FUTEX 202
#define SYS_RESTART_SYSCALL 219

static __always_inline struct root_key read_root_key(const struct task_struct *task)
{
    return (struct root_key){.mount = (uint64_t)BPF_CORE_READ(task, fs, root.mnt),
                             .directory = (uint64_t)BPF_CORE_READ(task, fs, root.dentry)};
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

static __always_inline void read_process_sample(struct process_sample *sample,
                                                const struct task_struct *task)
{
    const struct task_struct *leader = task->group_leader;
    sample->start_ns = leader->start_time;
    sample->exec_count = task->self_exec_id;
    sample->code_pages = task->mm ? task->mm->exec_vm : 0;
    sample->parent_pid = visible_pid(leader->real_parent);
    sample->live_tid = visible_tid(leader->mm ? leader : task);
    const struct cred *cred = task->real_cred;
    sample->uid = cred->uid.val;
    sample->is_privileged = cred->euid.val != cred->uid.val || cred->suid.val != cred->uid.val ||
                            cred->egid.val != cred->gid.val || !is_dumpable(task);
    sample->is_traced = leader->ptrace != 0;
    sample->leads_session = task->signal->leader;
    sample->thread_count = task->signal->nr_threads;
    bpf_core_read(sample->comm, sizeof(sample->comm), &leader->comm);
}

/* A fork runs the program that its parent loaded. */
static __always_inline uint64_t read_program_start_ns(const struct task_struct *task)
{
    const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    const bool is_fork = BPF_CORE_READ(task, self_exec_id) == BPF_CORE_READ(parent, self_exec_id);
    const struct task_struct *loader = is_fork ? parent : task;
    return BPF_CORE_READ(loader, group_leader, start_time);
}

static __always_inline void read_credentials(struct credentials *credentials,
                                             const struct task_struct *task)
{
    const struct cred *cred = task->real_cred;
    const struct group_info *groups = BPF_CORE_READ(cred, group_info);
    uint64_t count = (uint32_t)BPF_CORE_READ(groups, ngroups);
    if (count > MAX_GROUPS)
        count = MAX_GROUPS;
    credentials->uid = cred->euid.val;
    credentials->gid = cred->egid.val;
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

static __always_inline const struct saved_registers *registers_of(const struct task_struct *task)
{
    return (const void *)bpf_task_pt_regs((struct task_struct *)task);
}

static __always_inline void convert_registers(struct registers *registers,
                                              const struct saved_registers *saved)
{
    uint64_t *value = registers->value;
    value[REGISTER_AX] = saved->ax;
    value[REGISTER_DX] = saved->dx;
    value[REGISTER_CX] = saved->cx;
    value[REGISTER_BX] = saved->bx;
    value[REGISTER_SI] = saved->si;
    value[REGISTER_DI] = saved->di;
    value[REGISTER_BP] = saved->bp;
    value[REGISTER_SP] = saved->sp;
    value[REGISTER_R8] = saved->r8;
    value[REGISTER_R9] = saved->r9;
    value[REGISTER_R10] = saved->r10;
    value[REGISTER_R11] = saved->r11;
    value[REGISTER_R12] = saved->r12;
    value[REGISTER_R13] = saved->r13;
    value[REGISTER_R14] = saved->r14;
    value[REGISTER_R15] = saved->r15;
    value[REGISTER_PC] = saved->ip;
}

static __always_inline enum thread_state read_state(const struct task_struct *task)
{
    const uint32_t state = task->__state, flags = task->flags;
    /* Threads sit in D for as long as a core dump takes, which is no hang. */
    const bool dumping = (flags & (PF_DUMPCORE | PF_POSTCOREDUMP)) && !(flags & PF_EXITING);
    if (task->exit_state || dumping)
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

static __always_inline int16_t read_syscall(const struct task_struct *task,
                                            const struct saved_registers *saved)
{
    if ((uint16_t)saved->cs != USER_CS_64_BIT || saved->orig_ax > INT16_MAX)
        return NO_SYSCALL;
    /* A timed wait that was stopped and continued keeps its arguments, but not its number. */
    if (saved->orig_ax == SYS_RESTART_SYSCALL && saved->di >= USER_PAGE_SIZE &&
        saved->di == (uint64_t)BPF_CORE_READ(task, restart_block.futex.uaddr))
        return SYS_FUTEX;
    return (int16_t)saved->orig_ax;
}

/* When the task was last on a CPU, on the scheduler's clock. */
static __always_inline uint64_t last_ran_ns(const struct task_struct *task)
{
    /* exec_start leaves out interrupt and steal time, so it drifts between CPUs. */
    if (bpf_core_field_exists(task->sched_info.last_arrival))
        return task->sched_info.last_arrival + task->se.sum_exec_runtime -
               task->se.prev_sum_exec_runtime;
    return task->se.exec_start;
}

/* All but the tid and on_cpu. */
static __always_inline void read_thread_sample(struct thread_sample *sample,
                                               const struct task_struct *task)
{
    const struct saved_registers *saved = registers_of(task);
    /* BPF has no helper for the scheduler's clock, but the reader has only just been woken. */
    const int64_t off_cpu_ns = last_ran_ns(bpf_get_current_task_btf()) - last_ran_ns(task);

    sample->syscall = read_syscall(task, saved);
    sample->state = read_state(task);
    sample->arguments[0] = saved->di;
    sample->arguments[1] = saved->si;
    sample->arguments[2] = saved->dx;
    sample->arguments[3] = saved->r10;
    sample->arguments[4] = saved->r8;
    sample->arguments[5] = saved->r9;
    sample->pc = saved->ip;
    sample->sp = saved->sp;
    sample->switches = task->nvcsw + task->nivcsw;
    sample->sleeps = task->nvcsw;
    if (bpf_core_field_exists(task->ioac.rchar)) {
        sample->read_bytes = task->ioac.rchar;
        sample->written_bytes = task->ioac.wchar;
    }
    sample->major_faults = task->maj_flt;
    sample->cpu_ns = task->se.sum_exec_runtime;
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
    convert_registers(&detail->registers, registers_of(task));
    detail->thread_pointer = task->thread.fsbase;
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
