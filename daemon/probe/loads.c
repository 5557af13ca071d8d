#include "probe/loads.h"

#include "base/alloc.h"
#include "loads.skel.h"

#define ALL_PROCESSES (-1)

void loads_close(struct loads_bpf *loads)
{
    loads_bpf__destroy(loads);
}
DEFINE_POINTER_CLEANUP(struct loads_bpf *, loads_close)

static int open_variant(const struct probe_setup *setup, bool can_sleep, struct loads_bpf **loads)
{
    AUTO(loads_closep) struct loads_bpf *skeleton = loads_bpf__open();
    if (!skeleton)
        return -errno;
    skeleton->rodata->can_sleep = can_sleep;
    struct bpf_program *program;
    bpf_object__for_each_program(program, skeleton->obj)
        bpf_program__set_flags(program, can_sleep ? BPF_F_SLEEPABLE : 0);
    const int result = SKELETON_LOAD(skeleton, setup);
    if (result == 0)
        *loads = TAKE(skeleton);
    return result;
}

int loads_open(const struct probe_setup *setup, struct loads_bpf **loads)
{
    return open_variant(setup, true, loads) == 0 ? 0 : open_variant(setup, false, loads);
}

int loads_attach(const struct loads_bpf *loads, int file_fd, const struct loader_offsets *offsets,
                 struct loader_links *links)
{
    const bool is_old_glibc = !offsets->signal_exception;
    const struct {
        const struct bpf_program *program;
        uint64_t offset;
    } sites[ARRAY_SIZE(links->links)] = {
        {loads->progs.on_dlopen, offsets->dlopen},
        {loads->progs.on_dlmopen, offsets->dlmopen},
        {is_old_glibc ? loads->progs.on_loader_error : loads->progs.on_loader_exception,
         is_old_glibc ? offsets->signal_error : offsets->signal_exception},
    };
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", file_fd);
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
        if (!sites[i].offset)
            continue;
        links->links[i] = bpf_program__attach_uprobe(sites[i].program, false, ALL_PROCESSES, path,
                                                     sites[i].offset);
        if (!links->links[i])
            return -errno;
    }
    return 0;
}

void loads_detach(struct loader_links *links)
{
    ARRAY_FOREACH(link, links->links)
        bpf_link__destroy(TAKE(*link));
}

int loads_link_fd(const struct loader_links *links, size_t index)
{
    return links->links[index] ? bpf_link__fd(links->links[index]) : -1;
}
