#include "service/handles.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/mount.h>

#include "base/alloc.h"
#include "base/cleanup.h"

static int open_in_proc(uint32_t tid, const char *name, int flags)
{
    AUTO_FREE char *path = string_format("/proc/%u/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

void handle_of_root(uint32_t tid, int *root_fd, int *namespace_fd)
{
    *namespace_fd = open_in_proc(tid, "ns/mnt", O_RDONLY);
    *root_fd = open_in_proc(tid, "root", O_PATH);
}

int handle_of_mapping(uint32_t tid, uint64_t start, uint64_t end)
{
    AUTO_FREE char *name = string_format("map_files/%" PRIx64 "-%" PRIx64, start, end);
    AUTO_CLOSE int file = open_in_proc(tid, name, O_PATH);
    AUTO_CLOSE int namespace = open_in_proc(tid, "ns/mnt", O_RDONLY);
    /* A mount can be cloned only from within its namespace. */
    if (file < 0 || unshare(CLONE_FS) < 0 || setns(namespace, CLONE_NEWNS) < 0)
        return take_fd(&file);
    const int clone = open_tree(file, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return clone >= 0 ? clone : take_fd(&file);
}
