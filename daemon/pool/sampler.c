#include "pool/sampler.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "pool/spawn.h"
#include "sys/io.h"

int sampler_start(struct sampler *sampler, uint32_t pid, const struct text *input, int describer,
                  int output_fd)
{
    const pid_t worker = spawn_worker(
        &(struct spawn){TASK_SAMPLE, pid, input, output_fd, &describer, describer >= 0});
    if (worker < 0)
        return worker;
    const int pid_fd = (int)syscall(SYS_pidfd_open, worker, 0);
    if (pid_fd < 0) {
        const int error = errno;
        kill(worker, SIGKILL);
        return -error;
    }
    *sampler = (struct sampler){worker, pid_fd};
    return 0;
}

bool sampler_has_ended(const struct sampler *sampler)
{
    return !sampler->pid ||
           io_poll(&(struct pollfd){.fd = sampler->pid_fd, .events = POLLIN}, 0) > 0;
}

void sampler_end(struct sampler *sampler)
{
    if (!TAKE(sampler->pid))
        return;
    syscall(SYS_pidfd_send_signal, sampler->pid_fd, SIGKILL, NULL, 0);
    close(sampler->pid_fd);
}
