/* usage: as_pid PID UID COMMAND... Runs COMMAND with that pid and user, and waits for it. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    struct clone_args wanted = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    const long child = syscall(SYS_clone3, &wanted, sizeof(wanted));

    if (child > 0)
        return wait(NULL) == pid ? 0 : 1;
    if (child == 0 && setuid(strtoul(argv[2], NULL, 10)) == 0)
        execvp(argv[3], argv + 3);
    perror("as_pid");
    return 1;
}
