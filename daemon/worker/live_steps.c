#include "worker/live_steps.h"

#include <fcntl.h>

#include "model/worker_protocol.h"
#include "probe/waits.h"
#include "worker/capture/modules.h"
#include "worker/confine.h"

int live_describe(uint32_t pid, UNUSED bool with_threads, struct text *records)
{
    return waits_describe(FIRST_WORKER_FD, pid, records);
}

int open_own_fds(void)
{
    return open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int live_become_user(struct live_capture *capture, int *own_fds)
{
    *own_fds = open_own_fds();
    if (capture->describe == live_describe)
        close(FIRST_WORKER_FD);
    AUTO_CLOSE int users = openat(capture->proc_fd, "ns/user", O_RDONLY | O_CLOEXEC);
    closep(&capture->proc_fd);
    if (geteuid() != 0)
        return 0;
    return confine_to_user(
        &capture->snapshot->process.credentials,
        (struct job_place){capture->root_fd, users, capture->snapshot->is_sampled});
}

int live_open_files(struct live_capture *capture, int *own_fds)
{
    modules_open_handles(capture->snapshot, *own_fds);
    closep(own_fds);
    closep(&capture->root_fd);
    return capture->snapshot->is_sampled ? confine_to_open_files() : confine_system_calls();
}
