#include "service/files/probe_closer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "sys/io.h"

#define MAX_STAT_SIZE (4 * KIB)

static int compare_fds(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

static void close_the_rest(struct probes_to_close *left)
{
    int first = 0;
    VEC_SORT(&left->fds, compare_fds);
    VEC_FOREACH(fd, &left->fds) {
        if (*fd > first)
            io_close_range(first, *fd - 1);
        first = *fd + 1;
    }
    io_close_range(first, -1);
}

static bool is_in_state_d(uint32_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%u/task/%u/stat", tid, tid);
    AUTO_TEXT struct text stat = {0};
    io_read_file(AT_FDCWD, path, MAX_STAT_SIZE, &stat);
    return string_starts_with(strrchr(string_or(stat.data, ""), ')'), ") D");
}

int probe_closer_start(struct probes_to_close *left)
{
    const pid_t pid = fork();
    if (pid != 0)
        return pid < 0 ? -errno : 0;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "mlmon-closer");
    close_the_rest(left);
    VEC_FOREACH(tid, &left->stuck_tids)
        while (is_in_state_d(*tid))
            sleep(1);
    _exit(EXIT_SUCCESS);
}
