#include "diagnose/hang/servers.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/thresholds.h"
#include "diagnose/look_line.h"

#define MAX_CALLS 64
#define ENGINE_GONE "engine-gone"

bool process_is_server(const struct job_process *process)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->has_python && !thread_has_role(thread, ROLE_HELPER) &&
            (thread_has_channel(thread, CHANNEL_SOURCE) || thread_has_role(thread, ROLE_REQUEST) ||
             thread_has_role(thread, ROLE_SERVICE)))
            return true;
    return false;
}

static bool is_front(const struct server *server, const struct job_process *process)
{
    VEC_FOREACH(call, &server->calls)
        if (call->thread->process == process)
            return true;
    return false;
}

static bool leads_to_member(const struct graph *graph, const struct channel *channel)
{
    VEC_FOREACH(id, &channel->peers) {
        const struct job_process *peer = graph_find_process(graph, id->id);
        if (peer && peer->scanned->is_member)
            return true;
    }
    return false;
}

/* What Python's own threads have accepted are the clients. A library's are its peers. */
static bool has_connection(const struct graph *graph, const struct job_process *process,
                           bool to_member)
{
    VEC_FOREACH(thread, &process->threads)
        VEC_FOREACH(channel, &thread->evidence->channels)
            if ((channel->kind == CHANNEL_CLIENT ||
                 (channel->kind == CHANNEL_ACCEPTED && !thread->has_python)) &&
                leads_to_member(graph, channel) == to_member)
                return true;
    return false;
}

/* As in ZeroMQ, whose own thread has the connections. */
static bool awaits_message(const struct job_thread *thread)
{
    return thread && thread->has_python && !thread_is_in_poll_of_loop(thread) &&
           !thread_is_idle_worker(thread) && thread_has_channel(thread, CHANNEL_WAKE_UP);
}

/* A script waits for its engine itself, or for a thread that reads what that sends. */
static bool may_await_engine(const struct job_thread *thread)
{
    VEC_FOREACH(id, &thread->evidence->releasers)
        if (awaits_message(process_find_job_thread(thread->process, id->id)))
            return true;
    return awaits_message(thread);
}

static void add_call(struct server *server, struct waiting_call call)
{
    if (server->calls.count < MAX_CALLS)
        VEC_PUSH(&server->calls, call);
}

static void add_calls(struct server *server, const struct job_process *process)
{
    const bool is_script = process->scanned->pid == server->graph->seen->root_pid &&
                           !process_is_server(process) &&
                           !has_connection(server->graph, process, false);
    VEC_FOREACH(thread, &process->threads)
        if (thread_has_role(thread, ROLE_REQUEST) && !thread_is_listening(thread))
            add_call(server, (struct waiting_call){thread, NULL, true});
    if (is_script && may_await_engine(process->main))
        add_call(server, (struct waiting_call){process->main});
    VEC_FOREACH(task, &process->tasks) {
        if (!task->loop || task->is_idle || thread_blocks_its_loop(task->loop) ||
            !(task->is_request || (is_script && task->evidence->is_main)))
            continue;
        AUTO(task_chain_clear) struct task_chain chain;
        task_chain_follow(task, false, &chain);
        if (task->is_request || (!chain.goes_on && (chain.outside || chain.threads.count)))
            add_call(server, (struct waiting_call){task->loop, task, task->is_request});
    }
}

static bool leads_to_front(const struct server *server, const struct channel *channel)
{
    VEC_FOREACH(id, &channel->peers)
        if (channel->fd > STDERR_FILENO &&
            is_front(server, graph_find_process(server->graph, id->id)))
            return true;
    return false;
}

static bool runs_more_than_python(const struct job_thread *thread)
{
    VEC_FOREACH(frame, &thread->stack.frames)
        if (frame->language == LANGUAGE_PYTHON && !frame_is_standard_python(frame) &&
            !string_starts_with(frame->file, "<"))
            return true;
    return false;
}

/* A client can be part of the job too, as in a benchmark. */
static bool is_engine(const struct server *server, const struct job_process *process)
{
    const struct job_thread *main = process->main;
    bool is_tied = process->scanned->has_own_gpu || process->is_rank ||
                   main->stack.frames.count < main->is.stack->frames.count;
    VEC_FOREACH(thread, &process->threads)
        VEC_FOREACH(channel, &thread->evidence->channels) {
            if (!leads_to_front(server, channel))
                continue;
            if (channel->kind == CHANNEL_CLIENT &&
                !string_starts_with(thread->thread->name, "ZMQbg"))
                return false;
            is_tied = true;
        }
    VEC_FOREACH(call, &server->calls) {
        if (process_descends(call->thread->process, process))
            return false;
        VEC_FOREACH(channel, &call->thread->evidence->channels)
            is_tied |= channel->kind == CHANNEL_PIPE &&
                       id_list_has(&channel->peers, process->scanned->pid);
    }
    return is_tied && runs_more_than_python(main) && !process_is_server(process);
}

/* Its pool is in a package, as AnyIO's is. */
static bool is_called_by_library(const struct job_thread *thread)
{
    for (size_t i = thread->stack.frames.count; i-- > 0;) {
        const struct frame *frame = &thread->stack.frames.items[i];
        if (frame->language == LANGUAGE_PYTHON && !frame_is_standard_python(frame))
            return !frame_is_own_python(frame) && !thread_has_role(thread, ROLE_REQUEST) &&
                   !thread_has_role(thread, ROLE_EVENT_LOOP);
    }
    return false;
}

/* A handler that is no coroutine runs in a pool beside the loop. */
static void add_pool_threads(struct server *server, const struct job_process *front)
{
    VEC_FOREACH(thread, &front->threads)
        if (!thread_is_main(thread) && thread->has_own_python &&
            (thread_has_role(thread, ROLE_EXECUTOR) || is_called_by_library(thread)))
            VEC_PUSH(&server->engines, thread);
}

void server_find(const struct graph *graph, struct server *server)
{
    *server = (struct server){graph};
    VEC_FOREACH(process, &graph->processes)
        if (graph->seen->is_job && process->scanned->is_member && process->main)
            add_calls(server, process);
    VEC_FOREACH(process, &graph->processes) {
        const struct scanned_process *scanned = process->scanned;
        if (!scanned->is_member || scanned->is_foreign ||
            !(server->calls.count || (scanned->has_own_gpu && !scanned->is_foreground)))
            continue;
        if (is_front(server, process)) {
            server->has_way_out |= has_connection(graph, process, false);
            add_pool_threads(server, process);
        } else if (process->main && is_engine(server, process)) {
            VEC_PUSH(&server->engines, process->main);
        } else if (!process->report &&
                   (server->calls.count ||
                    scanned->progress_age_ms >= graph->seen->hang_after_ms / 2)) {
            VEC_PUSH(&server->unread, (struct id){scanned->pid});
        }
    }
}

void server_clear(struct server *server)
{
    VEC_FREE(&server->calls);
    VEC_FREE(&server->engines);
    VEC_FREE(&server->unread);
}

static bool has_member_younger_than(const struct graph *graph, uint64_t age_ms)
{
    VEC_FOREACH(process, &graph->processes)
        if (process->scanned->is_member && process->scanned->age_ms < age_ms)
            return true;
    return false;
}

bool server_is_still_broken(const struct server *server)
{
    const struct observation *seen = server->graph->seen;
    if (string_equals(seen->open_cause, ENGINE_GONE))
        return !has_member_younger_than(server->graph, seen->open_ms);
    VEC_FOREACH(process, &server->graph->processes)
        if (string_equals(seen->open_cause, TASK_DIED) && process->scanned->is_member &&
            process_is_server(process) && process_has_dead_task(process))
            return true;
    return false;
}

bool server_has_idle_rank(const struct server *server, const struct job_thread *thread)
{
    const struct graph *graph = server->graph;
    const struct job_process *root = graph_find_process(graph, graph->seen->root_pid);
    if (!root || !root->main || root->is_rank || !thread->process->is_rank ||
        !thread_has_channel(root->main, CHANNEL_SOURCE) || thread_waits_for_ranks(thread) ||
        thread_has_role(thread, ROLE_GPU))
        return false;
    return thread_awaits_input(thread) ||
           (!server->calls.count && releasers_of(graph, thread)->until >= UNTIL_UNKNOWN);
}

static char *place_of(const struct waiting_call *call)
{
    if (!call->task)
        return stack_script_line(&call->thread->stack);
    AUTO(task_chain_clear) struct task_chain chain;
    task_chain_follow(call->task, false, &chain);
    return task_place(task_chain_handler(&chain));
}

static void tell_requests(struct text *text, const struct server *server,
                          const struct waiting_call *call)
{
    uint64_t count = 0;
    VEC_FOREACH(each, &server->calls)
        count += !each->is_request ? 0 : each->task ? each->task->group->count : 1;
    if (call->is_request)
        text_format(text, "%" PRIu64 " request%s in ", count, count == 1 ? " waits" : "s wait");
    text_format(text, "pid %u%s", call->thread->is.process->pid, call->is_request ? "" : " waits");
}

void server_tell_calls(const struct server *server, struct finding *finding)
{
    const struct waiting_call *call = server->calls.items;
    const struct job_thread *engine = finding->culprits.items[0];
    /* A call between two of Ray's actors is no news. */
    if (!server->calls.count || call->thread == engine ||
        (call->is_request && !process_is_server(call->thread->process)))
        return;
    struct text why = {0};
    tell_requests(&why, server, call);
    text_format(&why, " while %s is stuck: %s",
                engine->process == call->thread->process ? "a thread" : "its engine", finding->why);
    string_replace(&finding->why, text_take(&why));
    AUTO_FREE char *own = TAKE(finding->look) ?: stack_look(engine->is.stack),
                   *place = place_of(call);
    finding->look =
        string_format("%s; %s at %s", string_or(own, "?"),
                      call->is_request ? "a request" : "its caller", string_or(place, "?"));
}

/* What is known of one call. */
struct inquiry {
    const struct server *server;
    const struct waiting_call *call;
    struct task_chain chain;              /* empty for a thread */
    uint64_t silent_ms;                   /* for how long it may have waited */
    uint64_t unanswered_ms;               /* for how long some client has had no answer at all */
    uint64_t quiet_ms;                    /* since the latest work around it */
    const struct job_thread *busy_engine; /* one that does not simply wait for input */
    const struct job_thread *idle_engine;
    bool has_engine_process;
};

static void measure_wait(struct inquiry *inquiry)
{
    const struct waiting_call *call = inquiry->call;
    inquiry->silent_ms = call->thread->evidence->progress_age_ms;
    if (!call->task || !call->is_request)
        return;
    inquiry->silent_ms = thread_silence(call->thread);
    VEC_FOREACH(channel, &call->thread->evidence->channels)
        if (channel->is_unanswered)
            inquiry->unanswered_ms = MAX(inquiry->unanswered_ms, channel->silent_ms);
}

static uint64_t age_of_work(const struct graph *graph)
{
    uint64_t age_ms = NEVER_MS;
    VEC_FOREACH(process, &graph->processes) {
        if (process->scanned->is_nearby && !process->main)
            age_ms = MIN(age_ms, process->scanned->busy_age_ms);
        VEC_FOREACH(thread, &process->threads)
            if (process->scanned->is_nearby && !thread_is_bystander(thread) &&
                !thread_has_role(thread, ROLE_HELPER))
                age_ms = MIN(age_ms, thread_busy_age(thread));
    }
    return age_ms;
}

static void weigh_engine(struct inquiry *inquiry, const struct job_thread *engine)
{
    const bool is_idle = thread_awaits_input(engine) && engine->thread->motion == MOTION_BLOCKED;
    inquiry->quiet_ms = MIN(inquiry->quiet_ms, engine->evidence->progress_age_ms);
    inquiry->has_engine_process |= engine->process != inquiry->call->thread->process;
    if (is_idle)
        inquiry->idle_engine = inquiry->idle_engine ?: engine;
    else if (!thread_awaits_input(engine) || engine->process != inquiry->call->thread->process)
        inquiry->busy_engine = inquiry->busy_engine ?: engine;
}

static bool awaits_outside(const struct inquiry *inquiry)
{
    const struct task_chain *chain = &inquiry->chain;
    if (inquiry->call->task)
        return chain->outside || chain->threads.count;
    return may_await_engine(inquiry->call->thread) ||
           thread_has_role(inquiry->call->thread, ROLE_MESSAGE) ||
           inquiry->call->thread->kind == WAIT_PIPE_READ;
}

static struct finding finding_of_call(const struct inquiry *inquiry, enum weight weight,
                                      const char *cause, struct text *why, const char *next)
{
    const struct waiting_call *call = inquiry->call;
    if (!call->task)
        return finding_new(weight, cause, call->thread, text_take(why), next);
    return finding_of_tasks(weight, cause, task_chain_handler(&inquiry->chain),
                            inquiry->chain.outside, text_take(why), next);
}

/* The front has started it, or one launcher has started both. */
static bool may_be_engine(const struct inquiry *inquiry, const struct loss *loss)
{
    const struct job_process *front = inquiry->call->thread->process;
    const struct job_process *parent = graph_find_process(inquiry->server->graph, loss->pid);
    return parent && !loss->is_thread &&
           (process_descends(parent, front) ||
            (parent == front->parent && process_is_server(front)));
}

/* A script's child that has finished may have done just what it was started for. */
static const struct loss *find_lost_engine(const struct inquiry *inquiry)
{
    const struct observation *seen = inquiry->server->graph->seen;
    const struct loss *latest = NULL;
    VEC_FOREACH(loss, &seen->losses)
        latest = may_be_engine(inquiry, loss) ? loss : latest;
    if (!latest && may_be_engine(inquiry, &seen->finished) && inquiry->call->is_request &&
        !inquiry->has_engine_process)
        return &seen->finished;
    return latest && (!inquiry->has_engine_process ||
                      latest->age_ms <= inquiry->unanswered_ms + LOST_CHILD_REACH_MS)
               ? latest
               : NULL;
}

/* It may have been no engine if it has finished, if others are left, or if the answer can come from
 * elsewhere. */
static struct call_verdict find_engine_gone(const struct inquiry *inquiry)
{
    const struct graph *graph = inquiry->server->graph;
    const struct loss *loss = find_lost_engine(inquiry);
    const bool is_last = !inquiry->has_engine_process, has_failed = loss != &graph->seen->finished;
    if (!loss || inquiry->busy_engine || !awaits_outside(inquiry) ||
        (is_last && (has_connection(graph, inquiry->call->thread->process, true) ||
                     has_member_younger_than(graph, loss->age_ms))) ||
        (inquiry->server->has_way_out &&
         !(is_last && has_failed && loss->age_ms <= inquiry->unanswered_ms + LOST_CHILD_REACH_MS)))
        return (struct call_verdict){0};
    const bool is_sure = is_last && has_failed && !inquiry->server->has_way_out;
    const uint64_t waited_ms = is_last && !inquiry->server->has_way_out
                                   ? MIN(inquiry->silent_ms, loss->age_ms)
                                   : inquiry->unanswered_ms;
    if (!waited_ms)
        return (struct call_verdict){0};
    struct text why = {0};
    tell_requests(&why, inquiry->server, inquiry->call);
    text_add(&why, " for an answer, but ");
    tell_loss(&why, loss);
    text_add(&why, is_last ? ", and no engine is left" : ", and the others are idle");
    return (struct call_verdict){
        finding_of_call(inquiry, WEIGHT_HISTORY, ENGINE_GONE, &why,
                        "restart the server, and read that process's last output. Let the health "
                        "check fail when the engine has ended."),
        is_sure ? GROUNDS_BROKEN : GROUNDS_OPEN,
        is_sure ? waited_ms : MIN(waited_ms, inquiry->quiet_ms)};
}

/* asyncio prints the error of a task that nobody has kept. It must have come as the wait began. */
static const struct thread_exception *find_logged(const struct inquiry *inquiry, uint64_t waited_ms)
{
    const uint64_t reach_ms = inquiry->server->graph->seen->hang_after_ms;
    const struct thread_exception *latest = NULL;
    VEC_FOREACH(process, &inquiry->server->graph->processes) {
        if (!process->report || !process->scanned->is_member)
            continue;
        const struct thread_exception *both[] = {
            process->has_logged_request ? NULL : &process->report->logged_exception,
            &process->report->thread_exception};
        ARRAY_FOREACH(each, both)
            if (*each && (*each)->type && (*each)->age_ms <= waited_ms + reach_ms &&
                waited_ms <= (*each)->age_ms + reach_ms &&
                (!latest || (*each)->age_ms > latest->age_ms))
                latest = *each;
    }
    return latest;
}

/* One kind of request waits for another, which waits for a client: most likely for the one that is
 * still waiting for the first. Requests of one kind may well queue behind each other. */
static bool waits_behind_other_handler(const struct job_task *first)
{
    AUTO(task_chain_clear) struct task_chain chain;
    task_chain_follow(first, true, &chain);
    if (!chain.has_unknown || chain.goes_on || chain.outside || chain.threads.count ||
        chain.is_timed)
        return false;
    VEC_FOREACH(link, &chain.links)
        if (link->from && link->from->evidence->state == TASK_AWAITS_OBJECT &&
            link->task->is_request &&
            !string_same(task_function(link->task), task_function(link->from)))
            return true;
    return false;
}

/* A long poll looks the same, so an alarm needs more than the wait. */
static struct call_verdict find_unanswered(const struct inquiry *inquiry)
{
    const struct task_chain *chain = &inquiry->chain;
    if (!inquiry->unanswered_ms)
        return (struct call_verdict){0};
    const struct job_task *handler = task_chain_handler(chain);
    const struct job_thread *engine = inquiry->busy_engine ?: inquiry->idle_engine;
    const struct thread_exception *logged = find_logged(inquiry, inquiry->unanswered_ms);
    const bool is_lost =
        chain->parked || waits_behind_other_handler(inquiry->call->task) ||
        (!inquiry->busy_engine && !inquiry->server->has_way_out &&
         (chain->dead.task ||
          (!handler->evidence->is_timed &&
           (logged || (awaits_outside(inquiry) && inquiry->idle_engine && !chain->goes_on)))));
    if (handler->evidence->sleep_ms > inquiry->unanswered_ms ||
        (handler->evidence->is_timed && !is_lost && !inquiry->busy_engine))
        return (struct call_verdict){0};
    struct text why = {0};
    tell_requests(&why, inquiry->server, inquiry->call);
    text_add(&why, " with no answer; the first");
    tell_task_doing(&why, handler);
    if (engine) {
        text_add(&why, ", and ");
        tell_who(&why, engine, true);
        if (inquiry->busy_engine)
            tell_doing(
                &why, &(struct link){engine,
                                     .until = releasers_of(inquiry->server->graph, engine)->until});
        else
            text_add(&why, " is idle");
    }
    if (chain->dead.task) {
        text_format(&why, "; a task that serves it has died of a %s",
                    chain->dead.task->group->exception);
    } else if (logged) {
        text_add(&why, "; the job ");
        tell_logged(&why, logged);
    }
    struct finding finding = finding_of_call(
        inquiry, WEIGHT_SYMPTOM, "request-unanswered", &why,
        is_lost ? "restart the server; look for a path that drops a request without answering it."
                : "if that is no long poll, find out what should have answered it.");
    const bool is_telling =
        inquiry->busy_engine || (engine && engine->process == inquiry->call->thread->process);
    AUTO_FREE char *place = is_telling ? stack_look(engine->is.stack) : NULL;
    if (place)
        string_replace(&finding.look, string_format("%s; a request at %s", place, finding.look));
    return (struct call_verdict){finding, is_lost ? GROUNDS_OPEN : GROUNDS_NONE,
                                 MIN(inquiry->unanswered_ms, inquiry->quiet_ms)};
}

/* A client or a timer may yet set what a loop's own task waits for. A stream that has begun may be
 * a subscription, which later tasks will feed. */
static struct call_verdict find_stuck_tasks(const struct inquiry *inquiry)
{
    const struct waiting_call *call = inquiry->call;
    if (!call->is_request && thread_is_listening(call->thread))
        return (struct call_verdict){0};
    struct call_verdict verdict = {find_dead_task(&inquiry->chain),
                                   call->is_request && !inquiry->unanswered_ms ? GROUNDS_NONE
                                                                               : GROUNDS_BROKEN,
                                   inquiry->silent_ms};
    if (verdict.finding.cause || thread_is_in_first_timeout(call->thread))
        return verdict;
    return (struct call_verdict){find_task_cycle(call->task), GROUNDS_OPEN,
                                 MIN(inquiry->silent_ms, inquiry->quiet_ms)};
}

struct call_verdict server_judge_call(const struct server *server, const struct waiting_call *call)
{
    struct inquiry inquiry = {server, call, .quiet_ms = age_of_work(server->graph)};
    if (call->task)
        task_chain_follow(call->task, false, &inquiry.chain);
    measure_wait(&inquiry);
    VEC_FOREACH(engine, &server->engines)
        weigh_engine(&inquiry, *engine);
    VEC_FOREACH(thread, &inquiry.chain.threads)
        weigh_engine(&inquiry, *thread);
    struct call_verdict verdict =
        call->task ? find_stuck_tasks(&inquiry) : (struct call_verdict){0};
    if (!verdict.finding.cause && is_front(server, call->thread->process))
        verdict = find_engine_gone(&inquiry);
    if (!verdict.finding.cause)
        verdict = find_unanswered(&inquiry);
    task_chain_clear(&inquiry.chain);
    return verdict;
}
