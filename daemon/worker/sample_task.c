#include "worker/sample_task.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "model/page_cache.h"
#include "model/secrets/secrets.h"
#include "sys/io.h"
#include "worker/live_steps.h"
#include "worker/requester.h"
#include "worker/sampler/samples.h"
#include "worker/sampler/steps.h"
#include "worker/sampler/threads.h"

#define MAX_THREADS 256
#define MAX_CANDIDATES 32 /* for the one thread that is sampled */
#define MAX_UNNAMED 1024  /* samples; with their names, each can take 50 KiB */
#define MAX_STACKS 20000
#define CACHED_PAGES 31
#define COPY_ATTEMPTS 3
#define SHORTEST_TURN_NS 100000
#define NO_SAMPLE SIZE_MAX
#define STEPS_INTERVAL (10 * MILLISECOND)
/* Memory that has grown by so much is watched closely, to catch the line that takes it. */
#define SMALLEST_GROWTH (16 * MIB)
#define GROWTH_IN_PEAK 64
#define GROWTH_INTERVAL (2 * MILLISECOND)
#define GROWTH_LOOKS_PER_SAMPLE 50
#define GROWTH_LOOKS 1000

struct sampler {
    const struct sampling *order;
    struct sampled_threads threads;
    struct samples samples;
    struct steps *steps;
    struct timeline timeline;
    size_t latest[MAX_THREADS]; /* each thread's sample */
    uint64_t counted_at, torn_count;
    struct memory_use memory;
    uint64_t peak_bytes, growth_looks;
    bool has_ended;
};

static struct slice *current_slice(const struct sampler *sampler)
{
    return VEC_END(&sampler->timeline.slices) - 1;
}

/* The reader ends it by making the output readable, or by closing that. */
static void sleep_until(struct sampler *sampler, uint64_t time)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLIN};
    sampler->has_ended |= io_poll(&output, time - MIN(time, clock_monotonic())) > 0;
}

static void read_memory(struct sampler *sampler)
{
    struct slice *slice = current_slice(sampler);
    sampler->has_ended |= !sampled_threads_read_memory(&sampler->threads, &sampler->memory);
    slice->resident_bytes = sampler->memory.resident_bytes;
    slice->first_resident_bytes = slice->first_resident_bytes ?: slice->resident_bytes;
    sampler->peak_bytes = sampler->peak_bytes ?: slice->resident_bytes;
}

static void find_use(struct python *python, struct sampled_thread *thread, struct sample *sample)
{
    const struct python_gil_use gil =
        sample->frames.list.count ? python_gil_use(python, thread->snapshot, &(struct stack){0})
                                  : (struct python_gil_use){0};
    if (gil.wants && thread->is_asleep) {
        sample->use = USE_GIL;
        if (!sample->thread && python_list_threads(python))
            sample->holder = python_frames_sample(python, python_gil_holder(python), true);
    } else if (!thread->is_asleep && sampled_thread_is_queued(thread)) {
        sample->use = USE_CPU_QUEUE;
    } else if (gil.holds && python_is_collecting(python)) {
        sample->use = USE_GARBAGE;
    }
}

static bool runs_python(const struct python *python, const struct sampled_thread *thread)
{
    for (size_t i = 0; python && i < python->states.count; i++)
        if (python->states.items[i].thread_pointer == thread->snapshot->detail.thread_pointer)
            return true;
    return false;
}

static bool copy_stack(struct sampler *sampler, struct sampled_thread *thread)
{
    for (int i = 0; sampler->order->wants_native && i < COPY_ATTEMPTS; i++) {
        const bool was_asleep = thread->is_asleep;
        if (sampled_thread_copy_stack(&sampler->threads, thread))
            return true;
        sampled_thread_read_state(thread);
        if (!was_asleep && !thread->is_asleep)
            break;
    }
    return false;
}

/* A thread of a library's pool counts only while it runs. */
static size_t take_sample(struct sampler *sampler, size_t index)
{
    struct sampled_thread *thread = &sampler->threads.list.items[index];
    struct python *python = sampler->samples.python;
    sampled_thread_read_state(thread);
    if (thread->is_gone || (index && !runs_python(python, thread) &&
                            (thread->is_asleep || !sampler->order->wants_native)))
        return NO_SAMPLE;
    struct sample sample = {index};
    const bool has_stack = copy_stack(sampler, thread);
    if (python)
        sample.frames = python_frames_sample(python, thread->snapshot->detail.thread_pointer,
                                             !thread->is_asleep);
    sampler->torn_count += sample.frames.cut != NULL;
    if (sample.frames.cut || (!has_stack && !sample.frames.list.count && (index || python)))
        return NO_SAMPLE;
    find_use(python, thread, &sample);
    const uint64_t now = clock_monotonic();
    if (!index && python && now >= sampler->counted_at + STEPS_INTERVAL) {
        steps_read(sampler->steps, python->heap, &sample.frames, now, current_slice(sampler));
        sampler->counted_at = now;
    }
    if (has_stack)
        sampled_thread_unwind(&sampler->threads, thread, sampler->samples.native, &sample.stack);
    return samples_add(&sampler->samples, &sample);
}

static void name_samples(struct sampler *sampler)
{
    samples_name(&sampler->samples, &sampler->timeline);
    time_spent_prune(&sampler->timeline.stacks, MAX_STACKS);
    ARRAY_FOREACH(latest, sampler->latest)
        *latest = NO_SAMPLE;
    VEC_FOREACH(thread, &sampler->threads.list)
        thread->is_asleep = false;
}

/* The registers of a program that the process has gone on to run are not for this job's user. So
 * samples count only once the process is known to be the same after them. */
static void sample_threads(struct sampler *sampler)
{
    const size_t count = sampler->threads.list.count;
    if (sampler->samples.python)
        sampler->samples.python->codes.round++;
    for (size_t i = 0; i < count; i++) {
        struct sampled_thread *thread = &sampler->threads.list.items[i];
        const size_t latest = sampler->latest[i];
        if (!thread->is_gone &&
            (!sampled_thread_is_unchanged(thread) ||
             (latest != NO_SAMPLE && sampler->samples.list.items[latest].use == USE_GIL)))
            sampler->latest[i] = take_sample(sampler, i);
    }
    read_memory(sampler);
    for (size_t i = 0; i < count && !sampler->has_ended; i++)
        if (sampler->latest[i] != NO_SAMPLE && (!i || sampler->threads.list.items[i].has_run))
            sampler->samples.list.items[sampler->latest[i]]
                .counts[sampler->timeline.slices.count - 1]++;
    if (sampler->samples.list.count >= MAX_UNNAMED)
        name_samples(sampler);
}

/* The line that a sample happens to find is only the one that takes most time. Returns whether the
 * thread was caught as it took memory. */
static bool catch_growth(struct sampler *sampler, uint64_t until)
{
    const uint64_t peak = sampler->peak_bytes;
    if (sampler->memory.resident_bytes < peak + MAX(SMALLEST_GROWTH, peak / GROWTH_IN_PEAK))
        return false;
    for (int i = 0; i < GROWTH_LOOKS_PER_SAMPLE && !sampler->has_ended &&
                    clock_monotonic() + GROWTH_INTERVAL < until;
         i++) {
        const struct memory_use before = sampler->memory;
        sleep_until(sampler, clock_monotonic() + GROWTH_INTERVAL);
        read_memory(sampler);
        const uint64_t resident = sampler->memory.resident_bytes;
        const bool grows =
            resident > MAX(before.resident_bytes, peak) && sampler->memory.faults > before.faults;
        const size_t caught = grows ? sampler->latest[0] = take_sample(sampler, 0) : NO_SAMPLE;
        const bool is_caught = caught != NO_SAMPLE && !sampler->threads.list.items->is_asleep;
        if (is_caught)
            sampler->samples.list.items[caught].grown_bytes += resident - peak;
        if (is_caught || ++sampler->growth_looks == GROWTH_LOOKS) {
            sampler->peak_bytes = MAX(peak, resident);
            sampler->growth_looks = 0;
            return is_caught;
        }
    }
    return false;
}

/* One sample comes at a random moment of each interval, so that none falls in step with the job. A
 * process that grows may soon be killed, so an endless sampler then reports at once. */
static void fill_slice(struct sampler *sampler, uint64_t *interval_at, uint64_t end)
{
    const uint64_t interval = sampler->order->interval_us, began_at = *interval_at;
    VEC_PUSH(&sampler->timeline.slices, (struct slice){0});
    bool has_grown = false;
    while (*interval_at < end && !sampler->has_ended && !has_grown) {
        const uint64_t due_at = *interval_at + (uint64_t)random() % interval;
        has_grown = sampler->order->is_endless && catch_growth(sampler, due_at);
        if (has_grown)
            break;
        sleep_until(sampler, due_at);
        sample_threads(sampler);
        *interval_at = MAX(*interval_at + interval, clock_monotonic() - interval / 2);
    }
    current_slice(sampler)->duration_us =
        (has_grown || sampler->has_ended ? MAX(clock_monotonic(), began_at) : *interval_at) -
        began_at;
}

static int send_timeline(struct timeline *timeline)
{
    AUTO_FREE char *json = schema_to_text(&timeline_schema, timeline);
    AUTO_FREE char *line = string_format("%s\n", json);
    timeline_clear(timeline);
    return io_write_all(STDOUT_FILENO, line, strlen(line));
}

static void add_remarks(struct sampler *sampler)
{
    const struct snapshot *snapshot = sampler->threads.capture->snapshot;
    string_list *remarks = &sampler->timeline.remarks;
    if (sampler->order->wants_native && !sampler->threads.list.items->running.buffer)
        VEC_PUSH(remarks, string_copy("the kernel refuses perf events, so a thread that runs has "
                                      "no native frames; root or the service can have them"));
    if (sampler->memory.is_stopped)
        VEC_PUSH(remarks, string_format("pid %u is stopped, by a signal or a debugger",
                                        snapshot->process.sample.header.pid));
    if (snapshot->threads.count > MAX_THREADS)
        VEC_PUSH(remarks, string_format("only the %d busiest threads were sampled", MAX_THREADS));
    if (sampler->torn_count >
        (uint64_t)sampler->order->duration_us / sampler->order->interval_us / 20)
        VEC_PUSH(
            remarks,
            string_copy(
                "over a twentieth of the samples were dropped, since their frames kept changing"));
}

static int sample_until_done(struct sampler *sampler)
{
    const struct sampling *order = sampler->order;
    const uint32_t slices = order->is_endless ? 1 : SLICES_OF_A_PROFILE;
    uint64_t interval_at = clock_monotonic();
    int result = 0;
    srandom(interval_at);
    do {
        const uint64_t began_at = interval_at;
        for (uint32_t i = 1; i <= slices && !sampler->has_ended; i++)
            fill_slice(sampler, &interval_at, began_at + order->duration_us * i / slices);
        name_samples(sampler);
        if (!order->is_endless)
            add_remarks(sampler);
        result = send_timeline(&sampler->timeline);
    } while (order->is_endless && !sampler->has_ended && result == 0);
    return result;
}

static bool joins_a_thread(struct python *python, const struct sampled_thread *thread)
{
    AUTO(python_frames_clear)
    struct python_frames frames = python_frames_read(python, thread->snapshot);
    const struct python_frame *innermost = frames.list.items;
    return frames.list.count && string_matches(innermost->frame.file, "*/threading.py") &&
           string_matches(innermost->frame.function, "*join|*_wait_for_tstate_lock|_shutdown");
}

/* If the first thread only waits for another, the busiest one in Python does the work. */
static void choose_threads(struct sampler *sampler, struct python *python)
{
    struct sampled_thread *threads = sampler->threads.list.items;
    for (size_t i = 1; python && i < sampler->threads.list.count; i++)
        if (runs_python(python, &threads[i]) && joins_a_thread(python, threads))
            SWAP(threads[0], threads[i]);
    if (!sampler->order->wants_stacks)
        sampled_threads_keep_first(&sampler->threads);
}

static void name_threads(struct sampler *sampler)
{
    struct python *python = sampler->samples.python;
    VEC_FOREACH(thread, &sampler->threads.list) {
        AUTO_FREE char *name = python ? python_thread_name(python, thread->snapshot) : NULL;
        name = name ?: string_copy_n(thread->snapshot->detail.comm, COMM_SIZE);
        secrets_mask_in_place(&name, false);
        VEC_PUSH(&sampler->samples.thread_names, string_format("thread %s", name));
    }
}

/* It may stay for weeks, and needs no file of the job's any more. */
static void release_files(struct snapshot *snapshot)
{
    VEC_FOREACH(module, &snapshot->modules)
        closep(&module->fd);
    VEC_FOREACH(mapping, &snapshot->mappings)
        string_replace(&mapping->path, NULL);
    malloc_trim(0);
}

static bool has_gpu(const struct snapshot *snapshot)
{
    VEC_FOREACH(mapping, &snapshot->mappings)
        if (string_matches(mapping->path, "/dev/nvidia*|/dev/kfd"))
            return true;
    return false;
}

static int read_process(struct sampler *sampler, struct snapshot *snapshot)
{
    AUTO(native_freep) struct native *native = native_new(snapshot);
    AUTO(python_closep) struct python *python = python_open(snapshot, native);
    if (!python && !sampler->order->wants_native)
        return -ENOEXEC;
    choose_threads(sampler, python);
    AUTO_FREE struct memory *cached =
        python ? page_cache_new(python->heap.memory, CACHED_PAGES) : NULL;
    if (python)
        python->heap.memory = cached;
    sampler->samples = (struct samples){
        python,
        sampler->order->wants_native ? native : NULL,
        {&sampler->order->rules, python ? NULL : snapshot->exe, has_gpu(snapshot)}};
    if (sampler->order->wants_stacks)
        name_threads(sampler);
    if (!sampler->order->wants_native) {
        native_free(TAKE(native));
        release_files(snapshot);
    }
    sampler->steps = steps_new();
    ARRAY_FOREACH(latest, sampler->latest)
        *latest = NO_SAMPLE;
    const int result = sample_until_done(sampler);
    steps_free(sampler->steps);
    samples_clear(&sampler->samples);
    return result;
}

/* From Linux 6.12, a thread that asks for short turns gets its CPU sooner. One that comes late
 * would find the job at its sleeps too often. */
static void ask_for_short_turns(void)
{
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wish = {sizeof(wish), .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = SHORTEST_TURN_NS};
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

static int open_and_confine(struct sampler *sampler, struct live_capture *capture, uint32_t pid,
                            struct cursor records)
{
    const struct sampling *order = sampler->order;
    AUTO_CLOSE int own_fds = -1;
    const int result = live_list_threads(capture, pid)
        ?: requester_may_trace(records, capture->proc_fd)
        ?: live_open_memory(capture)
        ?: requester_may_trace(records, capture->proc_fd)
        ?: sampled_threads_open(&sampler->threads, capture, order->tid, order->wants_stacks ? MAX_THREADS : MAX_CANDIDATES, order->wants_native);
    if (result < 0)
        return result;
    if (!order->wants_native)
        python_drop_other_modules(capture->snapshot);
    live_find_modules(capture);
    ask_for_short_turns();
    return live_become_user(capture, &own_fds) ?: live_open_files(capture, &own_fds);
}

static char *explain(int error)
{
    switch (-error) {
    case ESRCH:
        return string_copy("it has ended");
    case ENOEXEC:
        return string_copy("it runs no Python that mlmon can read");
    case EACCES:
    case EPERM:
        return string_copy("you may not trace it");
    case EOPNOTSUPP:
        return string_copy("you may not trace it, or it does not use glibc");
    default:
        return string_copy(strerror(-error));
    }
}

int sampler_run(uint32_t pid, struct cursor input, process_describer describer)
{
    AUTO(sampling_clear) struct sampling order = {0};
    AUTO(snapshot_clear) struct snapshot snapshot = {.wants_only_python = true, .is_sampled = true};
    AUTO(live_capture_clear) struct live_capture capture = LIVE_CAPTURE(&snapshot, describer);
    struct sampler sampler = {&order};
    int result = sampling_read(&input, &order);
    result = result ?: open_and_confine(&sampler, &capture, pid, input) ?: read_process(&sampler, &snapshot);
    sampled_threads_clear(&sampler.threads);
    if (result < 0)
        send_timeline(&(struct timeline){.failure = explain(result)});
    return result;
}
