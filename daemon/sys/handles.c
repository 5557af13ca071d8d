#include "sys/handles.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"

#define WITH_SUBMOUNTS 0x8000 /* AT_RECURSIVE, which older C libraries lack */

int handle_in_proc(uint32_t tid, const char *name, int flags)
{
    AUTO_FREE char *path = string_format("/proc/%u/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

/* A mount can be cloned only from within its namespace. */
static bool enter_namespace(int namespace)
{
    return unshare(CLONE_FS) == 0 && setns(namespace, CLONE_NEWNS) == 0;
}

static void move_to_own_mount(int *fd, unsigned int flags)
{
    const int clone = (int)syscall(SYS_open_tree, *fd, "",
                                   AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | flags);
    if (clone >= 0) {
        close(*fd);
        *fd = clone;
    }
}

static uint64_t mount_id(int fd, const char *path)
{
    struct statx status;
    const int result = statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
    return result == 0 ? status.stx_mnt_id : 0;
}

void handle_of_root(uint32_t tid, int *root_fd, int *namespace_fd)
{
    AUTO_CLOSE int process = handle_in_proc(tid, "", O_PATH);
    *namespace_fd = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    /* In this order, a pivot_root between the two cannot make the host's tree look like a chroot.
     */
    const uint64_t top = enter_namespace(*namespace_fd) ? mount_id(AT_FDCWD, "/") : 0;
    *root_fd = openat(process, "root", O_PATH | O_CLOEXEC);
    /* A clone misses later mounts, and nobody unmounts a namespace's root: clone only a chroot. */
    if (*root_fd >= 0 && top && mount_id(*root_fd, "") != top)
        move_to_own_mount(root_fd, WITH_SUBMOUNTS);
}

int handle_of_mapping(uint32_t tid, uint64_t start, uint64_t end)
{
    AUTO_FREE char *name = string_format("map_files/%" PRIx64 "-%" PRIx64, start, end);
    AUTO_CLOSE int file = handle_in_proc(tid, name, O_PATH);
    AUTO_CLOSE int namespace = handle_in_proc(tid, "ns/mnt", O_RDONLY);
    if (file >= 0 && enter_namespace(namespace))
        move_to_own_mount(&file, 0);
    return take_fd(&file);
}
