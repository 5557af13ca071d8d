/* The user's command, started as if mlmon and sudo were not in between. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

struct command {
    char **arguments;
    pid_t pid;
    sigset_t original_mask;
    struct rlimit original_files;
    struct forwarding_bpf *forwarding;
    /* If set, the new process waits for this. A negative errno, which it has logged, ends that. */
    int (*before_exec)(void *context, pid_t pid);
    void *context;
};

/* Call it before the service is opened: it saves what that changes, blocks the signals to pass on,
 * and keeps orphans among our descendants. */
void command_prepare(struct command *command, char **arguments);

/* Returns 0, or logs why not and returns the exit status that a shell would. */
int command_start(struct command *command, sd_event *loop);
void command_finish(struct command *command);

/* As a shell reports it. */
int command_exit_status(int wait_status);
