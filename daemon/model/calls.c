#include "model/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Which argument is a path, or -1. The second comes after the folder that it starts from. */
static int path_argument(int call)
{
    switch (call) {
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_statfs:
    case SYS_access:
    case SYS_chdir:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink:
    case SYS_rename:
    case SYS_readlink:
    case SYS_truncate:
        return 0;
    case SYS_openat:
    case __NR_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case __NR_faccessat2:
    case SYS_mkdirat:
    case SYS_unlinkat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_readlinkat:
        return 1;
    default:
        return -1;
    }
}

enum call_kind thread_call_kind(const struct thread_sample *thread)
{
    const int second = (int)thread->arguments[1];
    switch (thread->syscall) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return CALL_READ;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
        return CALL_WRITE;
    case SYS_connect:
        return CALL_CONNECT;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_fstat:
    case SYS_ftruncate:
    case SYS_getdents64:
    case SYS_ioctl:
        return CALL_SYNC;
    case SYS_flock:
        return CALL_FILE_LOCK;
    case SYS_fcntl:
        return second == F_SETLKW || second == F_OFD_SETLKW ? CALL_FILE_LOCK : CALL_OTHER;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_vfork:
        return CALL_CHILD;
    case SYS_clone:
        return thread->arguments[0] & CLONE_VFORK ? CALL_CHILD : CALL_OTHER;
    case SYS_poll:
    case SYS_ppoll:
        return second == 1 ? CALL_POLL_ONE : CALL_OTHER;
    default:
        return path_argument(thread->syscall) >= 0 ? CALL_PATH : CALL_OTHER;
    }
}

bool thread_call_is_timed(const struct thread_sample *thread)
{
    switch (thread->syscall) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
        return true;
    case SYS_poll:
        return (int32_t)thread->arguments[2] >= 0;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int32_t)thread->arguments[3] >= 0;
    case SYS_EPOLL_PWAIT2:
        return thread->arguments[3] != 0;
    case SYS_ppoll:
        return thread->arguments[2] != 0;
    case SYS_select:
    case SYS_pselect6:
        return thread->arguments[4] != 0;
    default:
        return thread_futex_call(thread).is_timed;
    }
}

uint64_t thread_call_path(const struct thread_sample *thread)
{
    return thread->arguments[path_argument(thread->syscall) == 1];
}

uint32_t thread_call_child(const struct thread_sample *thread)
{
    if (thread->syscall == SYS_waitid)
        return thread->arguments[0] == P_PID ? thread->arguments[1] : 0;
    const int32_t pid = (int32_t)thread->arguments[0];
    return thread->syscall == SYS_wait4 && pid > 0 ? pid : 0;
}

struct futex_call thread_futex_call(const struct thread_sample *thread)
{
    const int lock_pi2 = 13; /* newer than some of the headers that we build with */
    const int operation = (int)thread->arguments[1] & FUTEX_CMD_MASK;
    const bool inherits_priority = operation == FUTEX_LOCK_PI || operation == lock_pi2;
    if (thread->syscall != SYS_futex ||
        !(operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || inherits_priority))
        return (struct futex_call){0};
    return (struct futex_call){
        .is_wait = true,
        .is_private = thread->arguments[1] & FUTEX_PRIVATE_FLAG,
        .is_timed = thread->arguments[3] != 0,
        .inherits_priority = inherits_priority,
        .has_bitset = operation == FUTEX_WAIT_BITSET,
        .address = thread->arguments[0],
        .expected = (uint32_t)thread->arguments[2],
    };
}
