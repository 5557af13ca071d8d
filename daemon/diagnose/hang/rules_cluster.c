/* A driver that waits for a cluster's workers, as in Ray. No chain leads through that runtime, so
 * this tells what the workers on this node are doing. */
#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/finding.h"
#include "diagnose/hang/tasks.h"
#include "diagnose/look_line.h"

#define WORKERS_TO_LOOK 2
#define MAX_TITLE 60

struct busy_worker {
    const struct job_thread *thread;
    const struct job_task *task; /* if it is an async actor */
};

typedef VEC(struct busy_worker) worker_list;

static bool awaits_cluster(const struct busy_worker *worker)
{
    return worker->task ? worker->task->evidence->state == TASK_AWAITS_OUTSIDE
                        : thread_has_role(worker->thread, ROLE_CLUSTER);
}

/* Those that do not themselves wait for another worker come first. */
static void add_worker(worker_list *workers, struct busy_worker worker)
{
    size_t at = 0;
    while (at < workers->count && (awaits_cluster(&worker) || !awaits_cluster(&workers->items[at])))
        at++;
    VEC_INSERT(workers, at, worker);
}

static void add_workers(worker_list *workers, const struct job_process *process)
{
    bool is_worker = false;
    VEC_FOREACH(thread, &process->threads)
        is_worker |=
            thread_has_role(thread, ROLE_WORKER) && !thread_has_role(thread, ROLE_EXECUTOR);
    if (is_worker && process->main->has_own_python && !thread_is_idle_worker(process->main))
        add_worker(workers, (struct busy_worker){process->main});
    VEC_FOREACH(task, &process->tasks)
        if (is_worker && task->is_request && task->loop &&
            stack_innermost_python(&task->group->coroutines, true))
            add_worker(workers, (struct busy_worker){task->loop, task});
}

static char *place_of(const struct busy_worker *worker)
{
    return worker->task ? task_place(worker->task) : stack_script_line(&worker->thread->stack);
}

static void tell_worker(struct text *why, const struct graph *graph,
                        const struct busy_worker *worker)
{
    const struct process *process = worker->thread->is.process;
    AUTO_FREE char *name = string_shorten(string_or(process->command, process->comm), MAX_TITLE);
    text_format(why, "pid %u (%s), which", process->pid, string_or(name, "?"));
    if (worker->task)
        tell_task_doing(why, worker->task);
    else
        tell_doing(why, &(struct link){worker->thread,
                                       .until = releasers_of(graph, worker->thread)->until});
}

static struct finding tell_workers(const struct question *question, const worker_list *workers)
{
    const struct job_thread *driver = question->link->thread;
    const bool do_all_wait = awaits_cluster(workers->items);
    struct text why = {0}, look = {0};
    tell_who(&why, driver, true);
    text_add(&why, " waits for a result, probably from ");
    tell_worker(&why, question->graph, workers->items);
    if (do_all_wait && workers->count > 1)
        text_format(&why, "; all %zu busy workers here wait for other tasks", workers->count);
    struct finding finding =
        finding_new(WEIGHT_WORKERS, "result-wait", NULL, text_take(&why),
                    do_all_wait ? "look for actors that call each other, or for a task whose "
                                  "resources the waiting ones hold."
                                : "find out what should have ended that worker's wait, and "
                                  "restart the job.");
    AUTO(string_list_clear) string_list places = {0};
    VEC_FOREACH(worker, workers) {
        finding_blame(&finding, worker->thread);
        if (places.count < WORKERS_TO_LOOK)
            string_list_add(&places, place_of(worker));
    }
    finding_blame(&finding, driver);
    string_list_add(&places, stack_script_line(&driver->stack) ?: string_copy("?"));
    VEC_FOREACH(place, &places) {
        text_separate(&look, "; ");
        text_add(&look, *place);
    }
    finding.look = text_take(&look);
    return finding;
}

struct finding find_cluster_wait(const struct question *question)
{
    const struct job_thread *driver = question->link->thread;
    const struct stack_pattern *rule = driver->matches[ROLE_CLUSTER].pattern;
    const struct link *end = question->chain->end;
    /* A worker that spins or polls is best told as that. */
    if (!rule || question->link->from || end->until >= UNTIL_FOUND)
        return (struct finding){0};
    worker_list workers = {0};
    VEC_FOREACH(process, &question->graph->processes)
        if (process != driver->process && process->scanned->is_nearby && process->main)
            add_workers(&workers, process);
    struct finding finding =
        workers.count
            ? tell_workers(question, &workers)
            : finding_new(WEIGHT_WORKERS, "task-pending", driver,
                          string_copy("it waits for a result, and no worker on this node runs the "
                                      "job's code: that task has not been scheduled, or is on "
                                      "another node"),
                          string_or(rule->next, "ask the cluster what is pending."));
    VEC_FREE(&workers);
    return finding;
}
