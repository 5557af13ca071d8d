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
    ARRAY_FOREACH(site, sites) {
        const uint64_t key = exception_walk_key(pid, site->offset);
        if (bpf_map_update_elem(bpf_map__fd(exceptions->maps.walks), &key, walk, BPF_ANY) < 0)
            return -errno;
    }
    return file_links_attach(links, pid, file_fd, sites, ARRAY_SIZE(sites));
}

void exceptions_forget(const struct exceptions_bpf *exceptions, uint32_t pid,
                       const struct exception_walk *walk)
{
    const uint64_t offsets[] = {walk->sites.cause_getter, walk->sites.hook,
                                walk->sites.thread_hook};
    ARRAY_FOREACH(offset, offsets)
        bpf_map_delete_elem(bpf_map__fd(exceptions->maps.walks),
                            &(uint64_t){exception_walk_key(pid, *offset)});
}

struct thread_exception exceptions_of_threads(const struct exceptions_bpf *exceptions,
                                              uint64_t start_ns)
{
    struct thread_exception ended = {0};
    if (exceptions)
        bpf_map_lookup_elem(bpf_map__fd(exceptions->maps.thread_exceptions), &start_ns, &ended);
    return ended;
}
