#include "probe/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define KMSG_DEVICE makedev(1, 11)
#define RECORD_SIZE (8 * KIB) /* the kernel's limit; a smaller buffer makes the read fail */
#define LINES_AT_ONCE 512
#define ROUNDS_TO_CATCH_UP                                                                         \
    8192 /* more lines than the largest usual buffer, of 32 MiB, can hold                          \
          */

int kernel_log_open(struct kernel_log *log)
{
    AUTO_CLOSE int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ENOENT ? -ENODEV : -errno;
    if (!S_ISCHR(status.st_mode) || status.st_rdev != KMSG_DEVICE)
        return -ENODEV;
    if (lseek(fd, 0, SEEK_END) < 0)
        return -errno;
    *log = (struct kernel_log){.fd = take_fd(&fd)};
    return 0;
}

/* A record is "PRIORITY,SEQUENCE,TIME,FLAGS;line\n", and then keys. Any facility will do, since
 * only root can write here. */
static const char *take_line(struct kernel_log *log, char *record)
{
    record[strcspn(record, "\n")] = '\0';
    const char *comma = strchr(record, ','), *semicolon = strchr(record, ';');
    if (!comma || !semicolon)
        return "";
    const uint64_t sequence = strtoull(comma + 1, NULL, 10);
    if (log->next_sequence && sequence > log->next_sequence)
        log->lost_lines += sequence - log->next_sequence;
    log->next_sequence = sequence + 1;
    return sequence >= log->first_wanted ? semicolon + 1 : "";
}

int kernel_log_read(struct kernel_log *log, kernel_line_handler handler, void *context)
{
    char record[RECORD_SIZE + 1];
    for (int i = 0; i < LINES_AT_ONCE; i++) {
        const ssize_t length = read(log->fd, record, RECORD_SIZE);
        if (length >= 0) {
            record[length] = '\0';
            handler(context, take_line(log, record));
        } else if (errno == EPIPE) {
            /* After the first line, the gap in the sequence tells how many. */
            log->lost_lines += !log->next_sequence;
        } else {
            return errno == EAGAIN || errno == EINTR ? 0 : -errno;
        }
    }
    return 1;
}

int kernel_log_catch_up(struct kernel_log *log, uint64_t sequence, kernel_line_handler handler,
                        void *context)
{
    int result = lseek(log->fd, 0, SEEK_SET) < 0 ? -errno : 1;
    log->next_sequence = sequence;
    log->first_wanted = sequence ?: UINT64_MAX;
    for (int i = 0; i < ROUNDS_TO_CATCH_UP && result > 0; i++)
        result = kernel_log_read(log, handler, context);
    log->first_wanted = sequence;
    return result;
}
