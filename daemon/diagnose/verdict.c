#include "diagnose/verdict.h"

#include "base/alloc.h"
#include "diagnose/fingerprint.h"
#include "diagnose/frames.h"
#include "diagnose/look_line.h"

#define PLACES_TO_LOOK 3
#define TASKS_TO_LOOK 2
#define CALLBACKS_TO_LOOK 2
#define WAITS_FOR_A_RUNTIME "result-wait|native-wait"

struct thread_ref thread_ref_of(const struct process *process, const struct thread *thread)
{
    return (struct thread_ref){process, thread, process_stack_of(process, thread)};
}

struct thread_ref thread_ref_find(const struct incident *incident, uint32_t pid, uint32_t tid)
{
    const struct process *process = incident_find_process(incident, pid);
    return thread_ref_of(process, process ? process_find_thread(process, tid) : NULL);
}

static bool is_culprit(const struct incident *incident, const struct thread *thread)
{
    VEC_FOREACH(id, &incident->culprits)
        if (id->tid == thread->tid)
            return true;
    return false;
}

void verdict_blame(struct incident *incident, const struct thread_ref *ref)
{
    if (!is_culprit(incident, ref->thread))
        VEC_PUSH(&incident->culprits, (struct thread_id){ref->process->pid, ref->thread->tid});
}

void verdict_set(struct incident *incident, enum confidence confidence, const char *cause,
                 char *why, const char *next)
{
    incident->confidence = confidence;
    string_replace(&incident->cause, string_copy(cause));
    string_replace(&incident->why, why);
    string_replace(&incident->next, string_copy(next));
}

static void put_subject_first(struct incident *incident)
{
    struct process *subject = incident->culprits.count
                                  ? incident_find_process(incident, incident->culprits.items[0].pid)
                                  : NULL;
    if (!subject)
        return;
    const struct process moved = *subject;
    VEC_REMOVE(&incident->processes, subject - incident->processes.items);
    VEC_INSERT(&incident->processes, 0, moved);
}

static char *look_at(const struct thread_ref *ref)
{
    const bool wants_gil = ref->thread && ref->thread->wait.kind == WAIT_GIL;
    const struct stack stack = wants_gil ? stack_without_interpreter(ref->stack) : *ref->stack;
    return stack_look(&stack);
}

/* The stack of a loop that polls says nothing of what the job waits for. */
static void add_tasks(string_list *places, const struct thread_ref *ref)
{
    if (!ref->process || !ref->thread || !string_starts_with(ref->thread->wait.syscall, "epoll"))
        return;
    VEC_FOREACH(group, &ref->process->tasks) {
        if (places->count >= TASKS_TO_LOOK || !stack_innermost_python(&group->coroutines, true))
            continue;
        AUTO_FREE char *place = stack_look(&group->coroutines);
        string_list_add(places, string_format("a task at %s", place));
    }
}

static char *look_line(const struct incident *incident)
{
    AUTO(string_list_clear) string_list places = {0};
    VEC_FOREACH(id, &incident->culprits) {
        if (places.count == PLACES_TO_LOOK)
            break;
        const struct thread_ref ref = thread_ref_find(incident, id->pid, id->tid);
        add_tasks(&places, &ref);
        char *place = look_at(&ref);
        if (place)
            string_list_add(&places, place);
    }
    struct text line = {0};
    VEC_FOREACH(place, &places) {
        text_separate(&line, "; ");
        text_add(&line, *place);
    }
    return text_take(&line);
}

static char *other_threads_line(const struct incident *incident)
{
    size_t waiting = 0, running = 0;
    VEC_FOREACH(thread, &incident_subject(incident)->threads) {
        if (is_culprit(incident, thread) || thread->state == THREAD_EXITING)
            continue;
        const bool is_waiting = thread->wait.kind != WAIT_NONE && thread->motion != MOTION_WORKING;
        waiting += is_waiting;
        running += !is_waiting;
    }
    struct text line = {0};
    if (running)
        text_format(&line, "%zu other thread%s running", running, plural(running));
    if (waiting) {
        text_separate(&line, "; ");
        text_format(&line, "%zu waiting thread%s folded", waiting, plural(waiting));
    }
    return text_take(&line);
}

/* A runtime has called the job's code there, as Ray does in an actor and JAX in a callback. The
 * job's own threads start in the standard library, and its own processes in its script. */
static bool is_stuck_callback(const struct thread_ref *ref)
{
    const struct frame *outermost = stack_outermost_python(ref->stack);
    const enum motion motion = ref->thread->motion;
    return (motion == MOTION_BLOCKED || motion == MOTION_REPEATING) &&
           stack_innermost_python(ref->stack, true) &&
           (ref->thread->tid == ref->process->pid ? python_file_is_package(outermost->file)
                                                  : !frame_is_standard_python(outermost));
}

/* No chain leads through such a runtime, and yet they say more than the wait for it does. */
static void lead_with_callbacks(struct incident *incident)
{
    AUTO(string_list_clear) string_list places = {0};
    VEC_FOREACH(process, &incident->processes)
        VEC_FOREACH(thread, &process->threads) {
            const struct thread_ref ref = thread_ref_of(process, thread);
            if (places.count == CALLBACKS_TO_LOOK || is_culprit(incident, thread) ||
                process->uid != incident_subject(incident)->uid || !is_stuck_callback(&ref))
                continue;
            const size_t count = places.count;
            string_list_add(&places, stack_script_line(ref.stack));
            if (places.count > count)
                verdict_blame(incident, &ref);
        }
    for (size_t i = places.count; i-- > 0;)
        string_replace(&incident->look, string_format("%s; %s", places.items[i], incident->look));
}

void verdict_finish(struct incident *incident, enum incident_kind kind)
{
    put_subject_first(incident);
    incident->kind = kind;
    VEC_FOREACH(process, &incident->processes) {
        diagnose_drop_routine_loads(process);
        if (process != incident_subject(incident) && !incident_blames(incident, process))
            string_list_clear(&process->stderr_tail);
    }
    if (!incident->priority)
        incident->priority = diagnose_death_priority(incident);
    if (!incident->fingerprint)
        incident->fingerprint = fingerprint_of(incident);
    if (!incident->look) {
        incident->look = look_line(incident);
        if (kind == INCIDENT_HANG && incident->look &&
            string_matches(incident->cause, WAITS_FOR_A_RUNTIME))
            lead_with_callbacks(incident);
    }
    AUTO_FREE char *threads = other_threads_line(incident);
    if (threads)
        string_replace(&incident->others, string_format("%s%s%s", string_or(incident->others, ""),
                                                        incident->others ? "; " : "", threads));
}
