/* A server is idle while it has no request, and stuck when it has one and whoever must answer is
 * stuck or gone. Those are its engines: the job's processes that work for the one in front. */
#pragma once

#include "diagnose/hang/tasks.h"

/* What waits for an engine: a handler's thread, a group of tasks, or a script. */
struct waiting_call {
    const struct job_thread *thread; /* that runs it */
    const struct job_task *task;     /* or NULL */
    bool is_request;
};

struct server {
    const struct graph *graph;
    VEC(struct waiting_call) calls;
    thread_list engines;
    id_list unread;   /* processes that may be engines */
    bool has_way_out; /* an answer may also come from outside the job */
};

void server_find(const struct graph *graph, struct server *server);
void server_clear(struct server *server);

/* Whether it serves clients from Python. */
bool process_is_server(const struct job_process *process);

/* Whether what the open alarm found dead still is. To have no request is no recovery. */
bool server_is_still_broken(const struct server *server);

/* Whether it is a rank below a server, and only waits or polls for its next command. */
bool server_has_idle_rank(const struct server *server, const struct job_thread *thread);

/* Adds the waiting calls to the finding on an engine. */
void server_tell_calls(const struct server *server, struct finding *finding);

/* How much a finding on a call rests on. */
enum grounds {
    GROUNDS_NONE,   /* it only waits */
    GROUNDS_OPEN,   /* nothing that was seen will end its wait */
    GROUNDS_BROKEN, /* whoever should have is dead */
};

struct call_verdict {
    struct finding finding; /* WEIGHT_NONE if it may well be fine */
    enum grounds grounds;
    uint64_t age_ms;
};

/* For a waiting call, or for the task that a loop runs for. */
struct call_verdict server_judge_call(const struct server *server, const struct waiting_call *call);
