#include "service/control/answers.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "service/control/node_view.h"
#include "service/process/snapshot_requests.h"
#include "service/publish/recent.h"

struct pending_dump {
    const struct control_needs *needs;
    struct connection *connection;
    struct process_sample sample;
};

static void answer_node(const struct control_needs *needs, struct connection *connection,
                        const struct peer *peer)
{
    AUTO(node_clear) struct node node = {0};
    node_view(needs, peer, &node);
    AUTO_FREE char *json = schema_to_text(&node_schema, &node);
    connection_answer(connection, json);
}

static void on_dumped(void *context, const struct worker_result *result)
{
    AUTO_FREE struct pending_dump *dump = context;
    const uint32_t pid = dump->sample.header.pid;
    struct watched_process *watched = table_find_same(dump->needs->table, &dump->sample);
    AUTO(process_clear) struct process process = {0};
    if (result->error == -EACCES) {
        connection_refuse(dump->connection, "pid %u is setuid or not dumpable: ask root to dump it",
                          pid);
    } else if (!watched || result->error == -ESRCH) {
        connection_refuse(dump->connection, "pid %u has ended", pid);
    } else if (!worker_result_to_process(result, &process)) {
        connection_refuse(dump->connection, "cannot read pid %u: the worker %s", pid,
                          string_or(result->failure, "wrote nonsense"));
    } else {
        const uint64_t now = clock_monotonic();
        identities_complete_report(dump->needs->identities, watched,
                                   dump->needs->config->hang_after, &process);
        load_history_report_loads(&watched->loads, now, &process);
        AUTO_FREE char *json = schema_to_text(&process_schema, &process);
        connection_answer(dump->connection, json);
    }
}

static struct worker_request request_for(const struct peer *peer, enum worker_task task)
{
    struct worker_request request = {.task = task, .uid = peer->uid};
    const struct requester_record requester = {
        {RECORD_REQUESTER, sizeof(requester)}, peer->uid, peer->gid};
    /* The admin group sees where all jobs are, but not their data. */
    if (!peer->sees_all || (task == TASK_LOCALS_DUMP && peer->uid))
        text_append(&request.input, &requester, sizeof(requester));
    return request;
}

/* NULL if it has refused. */
static const struct watched_process *find_process(const struct control_needs *needs,
                                                  struct connection *connection,
                                                  const struct peer *peer, uint32_t pid)
{
    if (peer->has_other_pids) {
        connection_refuse(connection,
                          "you are in another PID namespace than the service, so pids differ");
        return NULL;
    }
    if (!table_find(needs->table, pid))
        needs->find_new_processes(needs->context);
    const struct watched_process *watched = table_find(needs->table, pid);
    /* The same words for another user's process as for none. */
    if (!watched || !peer_may_see(peer, watched->sample.uid, false)) {
        connection_refuse(connection, "no live process%s has the pid %u",
                          peer->sees_all ? "" : " of yours", pid);
        return NULL;
    }
    return watched;
}

static void answer_dump(const struct control_needs *needs, struct connection *connection,
                        const struct peer *peer, uint32_t pid, enum dump_depth depth)
{
    const struct watched_process *watched = find_process(needs, connection, peer, pid);
    if (!watched)
        return;
    const struct pending_dump dump = {needs, connection, watched->sample};
    struct worker_request request = request_for(peer, dump_task(depth));
    request.done = on_dumped;
    request.context = alloc_copy(&dump, sizeof(dump));
    snapshot_requests_submit(needs->snapshot_requests, needs->client_workers, watched, &request);
}

static void answer_profile(const struct control_needs *needs, struct connection *connection,
                           const struct peer *peer, const struct request *asked)
{
    const struct watched_process *watched = find_process(needs, connection, peer, asked->pid);
    if (!watched)
        return;
    profiles_tick(needs->profiles, clock_monotonic());
    if (!asked->rate || asked->rate > MAX_RATE || !asked->duration_us ||
        asked->duration_us > LONGEST_PROFILE) {
        connection_refuse(connection, "the rate or the duration is out of range");
        return;
    }
    if (!profiles_have_room(needs->profiles, peer->uid, asked->rate)) {
        connection_refuse(connection, "too many profiles are being taken: try again in a moment");
        return;
    }
    struct worker_request request = request_for(peer, TASK_SAMPLE);
    AUTO_TEXT struct text input = request.input;
    sampling_write(&(struct sampling){SECOND / asked->rate, asked->duration_us, false,
                                      asked->depth < DUMP_PYTHON, true, watched->looks.program_tid,
                                      needs->config->rules},
                   &input);
    struct sampler sampler;
    if (send(connection_fd(connection), "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 &&
        sampler_start(&sampler, watched->pid, &input, waits_describer_fd(needs->probes->waits),
                      connection_fd(connection)) == 0)
        profiles_add(needs->profiles, sampler, peer->uid, asked->rate, asked->duration_us);
    connection_release(connection);
}

static void on_explained(const struct asker *asker, const struct look *look, const char *refusal)
{
    struct connection *connection = asker->context;
    for (size_t i = 0; !refusal && i < look->seen.processes.count; i++) {
        const struct process *read = &look->seen.processes.items[i];
        if (!peer_may_see(connection_peer(connection), read->uid, read->is_privileged))
            refusal = "its job has a process that is setuid or not dumpable: ask root";
    }
    if (refusal) {
        connection_refuse(connection, "cannot examine pid %u: %s", asker->pid, refusal);
        return;
    }
    AUTO_FREE char *json =
        schema_to_text(&explanation_schema, &(struct explanation){look->verdict.explanation});
    connection_answer(connection, json);
}

static void on_relayed(void *connection, UNUSED const struct worker_result *result)
{
    connection_release(connection);
}

static void answer_journal(const struct control_needs *needs, struct connection *connection,
                           const struct peer *peer, const struct request *asked)
{
    AUTO_FREE char *json = schema_to_text(&request_schema, asked);
    const struct record_header header = {RECORD_REQUEST, sizeof(header) + strlen(json)};
    const int fd = connection_fd(connection);
    struct worker_request request = request_for(peer, TASK_JOURNAL);
    request.fds = &fd;
    request.fd_count = 1;
    request.done = on_relayed;
    request.context = connection;
    text_append(&request.input, &header, sizeof(header));
    text_add(&request.input, json);
    workers_submit(needs->client_workers, &request);
}

static void answer_incident(const struct control_needs *needs, struct connection *connection,
                            const struct peer *peer, const char *id)
{
    VEC_FOREACH(recent, &needs->recent->incidents) {
        if (recent->report && string_equals(recent->summary.id, id) &&
            peer_may_see(peer, recent->summary.uid, recent->is_privileged)) {
            connection_answer(connection, recent->report);
            return;
        }
    }
    connection_refuse(connection, "that incident is not among the recent ones: try mlmon show");
}

void answer_request(const struct control_needs *needs, struct connection *connection,
                    const struct peer *peer, const struct request *request)
{
    switch (request->kind) {
    case REQUEST_NODE:
        answer_node(needs, connection, peer);
        break;
    case REQUEST_DUMP:
        answer_dump(needs, connection, peer, request->pid, request->depth);
        break;
    case REQUEST_PROFILE:
        answer_profile(needs, connection, peer, request);
        break;
    case REQUEST_WHY:
        if (find_process(needs, connection, peer, request->pid))
            examiner_ask(needs->examiner, (struct asker){request->pid, on_explained, connection});
        break;
    case REQUEST_INCIDENT:
        answer_incident(needs, connection, peer, request->id);
        break;
    case REQUEST_JOURNAL:
        answer_journal(needs, connection, peer, request);
        break;
    default:
        connection_refuse(connection,
                          "the service does not know this request: it may be an older version");
    }
}
