#include "worker/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "sys/io.h"

#define MEMORY_LIMIT (4096 * MIB)

DEFINE_POINTER_CLEANUP(scmp_filter_ctx, seccomp_release)

/* The missing page reads as zeros from now on, which the parsers take as any other damage. */
static void on_truncated_file(int signal, siginfo_t *info, UNUSED void *context)
{
    void *page = (char *)info->si_addr - (uintptr_t)info->si_addr % getpagesize();
    if (mmap(page, getpagesize(), PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
             -1, 0) == MAP_FAILED)
        _exit(signal == SIGBUS ? EIO : EFAULT);
}

/* The service is shielded from the OOM killer, and a worker would inherit that. */
static void offer_to_oom_killer(void)
{
    static const char highest[] = "1000";
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        io_write_all(fd, highest, sizeof(highest) - 1);
}

void confine_resources(void)
{
    offer_to_oom_killer();
    alloc_set_failure_status(ENOMEM);
#ifndef MLMON_SANITIZED
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = on_truncated_file, .sa_flags = SA_SIGINFO}, NULL);
}

/* A root on FUSE or squashed NFS can refuse us. Then only debug files are not found. */
static int enter_root(int root_fd)
{
    const bool has_failed = root_fd >= 0 && fchdir(root_fd) == 0 && chroot(".") < 0;
    return has_failed && errno != EACCES && errno != EPERM ? -errno : 0;
}

static int keep_capabilities(uint32_t mask)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{mask, mask}};
    return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}

/* A FUSE mount of a user namespace refuses all who are outside it, even its own user. The kernel
 * refuses to join the namespace that we are in. */
static int join_user_namespace(struct job_place place, uint32_t kept)
{
    /* Newer kernels want the second of a process that has changed its root. */
    const uint32_t needed = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_CHROOT);
    if (place.user_namespace_fd < 0 || keep_capabilities(needed | kept) < 0 ||
        setns(place.user_namespace_fd, CLONE_NEWUSER) < 0)
        return 0;
    return prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : enter_root(place.root_fd);
}

int confine_to_user(const struct credentials *credentials, struct job_place place)
{
    const uid_t uid = credentials->uid;
    const gid_t gid = credentials->gid;
    const uint32_t kept = place.keeps_tracing ? CAP_TO_MASK(CAP_SYS_PTRACE) : 0;
    int result = enter_root(place.root_fd);
    if (result < 0)
        return result;
    if (prctl(PR_SET_KEEPCAPS, place.user_namespace_fd >= 0 || kept) < 0 ||
        setgroups(MIN(credentials->group_count, MAX_GROUPS), credentials->groups) < 0 ||
        setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0)
        return -errno;
    result = join_user_namespace(place, kept) ?: keep_capabilities(kept);
    /* A change of user clears this. */
    return result ?: prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? -errno : 0;
}

static int allow_opening(scmp_filter_ctx filter)
{
    const int writing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_openat, 1,
                            SCMP_A2(SCMP_CMP_MASKED_EQ, writing, 0));
}

static int allow_sampling(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_ppoll, 0)
               ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_ioctl, 1,
                                   SCMP_A1(SCMP_CMP_EQ, PERF_EVENT_IOC_REFRESH));
}

static int load_filter(int (*allow_more)(scmp_filter_ctx filter))
{
    static const int allowed[] = {
        SYS_read,    SYS_pread64,    SYS_write,        SYS_lseek,          SYS_close,
        SYS_fstat,   SYS_newfstatat, SYS_mmap,         SYS_mremap,         SYS_munmap,
        SYS_madvise, SYS_brk,        SYS_futex,        SYS_clock_gettime,  SYS_getrandom,
        SYS_exit,    SYS_exit_group, SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_sysinfo,
    };
    AUTO(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* A thread that was left on a dead file system may yet come back. */
    int result = filter ? seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) : -ENOMEM;
    ARRAY_FOREACH(call, allowed)
        result = result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, *call, 0);
    result = result
                 ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_fcntl, 1,
                                     SCMP_A1(SCMP_CMP_EQ, F_GETFD));
    return result ?: allow_more(filter) ?: seccomp_load(filter);
}

int confine_system_calls(void)
{
    return load_filter(allow_opening);
}

int confine_to_open_files(void)
{
    return load_filter(allow_sampling);
}
