/* Reads what every thread is waiting for. Iterators cost the threads nothing, and see waits that
 * began before mlmon did. They never sleep, so the event loop can run them. */
#define TASK_FIELD(task, field) ((task)->field)
#define THREADS_WITH_SCRATCH 64

#include "thread_scratch.h"

#include "task_reader.h"

/* An iterator lists only its reader's PID namespace, so it need not search for that one's number.
 */
static __always_inline uint32_t listed_number(const struct task_struct *task, uint32_t level)
{
    if (!level)
        return task->pid;
    const struct upid *upid = pid_at_level(BPF_CORE_READ(task, thread_pid), level);
    return BPF_CORE_READ(upid, nr);
}

static __always_inline void read_scan_extras(struct process_sample *sample,
                                             const struct task_struct *task)
{
    const struct file *output = file_at(task, 1), *errors = file_at(task, 2);
    sample->catches_termination = has_handler(task, SIGTERM);
    sample->stop_signal = task->jobctl; /* in its low bits */
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    sample->resident_bytes = resident_bytes(mm, MM_ANONPAGES) + resident_bytes(mm, MM_FILEPAGES) +
                             resident_bytes(mm, MM_SHMEMPAGES);
    sample->printed_bytes =
        BPF_CORE_READ(output, f_pos) + (errors == output ? 0 : BPF_CORE_READ(errors, f_pos));
}

SEC("iter/task")
int sample_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || (task->flags & PF_KTHREAD) || (scope.ancestor && !watched_pid(task)))
        return 0;
    const struct task_struct *reader = current_task();
    const uint32_t level = BPF_CORE_READ(reader, thread_pid, level);
    const uint32_t pid = listed_number(task->group_leader, level);
    const uint32_t tid = listed_number(task, level);
    if (!pid || !tid)
        return 0;

    if (speaks_for_process(task)) {
        struct process_sample process = {header_of(RECORD_PROCESS_SAMPLE, sizeof(process), pid)};
        read_process_sample(&process, task);
        read_scan_extras(&process, task);
        bpf_seq_write(context->meta->seq, &process, sizeof(process));
    }

    struct thread_sample thread = {header_of(RECORD_THREAD_SAMPLE, sizeof(thread), pid), tid};
    read_thread_sample(&thread, task);
    bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
    return 0;
}

/* These are too large for the stack, and several workers can read at once. */
struct details {
    struct process_detail process;
    struct thread_detail thread;
};
DEFINE_SCRATCH(details)

SEC("iter/task")
int describe_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    const uint32_t pid = task ? watched_pid(task) : 0;
    struct details *details = pid && CLAIM_SCRATCH(details) ? get_details() : NULL;
    if (!details)
        return 0;
    struct process_detail *process = &details->process;
    struct thread_detail *thread = &details->thread;
    if (speaks_for_process(task)) {
        process->sample.header = header_of(RECORD_PROCESS_DETAIL, sizeof(*process), pid);
        read_process_detail(process, task);
        bpf_seq_write(context->meta->seq, process, sizeof(*process));
    }
    thread->sample.header = header_of(RECORD_THREAD_DETAIL, sizeof(*thread), pid);
    read_thread_detail(thread, task);
    bpf_seq_write(context->meta->seq, thread, sizeof(*thread));
    RELEASE_SCRATCH(details);
    return 0;
}
