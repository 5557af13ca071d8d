#include "probe/calls.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "calls.skel.h"
#include "probe/signals.h"

void calls_close(struct calls_bpf *calls)
{
    calls_bpf__destroy(calls);
}
DEFINE_POINTER_CLEANUP(struct calls_bpf *, calls_close)

int calls_open(const struct probe_setup *setup, uint32_t limit, struct calls_bpf **calls)
{
    AUTO(calls_closep) struct calls_bpf *skeleton = calls_bpf__open();
    if (!skeleton)
        return -errno;
    skeleton->rodata->scope = setup->scope;
    skeleton->rodata->call_limit = limit;
    skeleton->bss->kernel_memory = signals_find_kernel_memory(setup);
    const int result = calls_bpf__load(skeleton) ?: calls_bpf__attach(skeleton);
    if (result == 0)
        *calls = TAKE(skeleton);
    return result;
}

int calls_ring_fd(const struct calls_bpf *calls)
{
    return bpf_map__fd(calls->maps.events);
}

struct call_losses calls_losses(const struct calls_bpf *calls)
{
    return calls->bss->losses;
}

int calls_hold_at_new_code(const struct calls_bpf *calls, pid_t pid)
{
    struct perf_event_attr faults = {
        .size = sizeof(faults),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR,
        .exclude_kernel = true,
        .inherit = true,
        .disabled = true,
        .enable_on_exec = true,
    };
    AUTO_CLOSE int fd =
        (int)syscall(SYS_perf_event_open, &faults, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 ||
        ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(calls->progs.on_page_fault)) < 0)
        return -errno;
    return take_fd(&fd);
}

int calls_held_fd(const struct calls_bpf *calls)
{
    return bpf_map__fd(calls->maps.held);
}

int calls_list_new_files(const struct calls_bpf *calls)
{
    AUTO_TEXT struct text nothing = {0};
    return probe_iterate(bpf_link__fd(calls->links.list_new_files), &nothing);
}

struct bpf_link *calls_attach(const struct calls_bpf *calls, pid_t pid, int file_fd,
                              uint64_t offset)
{
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", file_fd);
    return bpf_program__attach_uprobe(calls->progs.on_call, false, pid, path, offset);
}

void calls_add_interpreter(const struct calls_bpf *calls, const struct file_key *file,
                           const struct python_walk *walk)
{
    bpf_map_update_elem(bpf_map__fd(calls->maps.interpreters), file, walk, BPF_ANY);
}
