#include "sys/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"

int io_read_all(int fd, size_t limit, struct text *text)
{
    char buffer[32 * KIB];
    for (;;) {
        const ssize_t size = read(fd, buffer, sizeof(buffer));
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size < 0 ? -errno : 0;
        const size_t room = limit - MIN(limit, text->length);
        text_append(text, buffer, MIN((size_t)size, room));
        if ((size_t)size > room)
            return -EFBIG;
    }
}

int io_read_file(int directory, const char *path, size_t limit, struct text *text)
{
    AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : io_read_all(fd, limit, text);
}

int io_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return -errno;
        done += MAX(written, 0);
    }
    return 0;
}

int io_replace_file(const char *path, const char *text)
{
    AUTO_FREE char *draft = string_format("%s.new", path);
    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const int result = fd < 0 ? -errno : io_write_all(fd, text, strlen(text));
    return result == 0 && rename(draft, path) < 0 ? -errno : result;
}

int io_poll(struct pollfd *event, uint64_t timeout)
{
    return ppoll(event, 1,
                 &(struct timespec){(time_t)(timeout / SECOND), (long)(timeout % SECOND * 1000)},
                 NULL);
}

char *io_read_link(int directory, const char *path)
{
    char target[PATH_MAX];
    const ssize_t length = readlinkat(directory, path, target, sizeof(target));
    return length < 0 ? NULL : string_copy_n(target, length);
}

int io_memory_file(const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("mlmon", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    const int result = io_write_all(fd, bytes, size);
    if (result < 0)
        return result;
    return lseek(fd, 0, SEEK_SET) < 0 ? -errno : take_fd(&fd);
}

void io_close_range(int first, int last)
{
    syscall(__NR_close_range, (unsigned int)first, (unsigned int)last, 0);
}
