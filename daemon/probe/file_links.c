#include "probe/file_links.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/vec.h"
#include "sys/io.h"

#define CLOSER_STACK_SIZE (128 * KIB)

/* BPF_TRACE_UPROBE_MULTI and its part of bpf_attr, which the oldest headers that we build with
 * lack. */
#define UPROBE_LINK 48

struct uprobe_link_request {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, flags, pid, padding;
};

static int open_link(int program, uint32_t pid, const char *path, uint64_t offset)
{
    const struct uprobe_link_request request = {.program = program,
                                                .attach_type = UPROBE_LINK,
                                                .path = (uintptr_t)path,
                                                .offsets = (uintptr_t)&offset,
                                                .count = 1,
                                                .pid = pid};
    const int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return fd < 0 ? -errno : fd;
}

/* The first kernels with these links fired only in the main thread. Those also take a negative pid
 * as far as the look-up of the path. */
static bool test_links(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_LINK);
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, ARRAY_SIZE(nothing), &options);
    return open_link(program, getpid(), "/", 0) == -EBADF && program >= 0 &&
           open_link(program, UINT32_MAX, "/", 0) == -EINVAL;
}

bool file_links_are_quick(void)
{
    static int answer = -1; /* set while the programs load, before any thread asks */
    if (answer < 0)
        answer = test_links();
    return answer;
}

void file_links_prepare(struct bpf_object *object, bool can_sleep)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        bpf_program__set_flags(program, can_sleep ? BPF_F_SLEEPABLE : 0);
        if (file_links_are_quick())
            bpf_program__set_expected_attach_type(program, UPROBE_LINK);
    }
}

/* The program runs even though the event is disabled, and so a context switch has none to move. */
static int open_event(int program, uint32_t pid, const char *path, uint64_t offset)
{
    AUTO_TEXT struct text type = {0};
    if (io_read_file(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", KIB, &type) < 0)
        return -EOPNOTSUPP;
    const struct perf_event_attr event = {.type = strtoul(string_or(type.data, ""), NULL, 10),
                                          .size = sizeof(event),
                                          .uprobe_path = (uintptr_t)path,
                                          .probe_offset = offset,
                                          .disabled = true};
    AUTO_CLOSE int fd =
        (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0 ? -errno : take_fd(&fd);
}

int file_links_attach(struct file_links *links, uint32_t pid, int file_fd,
                      const struct probe_site *sites, size_t count)
{
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", file_fd);
    for (size_t i = 0; i < count && links->count < PROBES_PER_FILE; i++) {
        if (!sites[i].offset)
            continue;
        const int fd = (file_links_are_quick() ? open_link : open_event)(
            bpf_program__fd(sites[i].program), pid, path, sites[i].offset);
        if (fd < 0)
            return fd;
        links->fds[links->count++] = fd;
    }
    return 0;
}

static void *close_link(void *fd)
{
    closep(fd);
    return NULL;
}

/* Each close waits for a grace period of up to 100 ms, which those that wait together share. */
void file_links_detach(struct file_links *files, size_t count)
{
    VEC(pthread_t) threads = {0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
    for (struct file_links *links = files; links < files + count; links++) {
        while (links->count) {
            int *fd = &links->fds[--links->count];
            pthread_t thread;
            if (file_links_are_quick() && pthread_create(&thread, &attributes, close_link, fd) == 0)
                VEC_PUSH(&threads, thread);
            else
                close_link(fd);
        }
    }
    VEC_FOREACH(thread, &threads)
        pthread_join(*thread, NULL);
    VEC_FREE(&threads);
    pthread_attr_destroy(&attributes);
}
