#include "service/publish/hook_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/vec.h"
#include "sys/io.h"

#define ERROR_FD (STDERR_FILENO + 1)

/* posix_spawn has no way to do this, and after it the hook may have children already. */
static void give_up_oom_protection(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        io_write_all(fd, "0", 1);
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The parent has threads, so nothing here may allocate or lock. */
static _Noreturn void become(char *const *command, char *const *environment, int input_fd,
                             int error_fd)
{
    if (dup2(input_fd, STDIN_FILENO) >= 0 && dup2(error_fd, ERROR_FD) >= 0) {
        error_fd = ERROR_FD;
        fcntl(error_fd, F_SETFD, FD_CLOEXEC);
        io_close_range(error_fd + 1, -1);
        setsid();
        give_up_oom_protection();
        reset_signals();
        if (dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO) >= 0)
            execve(command[0], command, environment);
    }
    const int error = errno;
    io_write_all(error_fd, &error, sizeof(error));
    _exit(EXIT_FAILURE);
}

pid_t hook_process_start(char *const *command, int input_fd)
{
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reader = pipe_fds[0], writer = pipe_fds[1];

    VEC(char *) environment = {0};
    for (char **variable = environ; *variable; variable++)
        if (!string_matches(*variable, "NOTIFY_SOCKET=*|WATCHDOG_*"))
            VEC_PUSH(&environment, *variable);
    VEC_PUSH(&environment, NULL);

    const pid_t pid = fork();
    if (pid == 0)
        become(command, environment.items, input_fd, writer);
    int error = pid < 0 ? errno : 0;
    VEC_FREE(&environment);
    closep(&writer);
    return error || read(reader, &error, sizeof(error)) > 0 ? -error : pid;
}
