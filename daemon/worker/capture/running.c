#include "worker/capture/running.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/macros.h"
#include "sys/io.h"

#define BATCH_SIZE 64
#define PATIENCE (30 * MILLISECOND)
#define PERIOD_NS 20000
#define STACK_BYTES 65000 /* a sample's size is 16 bits */
#define DATA_SIZE (128 * KIB)
#define BUFFER_SIZE (getpagesize() + DATA_SIZE)

bool running_open(struct running_reader *reader, struct thread_snapshot *thread)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(event),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_stack_user = STACK_BYTES,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = geteuid() != 0,
    };
    for (int i = 0; i < REGISTER_COUNT; i++)
        event.sample_regs_user |= 1ULL << perf_register_number(i);
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &event, thread->detail.sample.tid, -1, -1,
                                     PERF_FLAG_FD_CLOEXEC);
    void *buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (buffer == MAP_FAILED)
        return false;
    *reader = (struct running_reader){thread, take_fd(&fd), buffer};
    return true;
}

void running_close(struct running_reader *reader)
{
    if (!reader->buffer)
        return;
    munmap(TAKE(reader->buffer), BUFFER_SIZE);
    close(reader->fd);
}

/* perf writes registers in the order of its own numbers. */
static size_t place_in_sample(int number)
{
    size_t place = 0;
    for (int i = 0; i < REGISTER_COUNT; i++)
        place += perf_register_number(i) < perf_register_number(number);
    return place;
}

static void read_sample(struct cursor sample, struct thread_snapshot *thread, struct memory *memory)
{
    struct registers registers;
    uint64_t abi, values[REGISTER_COUNT], room, used;
    if (!cursor_read(&sample, &abi, sizeof(abi)) || abi != PERF_SAMPLE_REGS_ABI_64 ||
        !cursor_read(&sample, values, sizeof(values)))
        return;
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers.value[i] = values[place_in_sample(i)];
    const void *stack =
        cursor_read(&sample, &room, sizeof(room)) ? cursor_take(&sample, room) : NULL;
    if (!stack || !cursor_read(&sample, &used, sizeof(used)) || used > room)
        return;
    memory_add(memory, registers.value[REGISTER_SP], stack, used);
    thread->detail.registers = registers;
    thread->detail.sample.state = THREAD_RUNNING;
    thread->no_registers = NULL;
}

static uint64_t unread_bytes(const struct running_reader *reader)
{
    return __atomic_load_n(&reader->buffer->data_head, __ATOMIC_ACQUIRE) -
           reader->buffer->data_tail;
}

static void mark_read(struct running_reader *reader, uint64_t size)
{
    __atomic_store_n(&reader->buffer->data_tail, reader->buffer->data_tail + size,
                     __ATOMIC_RELEASE);
    reader->is_armed &= !size;
}

/* It takes one sample, and then switches itself off. One that came too late is dropped. */
static void arm(struct running_reader *reader)
{
    mark_read(reader, unread_bytes(reader));
    if (!reader->is_armed)
        ioctl(reader->fd, PERF_EVENT_IOC_REFRESH, 1);
    reader->is_armed = true;
}

static void await_sample(const struct running_reader *reader, uint64_t deadline)
{
    struct pollfd event = {.fd = reader->fd, .events = POLLIN};
    for (uint64_t now; !unread_bytes(reader) && !(event.revents & ~POLLIN) &&
                       (now = clock_monotonic()) < deadline;)
        io_poll(&event, deadline - now);
}

static void take_sample(struct running_reader *reader, uint64_t deadline, struct memory *memory)
{
    await_sample(reader, deadline);
    const char *ring = (const char *)reader->buffer + getpagesize();
    const size_t size = MIN(unread_bytes(reader), DATA_SIZE),
                 start = reader->buffer->data_tail % DATA_SIZE;
    AUTO_TEXT struct text bytes = {0};
    text_append(&bytes, ring + start, MIN(size, DATA_SIZE - start));
    text_append(&bytes, ring, size - bytes.length);
    mark_read(reader, size);
    struct cursor records = cursor_over(bytes.data, size);
    struct perf_event_header header;
    while (reader->thread->no_registers && cursor_read(&records, &header, sizeof(header))) {
        const void *body = cursor_take(&records, header.size - sizeof(header));
        if (body && header.type == PERF_RECORD_SAMPLE)
            read_sample(cursor_over(body, header.size - sizeof(header)), reader->thread, memory);
    }
}

bool running_read(struct running_reader *reader, uint64_t deadline, struct memory *memory)
{
    if (!reader->buffer)
        return false;
    reader->thread->no_registers = "the thread did not run";
    arm(reader);
    take_sample(reader, deadline, memory);
    return !reader->thread->no_registers;
}

static void finish_batch(struct running_reader *readers, size_t count, struct memory *memory)
{
    const uint64_t deadline = clock_monotonic() + PATIENCE;
    for (size_t i = 0; i < count; i++) {
        take_sample(&readers[i], deadline, memory);
        running_close(&readers[i]);
    }
}

void running_sample(struct snapshot *snapshot)
{
    struct running_reader readers[BATCH_SIZE];
    size_t count = 0;
    VEC_FOREACH(thread, &snapshot->threads) {
        if (thread->no_registers && thread->detail.sample.state != THREAD_EXITING &&
            running_open(&readers[count], thread))
            arm(&readers[count++]);
        if (count == BATCH_SIZE) {
            finish_batch(readers, count, &snapshot->memory);
            count = 0;
        }
    }
    finish_batch(readers, count, &snapshot->memory);
}
