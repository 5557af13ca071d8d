/* Waits on pipes and sockets go on in the process at the other end. */
#include "diagnose/hang/releaser_list.h"

static bool is_kin(const struct job_process *peer, const struct job_process *process)
{
    return peer->scanned->is_member || peer->parent == process || process->parent == peer;
}

/* With only its own process at the other end, a pipe is how a signal or a thread wakes a loop. */
static enum until follow_pipe(const struct search *search, const struct channel *channel)
{
    const struct job_thread *waiter = search->waiter;
    const struct job_process *process = waiter->process;
    const struct observation *seen = search->graph->seen;
    const bool is_input = channel->fd == STDIN_FILENO && !channel->writes;
    const bool is_output = channel->fd == STDOUT_FILENO || channel->fd == STDERR_FILENO;
    if (is_input && seen->is_job && (process->scanned->pid == seen->root_pid || process->is_rank))
        return UNTIL_NEEDED;
    bool has_other = false;
    VEC_FOREACH(id, &channel->peers) {
        const struct job_process *peer = graph_find_process(search->graph, id->id);
        if (!peer || peer == process)
            continue;
        /* Any other, such as a daemon that a child left behind, may have it by accident. */
        const bool is_meant = is_kin(peer, process) || is_output;
        add_process(search, peer, is_meant ? LINK_SURE : LINK_POSSIBLE);
        search->found->is_complete &= is_meant;
        has_other = true;
    }
    if (id_list_has(&channel->peers, process->scanned->pid) && !thread_is_in_poll_of_loop(waiter))
        add_process(search, process, LINK_POSSIBLE);
    if (string_starts_with(channel->name, "/") && !channel->writes && !has_other)
        return UNTIL_NEEDED; /* anyone can open a named pipe */
    return channel->peers.count ? UNTIL_RELEASED : UNTIL_UNKNOWN;
}

/* A worker that asks for its next task, from a queue that anyone on the network can fill. */
static bool is_subscriber(const struct search *search, const struct job_process *server)
{
    const struct job_process *process = search->waiter->process;
    if (search->waiter->kind != WAIT_SOCKET || process->is_rank ||
        (process->scanned->pid == search->graph->seen->root_pid && server->scanned->is_member))
        return false;
    VEC_FOREACH(loss, &search->graph->seen->losses)
        if (!loss->is_thread && loss->age_ms <= search->waiter->evidence->progress_age_ms +
                                                    search->graph->seen->hang_after_ms)
            return false;
    VEC_FOREACH(thread, &server->threads)
        if (!thread->has_own_python && string_matches(thread->evidence->object, "*.get"))
            return true;
    return false;
}

bool thread_calls_own_loop(const struct job_thread *thread)
{
    const struct channel *channel = thread->evidence->channels.items;
    if (!thread_blocks_its_loop(thread) || thread->evidence->channels.count != 1 ||
        channel->kind != CHANNEL_CLIENT || channel->peers.count != 1 ||
        channel->peers.items->id != thread->is.process->pid)
        return false;
    VEC_FOREACH(other, &thread->process->threads)
        if (thread_has_channel(other, CHANNEL_SOURCE))
            return false;
    return thread_has_role(thread, ROLE_REQUEST) || thread_has_role(thread, ROLE_SERVICE) ||
           thread->process->tasks.count;
}

/* A client that has never asked for anything may be a subscriber too. */
static enum until follow_request(const struct search *search, const struct channel *channel)
{
    if (thread_calls_own_loop(search->waiter))
        return UNTIL_RELEASED;
    VEC_FOREACH(id, &channel->peers) {
        const struct job_process *server = graph_find_process(search->graph, id->id);
        if (!server)
            continue;
        if (is_subscriber(search, server))
            return UNTIL_NEEDED;
        add_process(search, server, LINK_POSSIBLE);
    }
    if (search->waiter->evidence->has_new_socket)
        return UNTIL_FOUND;
    return channel->has_sent || channel->writes ? UNTIL_ANSWERED : UNTIL_UNKNOWN;
}

/* A client that is part of the job, or the server's own process, will not call at its leisure. */
static bool has_member_as_peer(const struct search *search, const struct channel *channel)
{
    VEC_FOREACH(id, &channel->peers) {
        const struct job_process *peer = graph_find_process(search->graph, id->id);
        if (peer && peer->scanned->is_member &&
            (peer != search->waiter->process || !thread_is_in_poll_of_loop(search->waiter)))
            return true;
    }
    return false;
}

/* ZeroMQ's caller waits on an eventfd, and the library's own thread has the connections. */
static bool has_asked_for_nothing(const struct job_process *process)
{
    size_t connections = 0, silent = 0;
    VEC_FOREACH(thread, &process->threads)
        VEC_FOREACH(channel, &thread->evidence->channels) {
            connections += channel->kind == CHANNEL_CLIENT;
            silent += channel->has_only_greeted && !thread->has_python;
        }
    return silent && silent == connections && !process->is_rank;
}

static enum until follow(const struct search *search, const struct channel *channel)
{
    switch (channel->kind) {
    case CHANNEL_PIPE:
        return follow_pipe(search, channel);
    case CHANNEL_ACCEPTED:
        if (has_member_as_peer(search, channel))
            return follow_pipe(search, channel);
        return channel->writes ? follow_request(search, channel) : UNTIL_NEEDED;
    case CHANNEL_CLIENT:
        return follow_request(search, channel);
    case CHANNEL_SOURCE:
        return UNTIL_NEEDED;
    case CHANNEL_CHILD:
        add_children(search, LINK_SURE);
        return search->waiter->process->first_child ? UNTIL_RELEASED : UNTIL_NEEDED;
    case CHANNEL_WAKE_UP:
        add_listeners(search);
        add_process(search, search->waiter->process, LINK_LIKELY);
        return has_asked_for_nothing(search->waiter->process) ? UNTIL_SIGNAL : UNTIL_UNKNOWN;
    default:
        return UNTIL_UNKNOWN;
    }
}

/* A coroutine that waits leaves no frame, so all that the loop has set going may be awaited. */
static enum until search_event_loop(const struct search *search, enum until until)
{
    const struct job_thread *waiter = search->waiter;
    add_pool_workers(search);
    VEC_FOREACH(thread, &waiter->process->threads)
        add_thread(search, thread,
                   thread->kind == WAIT_CHILD ? LINK_SURE
                   : thread->has_own_python   ? LINK_POSSIBLE
                                              : LINK_UNLIKELY);
    if (until == UNTIL_RELEASED && !has_active_releaser(search)) {
        add_listeners(search);
        if (waiter->process->scanned->catches_termination)
            return UNTIL_SIGNAL;
    }
    if (!waiter->wait->timed || until > UNTIL_FOUND)
        return until;
    VEC_FOREACH(task, &waiter->process->tasks)
        if (task->loop == waiter && task->evidence->is_main &&
            task->evidence->sleep_ms > waiter->evidence->progress_age_ms)
            return UNTIL_TIMER;
    return waiter->thread->motion == MOTION_BLOCKED ? UNTIL_TIMER : UNTIL_FOUND;
}

enum until search_channels(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    enum until until = UNTIL_RELEASED;
    bool reads_pipe = false;
    VEC_FOREACH(channel, &waiter->evidence->channels) {
        const enum until its = follow(search, channel);
        until = MAX(until, its);
        reads_pipe |= channel->kind == CHANNEL_PIPE && !channel->writes;
    }
    if (thread_is_in_poll_of_loop(waiter))
        return search_event_loop(search, until);
    if (until != UNTIL_RELEASED || !reads_pipe || has_active_releaser(search) ||
        graph_find_loss(search->graph, waiter, false))
        return until;
    const bool wants_result = thread_has_role(waiter, ROLE_RESULT);
    if (!wants_result || thread_has_role(waiter, ROLE_MESSAGE))
        add_listeners(search);
    return wants_result || search->found->list.count ? UNTIL_RELEASED : UNTIL_SIGNAL;
}
