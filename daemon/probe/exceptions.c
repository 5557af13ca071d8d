#include "probe/exceptions.h"

#include "base/cleanup.h"
#include "exceptions.skel.h"

DEFINE_UPROBE_LOADER(exceptions)

int exceptions_attach(const struct exceptions_bpf *exceptions, uint32_t pid, int file_fd,
                      const struct exception_walk *walk, struct file_links *links)
{
    const struct probe_site sites[] = {{exceptions->progs.on_cause_read, walk->sites.cause_getter},
                                       {exceptions->progs.on_hook, walk->sites.hook},
                                       {exceptions->progs.on_thread_hook, walk->sites.thread_hook}};
    return bpf_map_update_elem(bpf_map__fd(exceptions->maps.walks), &pid, walk, BPF_ANY)
               ?: file_links_attach(links, pid, file_fd, sites, ARRAY_SIZE(sites));
}

struct thread_exception exceptions_of_threads(const struct exceptions_bpf *exceptions,
                                              uint64_t start_ns)
{
    struct thread_exception ended = {0};
    if (exceptions)
        bpf_map_lookup_elem(bpf_map__fd(exceptions->maps.thread_exceptions), &start_ns, &ended);
    return ended;
}
