/* The control socket's connections: who is asking, within what limits, and sending the answer.
 * Nothing here waits for a client. */
#pragma once

#include "config/config.h"
#include "model/node.h"
#include "model/request.h"
#include "service/control/profiles.h"
#include "service/hang/examiner.h"
#include "service/process/identities.h"

struct control_needs {
    const char *socket_path;
    sd_event *loop;
    const struct config *config;
    const struct table *table;
    const struct probes *probes;
    const struct workers *workers;
    struct workers *client_workers;
    struct snapshot_requests *snapshot_requests;
    const struct identities *identities;
    const struct open_hangs *open_hangs;
    struct examiner *examiner;
    const struct recent *recent;
    const struct sampled *sampled;
    profile_list *profiles;

    /* Fills in what the daemon knows of itself, for someone who is watching. */
    void (*describe_daemon)(void *context, struct node *node);
    void (*find_new_processes)(void *context);
    void *context;
};

struct peer {
    uint32_t uid, gid;
    bool has_other_pids; /* it is in another PID namespace */
    bool sees_all;       /* root, or a member of the admin group */
};

struct connection;

/* A failure is logged, and leaves the service without a socket: the result is then NULL. */
struct control *control_open(const struct control_needs *needs);
void control_close(struct control *control);

/* Each request gets exactly one of these three, which end the connection. */
void connection_answer(struct connection *connection, const char *body);
void connection_refuse(struct connection *connection, const char *format, ...) PRINTF_LIKE(2, 3);
void connection_release(struct connection *connection);

const struct peer *connection_peer(const struct connection *connection);

/* For a worker that answers in the daemon's place. */
int connection_fd(const struct connection *connection);
