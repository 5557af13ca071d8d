#include "worker/capture/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "model/calls.h"
#include "model/records.h"
#include "sys/io.h"
#include "worker/capture/maps.h"
#include "worker/capture/modules.h"
#include "worker/capture/running.h"

#define MAX_MAPS_SIZE (256 * MIB)
#define MAX_KERNEL_STACK_SIZE (16 * KIB)
#define MAX_STACK_COPY (256 * KIB) /* outer frames change slowly, and are read as needed */
#define MAX_COPY_PER_ROUND (64 * MIB)
#define RED_ZONE 128
#define PAGE_IS_PRESENT (1ULL << 63)
#define ROUNDS_BEFORE_SAMPLING 2
#define ROUNDS_AFTER_SAMPLING 4

typedef VEC(struct thread_detail) thread_details;

static int compare_details(const void *left, const void *right)
{
    const struct thread_detail *a = left, *b = right;
    return COMPARE(a->sample.tid, b->sample.tid);
}

/* Gives the threads in order of tid, unless `threads` is NULL. */
static int describe(const struct live_capture *capture, uint32_t pid,
                    struct process_detail *process, thread_details *threads)
{
    AUTO_TEXT struct text records = {0};
    const int result = capture->describe(pid, threads != NULL, &records);
    struct cursor cursor = cursor_over(records.data, records.length);
    bool found = false;
    for (struct record record; record_next(&cursor, &record);) {
        if (record.header.pid != pid)
            continue;
        if (record.header.type == RECORD_THREAD_DETAIL && threads)
            VEC_PUSH(threads, RECORD_AS(thread_detail, &record));
        if (record.header.type == RECORD_PROCESS_DETAIL) {
            *process = RECORD_AS(process_detail, &record);
            found = true;
        }
    }
    if (threads)
        VEC_SORT(threads, compare_details);
    return result < 0 ? result : found ? 0 : -ESRCH;
}

/* Each line is "[<0>] function+0x1a/0x90", and then perhaps " [module]". */
static void read_kernel_stack(int proc_fd, struct thread_snapshot *thread)
{
    AUTO_FREE char *path = string_format("task/%u/stack", thread->detail.sample.tid);
    AUTO_TEXT struct text text = {0};
    io_read_file(proc_fd, path, MAX_KERNEL_STACK_SIZE, &text);
    for (const char *at = text.data; at && (at = strstr(at, ">] "));) {
        at += strlen(">] ");
        VEC_PUSH(&thread->kernel_stack, string_copy_n(at, strcspn(at, "+\n")));
    }
}

/* FUSE waits in state S until a signal comes. */
static bool may_be_in_file_system(const struct thread_sample *thread)
{
    const enum call_kind call = thread_call_kind(thread);
    return thread->state == THREAD_DISK ||
           (thread->state == THREAD_SLEEPING &&
            (call == CALL_READ || call == CALL_WRITE || call == CALL_SYNC || call == CALL_PATH));
}

static bool waits_for_fuse(const struct thread_snapshot *thread)
{
    VEC_FOREACH(function, &thread->kernel_stack)
        if (string_equals(*function, "request_wait_answer") ||
            string_matches(*function, "*fuse_simple_request"))
            return true;
    return false;
}

int live_list_threads(struct live_capture *capture, uint32_t pid)
{
    struct snapshot *snapshot = capture->snapshot;
    thread_details threads = {0};
    const int result = describe(capture, pid, &snapshot->process, &threads);
    VEC_FOREACH(detail, &threads) {
        const bool is_exiting = detail->sample.state == THREAD_EXITING;
        VEC_PUSH(&snapshot->threads, (struct thread_snapshot){
                                         .detail = *detail,
                                         .no_registers = is_exiting ? "the thread has exited"
                                                                    : "its stack was not read",
                                     });
    }
    VEC_FREE(&threads);
    if (result < 0)
        return result;

    /* Once the main thread has exited, only another thread's directory shows the memory. */
    AUTO_FREE char *path = string_format("/proc/%u", snapshot->process.sample.live_tid);
    capture->proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (capture->proc_fd < 0)
        return -ESRCH;
    VEC_FOREACH(thread, &snapshot->threads) {
        if (!snapshot->wants_only_python && may_be_in_file_system(&thread->detail.sample))
            read_kernel_stack(capture->proc_fd, thread);
        if (thread->detail.sample.state != THREAD_DISK && !waits_for_fuse(thread))
            string_list_clear(&thread->kernel_stack);
    }
    return 0;
}

static bool is_resident(const struct live_capture *capture, uint64_t address)
{
    uint64_t entry;
    return pread(capture->page_map_fd, &entry, sizeof(entry),
                 (off_t)(address / getpagesize() * sizeof(entry))) == sizeof(entry) &&
           (entry & PAGE_IS_PRESENT);
}

static bool read_live(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct live_capture *capture = context;
    const struct mapping *mapping = snapshot_find_mapping(capture->snapshot, address);
    /* A device's pages never count as resident. */
    const bool is_safe =
        mapping ? !mapping->is_device && (!mapping->is_silent || is_resident(capture, address))
                : capture->snapshot->is_sampled && is_resident(capture, address);
    return is_safe && pread(capture->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

/* The pid may have gone to another process, or the process have called exec, since it was listed;
 * then what was opened is not the memory of the user whose credentials we have. */
static bool is_still_the_same(const struct live_capture *capture)
{
    const struct process_detail *before = &capture->snapshot->process;
    struct process_detail after;
    const int result = describe(capture, before->sample.header.pid, &after, NULL);
    return result == 0 && after.sample.start_ns == before->sample.start_ns &&
           after.sample.exec_count == before->sample.exec_count &&
           after.sample.live_tid == before->sample.live_tid;
}

int live_open_memory(struct live_capture *capture)
{
    struct snapshot *snapshot = capture->snapshot;
    AUTO_TEXT struct text maps = {0};
    capture->memory_fd = openat(capture->proc_fd, "mem", O_RDONLY | O_CLOEXEC);
    if (capture->memory_fd < 0)
        return -errno;
    capture->page_map_fd = openat(capture->proc_fd, "pagemap", O_RDONLY | O_CLOEXEC);
    if (!is_still_the_same(capture))
        return -ESRCH;
    const int result = io_read_file(capture->proc_fd, "maps", MAX_MAPS_SIZE, &maps);
    if (result < 0)
        return result;

    AUTO_FREE char *root = io_read_link(capture->proc_fd, "root");
    maps_parse(string_or(maps.data, ""), string_or(root, "/"), snapshot);
    snapshot->memory.read_live = read_live;
    snapshot->memory.context = capture;
    snapshot_name_program(snapshot);
    return 0;
}

static uint64_t stack_top(const struct snapshot *snapshot, const struct thread_detail *thread,
                          const struct mapping *mapping)
{
    const uint64_t sp = thread->registers.value[REGISTER_SP];
    const uint64_t candidates[] = {sp + MAX_STACK_COPY, thread->thread_pointer,
                                   snapshot->process.stack_start + 2 * sizeof(uint64_t)};
    uint64_t top = mapping->end;
    ARRAY_FOREACH(candidate, candidates)
        if (*candidate > sp)
            top = MIN(top, *candidate);
    return top;
}

static struct memory_range copy_stack(const struct live_capture *capture,
                                      const struct thread_detail *thread)
{
    const uint64_t sp = thread->registers.value[REGISTER_SP];
    const struct mapping *mapping = snapshot_find_mapping(capture->snapshot, sp);
    if (!mapping || mapping->is_device)
        return (struct memory_range){0};
    const uint64_t start = sp - MIN(RED_ZONE, sp - mapping->start);
    const size_t size = stack_top(capture->snapshot, thread, mapping) - start;
    uint8_t *bytes = alloc_resize(NULL, size, 1);
    const ssize_t got = pread(capture->memory_fd, bytes, size, (off_t)start);
    return (struct memory_range){start, MAX(got, 0), bytes};
}

void live_copy_stack(struct live_capture *capture, const struct thread_detail *thread)
{
    const struct memory_range copy = copy_stack(capture, thread);
    memory_add(&capture->snapshot->memory, copy.start, copy.bytes, copy.size);
    free(copy.bytes);
}

static bool needs_registers(const struct thread_snapshot *thread)
{
    return thread->no_registers && thread->detail.sample.state != THREAD_EXITING;
}

/* A copy counts only if the thread was off its CPU from before it to after it. The others keep
 * their newer details for the next round. Returns whether any are left. */
static bool copy_resting_stacks(struct live_capture *capture)
{
    struct snapshot *snapshot = capture->snapshot;
    AUTO_FREE struct memory_range *copies = alloc_zeroed(snapshot->threads.count, sizeof(*copies));
    size_t total = 0;
    for (size_t i = 0; i < snapshot->threads.count && total < MAX_COPY_PER_ROUND; i++) {
        const struct thread_snapshot *thread = &snapshot->threads.items[i];
        if (needs_registers(thread) && !thread->detail.sample.on_cpu)
            copies[i] = copy_stack(capture, &thread->detail);
        total += copies[i].size;
    }

    struct process_detail process;
    thread_details later = {0};
    describe(capture, snapshot->process.sample.header.pid, &process, &later);
    bool any_left = false;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct thread_snapshot *thread = &snapshot->threads.items[i];
        AUTO_FREE uint8_t *bytes = copies[i].bytes;
        if (!needs_registers(thread))
            continue;
        const struct thread_sample *before = &thread->detail.sample;
        const struct thread_detail *after = VEC_SEARCH(&later, &thread->detail, compare_details);
        if (!after || after->sample.state == THREAD_EXITING) {
            thread->detail.sample.state = THREAD_EXITING;
            thread->no_registers = "the thread has exited";
        } else if (before->on_cpu || after->sample.on_cpu ||
                   before->switches != after->sample.switches) {
            thread->detail = *after;
            thread->no_registers = "the thread never kept still for long enough";
            any_left = true;
        } else {
            memory_add(&snapshot->memory, copies[i].start, bytes, copies[i].size);
            thread->no_registers = NULL;
        }
    }
    VEC_FREE(&later);
    return any_left;
}

void live_copy_stacks(struct live_capture *capture)
{
    for (int round = 1; round <= ROUNDS_BEFORE_SAMPLING + ROUNDS_AFTER_SAMPLING; round++) {
        if (!copy_resting_stacks(capture))
            return;
        if (round == ROUNDS_BEFORE_SAMPLING)
            running_sample(capture->snapshot);
    }
}

void live_find_modules(struct live_capture *capture)
{
    struct snapshot *snapshot = capture->snapshot;
    capture->root_fd = openat(capture->proc_fd, "root", O_PATH | O_CLOEXEC);
    VEC_FOREACH(mapping, &snapshot->mappings) {
        if (mapping->module == NO_MODULE || snapshot->modules.items[mapping->module].fd >= 0)
            continue;
        /* Only root may open a mapping. After an upgrade, its path leads to another file. */
        if (geteuid() && snapshot->modules.items[mapping->module].is_deleted)
            continue;
        AUTO_FREE char *name = geteuid() ? string_format("root%s", mapping->path)
                                         : string_format("map_files/%" PRIx64 "-%" PRIx64,
                                                         mapping->start, mapping->end);
        snapshot->modules.items[mapping->module].fd =
            openat(capture->proc_fd, name, O_PATH | O_CLOEXEC);
    }
}

void live_capture_clear(struct live_capture *capture)
{
    closep(&capture->proc_fd);
    closep(&capture->memory_fd);
    closep(&capture->page_map_fd);
    closep(&capture->root_fd);
}
