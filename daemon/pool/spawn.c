#include "pool/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>

#include "base/log.h"
#include "sys/io.h"

pid_t spawn_worker(const struct spawn *spawn)
{
    AUTO_CLOSE int input = io_memory_file(spawn->input->data, spawn->input->length);
    if (input < 0)
        return input;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, spawn->output_fd, STDOUT_FILENO);
    if (!log_is_debugging())
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    for (size_t i = 0; i < spawn->fd_count; i++)
        posix_spawn_file_actions_adddup2(&actions, spawn->fds[i], FIRST_WORKER_FD + (int)i);

    /* Its own session: no terminal to write to, and none to get Ctrl-C from. */
    posix_spawnattr_t attributes;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    char name[] = WORKER_NAME, task[16], pid[16], fd_count[24];
    snprintf(task, sizeof(task), "%d", spawn->task);
    snprintf(pid, sizeof(pid), "%u", spawn->pid);
    snprintf(fd_count, sizeof(fd_count), "%zu", spawn->fd_count);
    char *const arguments[] = {name, task, pid, fd_count, NULL};
    char *const environment[] = {spawn->variable, NULL};
    pid_t worker;
    const int error =
        posix_spawn(&worker, "/proc/self/exe", &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error ? -error : worker;
}
