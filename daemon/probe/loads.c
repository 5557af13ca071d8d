#include "probe/loads.h"

#include "base/cleanup.h"
#include "loads.skel.h"

DEFINE_UPROBE_LOADER(loads)

int loads_attach(const struct loads_bpf *loads, uint32_t pid, int file_fd,
                 const struct loader_offsets *offsets, struct file_links *links)
{
    const struct probe_site sites[] = {
        {loads->progs.on_dlopen, offsets->dlopen},
        {loads->progs.on_dlmopen, offsets->dlmopen},
        {loads->progs.on_loader_exception, offsets->failures[0]},
        {loads->progs.on_loader_exception, offsets->failures[1]},
        {loads->progs.on_loader_error, offsets->signal_error},
    };
    return file_links_attach(links, pid, file_fd, sites, ARRAY_SIZE(sites));
}
