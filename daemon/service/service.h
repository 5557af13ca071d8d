/* The event loop that wires the stages together, for `mlmon daemon` and `mlmon run`. */
#pragma once

#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/clock.h"
#include "diagnose/rules.h"
#include "report/sink.h"

#define DEFAULT_HANG_AFTER (60 * SECOND)
#define SHORTEST_HANG_AFTER SECOND
#define DEFAULT_HOOK_TIMEOUT (30 * SECOND)

struct service_options {
    uint64_t hang_after;
    const struct rules *rules;
    bool watch_loads, quote_stderr;
    bool watch_kernel_log;
    bool only_descendants;
    enum sink_target target;
    bool colour;
    const char *socket_path; /* NULL for no control socket */
    bool has_admin_group;
    gid_t admin_group;         /* its members see what root sees */
    const char *metrics_path;  /* NULL for no metrics */
    const char *hook_line;     /* as it was typed; NULL for no hook */
    char *const *hook_command; /* the same, as exec takes it */
    uint64_t hook_timeout;
    /* Called for each child that is not a worker. */
    void (*on_child_exit)(void *context, pid_t pid, int status);
    void *context;
};

struct service;

/* Returns once it is watching. Blocks SIGCHLD; block any other signal that the loop is to handle
 * first, since this starts threads. Logs why it fails. */
int service_open(const struct service_options *options, struct service **service);
void service_close(struct service *service);
DEFINE_POINTER_CLEANUP(struct service *, service_close)

sd_event *service_loop(const struct service *service);

/* Runs until service_stop(), and then for long enough to report the crashes that it has seen. */
int service_run(struct service *service);
void service_stop(struct service *service);
