#include "worker/capture/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "sys/io.h"
#include "worker/capture/patience.h"

int file_reopen(int own_fds, int handle)
{
    struct stat status;
    if (fstat(handle, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    char name[16];
    snprintf(name, sizeof(name), "%d", handle);
    const int fd = openat(own_fds, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

struct opening {
    int own_fds, handle;
    int result;
};

/* A file system can open a file from its cache, and only then fall silent. So this also reads the
 * file's end, where ELF has its section headers, and closes a copy, which FUSE passes on. */
static void open_and_try(void *context)
{
    struct opening *opening = context;
    const int fd = opening->result = file_reopen(opening->own_fds, opening->handle);
    if (fd < 0)
        return;
    char byte;
    AUTO_CLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    const off_t size = lseek(fd, 0, SEEK_END);
    if (size > 0 && pread(fd, &byte, sizeof(byte), size - 1) < 0) {
        opening->result = -errno;
        close(fd);
    }
}

int file_open_patiently(int own_fds, int handle, uint32_t device)
{
    struct opening opening = {own_fds, handle};
    return patience_run(device, open_and_try, &opening, sizeof(opening)) ? opening.result : -ETIME;
}

static bool has_key(int fd, int flags, const struct file_key *key)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | flags, STATX_SIZE | STATX_MTIME, &status) == 0 &&
           status.stx_size == key->size &&
           status.stx_mtime.tv_sec * 1000000000LL + status.stx_mtime.tv_nsec == key->modified_ns;
}

bool file_has_key(int fd, const struct file_key *key)
{
    return has_key(fd, 0, key);
}

bool file_had_key(int fd, const struct file_key *key)
{
    return has_key(fd, AT_STATX_DONT_SYNC, key);
}
