/* The event loop that wires the stages together, for `mlmon daemon` and `mlmon run`. */
#pragma once

#include <sys/types.h>
#include <systemd/sd-event.h>

#include "config/config.h"
#include "journal/sink.h"
#include "model/observation.h"
#include "service/publish/recent.h"

struct service_options {
    bool only_descendants;
    enum sink_target target;
    bool colour;
    const char *socket_path; /* NULL for no control socket */
    /* Called for each child that is not a worker. */
    void (*on_child_exit)(void *context, pid_t pid, int status);
    /* Called after each scan while a hang's alarm is open. */
    void (*on_hang)(void *context);
    void *context;
};

struct service;

/* Returns once it is watching. Blocks SIGCHLD; block any other signal that the loop is to handle
 * first, since this starts threads. Takes what `config` owns. Logs why it fails. */
int service_open(const struct service_options *options, struct config *config,
                 struct service **service);
void service_close(struct service *service);
DEFINE_POINTER_CLEANUP(struct service *, service_close)

/* Takes what `config` owns. Open hangs and all that is known of processes are kept. */
void service_reconfigure(struct service *service, struct config *config);

sd_event *service_loop(const struct service *service);

/* The caller is about to end the processes, so its signals are no incidents. */
void service_expect_own_signals(struct service *service);

/* Appends the pids of the live processes that it watches, as of now, without its own. */
void service_list_processes(struct service *service, id_list *pids);
const struct recent *service_recent(const struct service *service);

/* Runs until service_stop(), and then for long enough to report the crashes that it has seen. */
int service_run(struct service *service);
void service_stop(struct service *service);
