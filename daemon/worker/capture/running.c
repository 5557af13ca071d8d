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

#define BATCH_SIZE 64
#define PATIENCE (30 * MILLISECOND)
#define PERIOD_NS 20000
#define STACK_BYTES 65000 /* a sample's size is 16 bits */
#define DATA_SIZE (128 * KIB)
#define BUFFER_SIZE (getpagesize() + DATA_SIZE)

struct sampler {
    struct thread_snapshot *thread;
    int fd;
    struct perf_event_mmap_page *buffer;
};

static bool start_sampler(struct sampler *sampler, struct thread_snapshot *thread)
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
    };
    for (int i = 0; i < REGISTER_COUNT; i++)
        event.sample_regs_user |= 1ULL << perf_register_number(i);
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &event, thread->detail.sample.tid, -1, -1,
                                     PERF_FLAG_FD_CLOEXEC);
    void *buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (buffer == MAP_FAILED)
        return false;
    ioctl(fd, PERF_EVENT_IOC_REFRESH, 1); /* one sample, then it switches itself off */
    *sampler = (struct sampler){thread, take_fd(&fd), buffer};
    return true;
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

static void finish_sampler(struct sampler *sampler, struct memory *memory)
{
    const uint64_t written = __atomic_load_n(&sampler->buffer->data_head, __ATOMIC_ACQUIRE);
    struct cursor records =
        cursor_over((const char *)sampler->buffer + getpagesize(), MIN(written, DATA_SIZE));
    struct perf_event_header header;
    while (sampler->thread->no_registers && cursor_read(&records, &header, sizeof(header))) {
        const size_t size = header.size - sizeof(header);
        const void *body = cursor_take(&records, size);
        if (body && header.type == PERF_RECORD_SAMPLE)
            read_sample(cursor_over(body, size), sampler->thread, memory);
    }
    munmap(sampler->buffer, BUFFER_SIZE);
    close(sampler->fd);
}

static void finish_batch(struct sampler *samplers, size_t count, struct memory *memory)
{
    const uint64_t deadline = clock_monotonic() + PATIENCE;
    for (size_t i = 0; i < count; i++) {
        const uint64_t left = deadline - MIN(deadline, clock_monotonic());
        poll(&(struct pollfd){.fd = samplers[i].fd, .events = POLLIN}, 1,
             (int)(left / MILLISECOND));
        finish_sampler(&samplers[i], memory);
    }
}

void running_sample(struct snapshot *snapshot)
{
    struct sampler samplers[BATCH_SIZE];
    size_t count = 0;
    VEC_FOREACH(thread, &snapshot->threads) {
        if (thread->no_registers && thread->detail.sample.state != THREAD_EXITING)
            count += start_sampler(&samplers[count], thread);
        if (count == BATCH_SIZE) {
            finish_batch(samplers, count, &snapshot->memory);
            count = 0;
        }
    }
    finish_batch(samplers, count, &snapshot->memory);
}
