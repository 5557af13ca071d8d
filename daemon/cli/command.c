#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/log.h"
#include "probe/forwarding.h"
#include "sys/io.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* The user who called sudo. */
struct caller {
    bool is_known;
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

void command_prepare(struct command *command, char **arguments)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    ARRAY_FOREACH(signal, forwarded_signals)
        sigaddset(&blocked, *signal);
    *command = (struct command){.arguments = arguments};
    sigprocmask(SIG_BLOCK, &blocked, &command->original_mask);
    getrlimit(RLIMIT_NOFILE, &command->original_files);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool read_id(const char *variable, uint32_t *id)
{
    const char *text = getenv(variable);
    char *end;
    if (!text || !*text)
        return false;
    *id = strtoul(text, &end, 10);
    return !*end;
}

/* Also gives the environment the caller's name and home. */
static struct caller find_caller(void)
{
    struct caller caller = {0};
    caller.is_known = read_id("SUDO_UID", &caller.uid) && read_id("SUDO_GID", &caller.gid);
    const struct passwd *account = caller.is_known ? getpwuid(caller.uid) : NULL;
    if (!account)
        return caller;
    setenv("HOME", account->pw_dir, true);
    setenv("USER", account->pw_name, true);
    setenv("LOGNAME", account->pw_name, true);
    getgrouplist(account->pw_name, caller.gid, NULL, &caller.group_count);
    caller.groups = alloc_zeroed(caller.group_count, sizeof(gid_t));
    if (getgrouplist(account->pw_name, caller.gid, caller.groups, &caller.group_count) < 0)
        caller.group_count = 0;
    return caller;
}

/* Runs in the child of a threaded process, so it must not allocate or log. Returns an errno. */
static int become_command(const struct command *command, const struct caller *caller)
{
    setrlimit(RLIMIT_NOFILE, &command->original_files);
    if (caller->is_known && (setgroups(caller->group_count, caller->groups) < 0 ||
                             setgid(caller->gid) < 0 || setuid(caller->uid) < 0))
        return errno;
    sigprocmask(SIG_SETMASK, &command->original_mask, NULL);
    execvp(command->arguments[0], command->arguments);
    return errno;
}

struct held_signal {
    const struct command *command;
    int number;
};

static int forward(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    AUTO_FREE struct held_signal *held = context;
    if (held->command->pid && forwarding_is_needed(held->command->forwarding, held->number))
        kill(held->command->pid, held->number);
    return 0;
}

/* What is sent to a process group, or to all of a job, reaches the command without us. A second
 * SIGTERM would end a trainer that saves a checkpoint at the first. */
static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
    const struct held_signal held = {context, (int)info->ssi_signo};
    if (info->ssi_code != SI_KERNEL) /* the terminal's */
        sd_event_add_time(sd_event_source_get_event(source), NULL, CLOCK_MONOTONIC,
                          clock_monotonic() + SAME_SENDING, MILLISECOND, forward,
                          alloc_copy(&held, sizeof(held)));
    return 0;
}

/* Returns a negative errno. */
static int fork_command(struct command *command, const struct caller *caller)
{
    int channel[2], error = 0;
    char go_ahead = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0)
        return -errno;
    command->pid = fork();
    if (command->pid == 0) {
        close(channel[0]);
        if (read(channel[1], &go_ahead, sizeof(go_ahead)) != sizeof(go_ahead))
            _exit(EXIT_CANNOT_RUN);
        error = become_command(command, caller);
        io_write_all(channel[1], &error, sizeof(error));
        _exit(EXIT_CANNOT_RUN);
    }
    if (command->pid < 0)
        error = errno;
    else
        forwarding_set_command(command->forwarding, command->pid);
    if (!error && command->before_exec)
        error = -command->before_exec(command->context, command->pid);
    close(channel[1]);
    if (!error)
        send(channel[0], &go_ahead, sizeof(go_ahead), MSG_NOSIGNAL);
    while (!error && read(channel[0], &error, sizeof(error)) < 0 && errno == EINTR)
        continue;
    close(channel[0]);
    return -error;
}

int command_start(struct command *command, sd_event *loop)
{
    const struct caller caller = find_caller();
    command->forwarding = forwarding_open();
    const int result = fork_command(command, &caller);
    free(caller.groups);
    if (result == -ENOENT && caller.is_known && !strchr(command->arguments[0], '/'))
        log_error("cannot find %s: sudo changes PATH, so give its full path",
                  command->arguments[0]);
    else if (result < 0)
        log_failure(result, "cannot run %s: %m", command->arguments[0]);
    if (result < 0)
        return result == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    ARRAY_FOREACH(signal, forwarded_signals)
        sd_event_add_signal(loop, NULL, *signal, on_signal, command);
    return 0;
}

void command_finish(struct command *command)
{
    forwarding_close(TAKE(command->forwarding));
}

int command_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
