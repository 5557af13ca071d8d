#include "worker/sampler/threads.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "sys/proc_stat.h"
#include "worker/stack/machine_code.h"

#define MAX_RUNNING_READERS 32 /* each locks 128 KiB */
#define TIME_TO_RUN (MILLISECOND / 2)
#define LARGEST_FRAME (16 * KIB)
#define MAX_GUESSES 12
#define LINE_SIZE 1024

static int open_of_thread(const struct live_capture *capture, const struct thread_snapshot *thread,
                          const char *name)
{
    AUTO_FREE char *path = string_format("task/%u/%s", thread->detail.sample.tid, name);
    return openat(capture->proc_fd, path, O_RDONLY | O_CLOEXEC);
}

static bool read_line(int fd, char line[LINE_SIZE])
{
    const ssize_t size = pread(fd, line, LINE_SIZE - 1, 0);
    line[MAX(size, 0)] = '\0';
    return size > 0;
}

bool sampled_thread_is_unchanged(struct sampled_thread *thread)
{
    char line[LINE_SIZE];
    uint64_t times[3];
    read_line(thread->times_fd, line);
    proc_read_numbers(line, 10, times, ARRAY_SIZE(times));
    const uint64_t ran = times[0] - thread->cpu_ns, queued = times[1] - thread->queued_ns;
    const bool has_arrived = times[2] != thread->arrivals || !times[2];
    if (ran + queued)
        thread->queued_share = (double)queued / (double)(ran + queued);
    thread->has_run |= thread->arrivals && (ran || has_arrived);
    thread->cpu_ns = times[0];
    thread->queued_ns = times[1];
    thread->arrivals = times[2];
    return thread->is_asleep && !has_arrived;
}

static int compare_work(const void *left, const void *right)
{
    const struct sampled_thread *a = left, *b = right;
    return COMPARE(b->cpu_ns, a->cpu_ns);
}

static void close_thread(struct sampled_thread *thread)
{
    closep(&thread->call_fd);
    closep(&thread->times_fd);
    running_close(&thread->running);
}

int sampled_threads_open(struct sampled_threads *threads, struct live_capture *capture,
                         uint32_t first_tid, size_t limit, bool wants_native)
{
    const struct snapshot *snapshot = capture->snapshot;
    struct thread_snapshot *first =
        snapshot_find_thread(snapshot, first_tid)
            ?: snapshot_find_thread(snapshot, snapshot->process.sample.live_tid);
    if (!first)
        return -ESRCH;
    *threads =
        (struct sampled_threads){capture, .status_fd = open_of_thread(capture, first, "stat")};
    VEC_FOREACH(each, &snapshot->threads) {
        struct sampled_thread *thread =
            VEC_PUSH(&threads->list,
                     (struct sampled_thread){each, -1, open_of_thread(capture, each, "schedstat")});
        sampled_thread_is_unchanged(thread);
        closep(&thread->times_fd);
        thread->cpu_ns = each == first ? UINT64_MAX : thread->cpu_ns;
    }
    VEC_SORT(&threads->list, compare_work);
    threads->list.count = MIN(threads->list.count, limit);
    VEC_FOREACH(thread, &threads->list) {
        *thread = (struct sampled_thread){thread->snapshot,
                                          open_of_thread(capture, thread->snapshot, "syscall"),
                                          open_of_thread(capture, thread->snapshot, "schedstat")};
        if (wants_native && thread < threads->list.items + MAX_RUNNING_READERS)
            running_open(&thread->running, thread->snapshot);
    }
    return threads->status_fd < 0 ? -ESRCH : 0;
}

void sampled_threads_keep_first(struct sampled_threads *threads)
{
    while (threads->list.count > 1)
        close_thread(&threads->list.items[--threads->list.count]);
}

void sampled_threads_clear(struct sampled_threads *threads)
{
    if (!threads->capture)
        return;
    VEC_FOREACH(thread, &threads->list)
        close_thread(thread);
    VEC_FREE(&threads->list);
    closep(&threads->status_fd);
}

/* Each exec moves the stack. */
bool sampled_threads_read_memory(const struct sampled_threads *threads, struct memory_use *use)
{
    char text[LINE_SIZE];
    struct stat_line line;
    if (!read_line(threads->status_fd, text) || !proc_stat_parse(text, STAT_STACK + 1, &line) ||
        line.fields[STAT_STACK] != threads->capture->snapshot->process.stack_start)
        return false;
    *use =
        (struct memory_use){line.fields[STAT_RESIDENT_PAGES] * getpagesize(),
                            line.fields[STAT_MINOR_FAULTS], line.state == 'T' || line.state == 't'};
    return true;
}

/* The line is "running", or the call's number and arguments, and then sp and pc. Outside a call,
 * the number is -1 and there are no arguments. */
void sampled_thread_read_state(struct sampled_thread *thread)
{
    struct thread_detail *detail = &thread->snapshot->detail;
    char line[LINE_SIZE];
    uint64_t words[1 + SYSCALL_ARGUMENTS + 2];
    thread->is_gone = !read_line(thread->call_fd, line);
    thread->is_asleep = line[0] != 'r';
    thread->snapshot->no_registers = "they were not read";
    proc_read_numbers(line, 0, words, ARRAY_SIZE(words));
    const bool is_in_call = thread->is_asleep && line[0] != '-';
    detail->sample.state = thread->is_asleep ? THREAD_SLEEPING : THREAD_RUNNING;
    detail->sample.syscall = (int16_t)(is_in_call ? (int64_t)words[0] : NO_SYSCALL);
    memcpy(detail->sample.arguments, words + 1, sizeof(detail->sample.arguments));
    detail->registers = (struct registers){0};
    detail->registers.value[REGISTER_SP] = words[is_in_call ? 1 + SYSCALL_ARGUMENTS : 1];
    detail->registers.value[REGISTER_PC] = words[is_in_call ? 2 + SYSCALL_ARGUMENTS : 2];
}

bool sampled_thread_is_queued(struct sampled_thread *thread)
{
    thread->queued_samples += thread->queued_share;
    const bool is_queued = thread->queued_samples >= 1;
    thread->queued_samples -= is_queued;
    return is_queued;
}

bool sampled_thread_copy_stack(struct sampled_threads *threads, struct sampled_thread *thread)
{
    struct memory *memory = &threads->capture->snapshot->memory;
    const struct memory live = {.read_live = memory->read_live, .context = memory->context};
    memory_clear(memory);
    *memory = live;
    if (!thread->is_asleep) {
        /* A sample no longer fits the Python frames if it has lain for long, or if it took the
         * thread's going to sleep for this worker to get the CPU back. */
        const uint64_t deadline = clock_monotonic() + TIME_TO_RUN;
        char line[LINE_SIZE];
        return running_read(&thread->running, deadline, memory) &&
               clock_monotonic() < deadline + TIME_TO_RUN && read_line(thread->call_fd, line) &&
               line[0] == 'r';
    }
    const struct thread_detail before = thread->snapshot->detail;
    live_copy_stack(threads->capture, &before);
    sampled_thread_read_state(thread);
    return thread->is_asleep && memcmp(&before.registers, &thread->snapshot->detail.registers,
                                       sizeof(before.registers)) == 0;
}

static bool unwinds_from(struct native *native, struct registers registers, uint64_t frame_pointer,
                         struct stack *stack)
{
    AUTO(stack_clear) struct stack tried = {0};
    registers.value[REGISTER_FP] = frame_pointer;
    native_unwind(native, &registers, &tried);
    if (tried.cut || tried.frames.count <= stack->frames.count)
        return false;
    SWAP(tried, *stack);
    return true;
}

/* Of a thread that sleeps, procfs gives only sp and pc. If a frame needs its pointer, that is the
 * first place below a return address from which the walk comes to the thread's start. */
void sampled_thread_unwind(struct sampled_threads *threads, const struct sampled_thread *thread,
                           struct native *native, struct stack *stack)
{
    const struct registers *registers = &thread->snapshot->detail.registers;
    native_unwind(native, registers, stack);
    if (!thread->is_asleep || !stack->cut)
        return;
    const uint64_t pc = VEC_END(&stack->frames)[-1].pc, sp = VEC_END(&stack->frames)[-1].sp;
    if (pc == threads->failed_pc &&
        unwinds_from(native, *registers, sp + threads->frame_size, stack))
        return;
    int guesses = 0;
    for (uint64_t size = 0, word; size < LARGEST_FRAME && guesses < MAX_GUESSES;
         size += sizeof(word)) {
        struct snapshot *snapshot = threads->capture->snapshot;
        if (!memory_read(&snapshot->memory, sp + size + sizeof(word), &word, sizeof(word)))
            return;
        const struct mapping *code = snapshot_find_mapping(snapshot, code_address(word));
        if (!code || !code->is_executable ||
            !code_follows_call(native_images(native), code_address(word)))
            continue;
        guesses++;
        if (unwinds_from(native, *registers, sp + size, stack)) {
            threads->failed_pc = pc;
            threads->frame_size = size;
            return;
        }
    }
}
