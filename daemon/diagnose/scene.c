#include "diagnose/scene.h"

#include "base/alloc.h"
#include "diagnose/frames.h"

#define LONGEST_CHAIN 16

/* The top of a tree of Python processes; any other process stands alone. */
static const struct process *job_root(const struct incident *incident,
                                      const struct process *process)
{
    for (size_t depth = 0; depth < incident->processes.count; depth++) {
        const struct process *parent = incident_find_process(incident, process->parent_pid);
        if (!parent || !parent->python_version)
            break;
        process = parent;
    }
    return process;
}

static bool is_known(const struct thread *thread, const struct hang_criteria *criteria)
{
    for (size_t i = 0; i < criteria->known_count; i++)
        if (criteria->known[i].tid == thread->tid)
            return true;
    return false;
}

static bool is_covered(const struct incident *incident, const struct process *process,
                       const struct hang_criteria *criteria)
{
    for (size_t i = 0; i < criteria->known_count; i++) {
        const struct process *hung = incident_find_process(incident, criteria->known[i].pid);
        if (hung && job_root(incident, hung) == job_root(incident, process))
            return true;
    }
    return false;
}

static void add_process(struct scene *scene, const struct process *process,
                        const struct hang_criteria *criteria)
{
    /* One for each stack, and a last for threads that have none. */
    const size_t count = process->stacks.count;
    AUTO_FREE struct actor *by_stack = alloc_zeroed(count + 1, sizeof(*by_stack));
    for (size_t i = 0; i < count; i++) {
        rules_match(criteria->rules, &process->stacks.items[i], by_stack[i].matches);
        by_stack[i].has_python = stack_innermost_python(&process->stacks.items[i], false);
    }
    const bool covered = is_covered(scene->incident, process, criteria);
    VEC_FOREACH(thread, &process->threads) {
        if (thread->state == THREAD_EXITING)
            continue;
        struct actor *actor = VEC_PUSH(&scene->actors, by_stack[MIN(thread->stack, count)]);
        actor->is = suspect_of(process, thread);
        actor->thread = thread;
        actor->wait = &thread->wait;
        actor->is_known = is_known(thread, criteria);
        actor->is_covered = covered;
    }
}

void scene_build(struct scene *scene, struct incident *incident,
                 const struct hang_criteria *criteria)
{
    *scene = (struct scene){.incident = incident, .hang_after_ms = criteria->hang_after_ms};
    VEC_FOREACH(process, &incident->processes)
        add_process(scene, process, criteria);
}

void scene_clear(struct scene *scene)
{
    VEC_FREE(&scene->actors);
}

const struct actor *scene_holder(const struct scene *scene, const struct actor *waiter)
{
    if (waiter->wait->holder_tid)
        VEC_FOREACH(actor, &scene->actors)
            if (actor->thread->tid == waiter->wait->holder_tid)
                return actor;
    return NULL;
}

const struct actor *scene_root_of(const struct scene *scene, const struct actor *waiter)
{
    const struct actor *holder;
    for (int step = 0; step < LONGEST_CHAIN && (holder = scene_holder(scene, waiter)); step++)
        waiter = holder;
    return waiter;
}

void scene_blame_chain(const struct scene *scene, const struct actor *actor)
{
    for (int step = 0; actor && step < LONGEST_CHAIN; step++, actor = scene_holder(scene, actor))
        verdict_blame(scene->incident, &actor->is);
}

const struct actor *scene_main_thread(const struct scene *scene, const struct process *process)
{
    VEC_FOREACH(actor, &scene->actors)
        if (actor->is.process == process && actor_is_main(actor))
            return actor;
    return NULL;
}

bool scene_descends(const struct scene *scene, const struct process *process,
                    const struct process *ancestor)
{
    for (size_t depth = 0; process && depth <= scene->incident->processes.count; depth++) {
        if (process == ancestor)
            return true;
        process = incident_find_process(scene->incident, process->parent_pid);
    }
    return false;
}

bool actor_is_working(const struct scene *scene, const struct actor *actor)
{
    /* Threads do not all stall at the same moment. */
    return !suspect_has_waited(&actor->is, scene->hang_after_ms / 2);
}

bool scene_is_working(const struct scene *scene, const struct process *process)
{
    VEC_FOREACH(actor, &scene->actors)
        if (actor_is_working(scene, actor) && scene_descends(scene, actor->is.process, process))
            return true;
    return false;
}

/* Python's subprocess waits for a child in a read, a poll or a sleep, by what was asked of it. */
static bool is_in_subprocess(const struct actor *actor)
{
    if (actor->has_python)
        VEC_FOREACH(frame, &actor->is.stack->frames)
            if (string_equals(path_base_name(frame->file), "subprocess.py"))
                return true;
    return false;
}

/* Not a Python child: some thread reads from a pool's workers all the time. */
static bool reads_from_helper(const struct scene *scene, const struct actor *actor)
{
    VEC_FOREACH(process, &scene->incident->processes)
        if (process != actor->is.process && !process->python_version &&
            string_list_has(&process->writes_pipes, actor->wait->name) &&
            scene_descends(scene, process, actor->is.process))
            return true;
    return false;
}

static bool awaits_outside(const struct scene *scene, const struct actor *actor)
{
    const struct wait *wait = actor->wait;
    if (is_in_subprocess(actor) ||
        (wait->kind == WAIT_PIPE_READ && reads_from_helper(scene, actor)))
        return true;
    switch (wait->kind) {
    case WAIT_CHILD:
        return true;
    case WAIT_SOCKET:
        return !wait->is_server && !actor->matches[RULE_RANK].rule;
    case WAIT_FILE:
    case WAIT_PIPE_READ:
    case WAIT_PIPE_WRITE:
        return actor->thread->motion == MOTION_REPEATING && !wait->timed;
    default:
        return false;
    }
}

bool scene_awaits_outside(const struct scene *scene, const struct process *process)
{
    VEC_FOREACH(actor, &scene->actors)
        if (awaits_outside(scene, actor) && scene_descends(scene, actor->is.process, process))
            return true;
    return false;
}

bool actor_is_stalled(const struct scene *scene, const struct actor *actor)
{
    return !actor->is_covered && actor->wait->kind != WAIT_NONE &&
           suspect_has_waited(&actor->is, scene->hang_after_ms);
}

bool actor_is_stuck(const struct scene *scene, const struct actor *actor)
{
    return actor_is_stalled(scene, actor) && actor->thread->motion == MOTION_BLOCKED &&
           !actor->wait->timed;
}

bool actor_is_spinning(const struct scene *scene, const struct actor *actor)
{
    return !actor->is_covered && actor->thread->motion == MOTION_SPINNING &&
           actor->thread->motion_ms >= scene->hang_after_ms;
}

bool actor_is_main(const struct actor *actor)
{
    return actor->thread->tid == actor->is.process->pid;
}

bool actor_is_idle(const struct actor *actor)
{
    return actor->matches[RULE_IDLE].rule || actor_is_pooled(actor);
}

bool actor_is_pooled(const struct actor *actor)
{
    const struct frame *own = stack_innermost_own(actor->is.stack);
    const bool is_openmp_worker =
        own && frame_is_openmp(own) && !stack_innermost_caller(actor->is.stack);
    return is_openmp_worker || (actor->matches[RULE_POOL].rule && !actor->has_python);
}

char *lock_label(const struct wait *wait)
{
    const char *noun = wait->kind == WAIT_RWLOCK  ? "rwlock"
                       : wait->kind == WAIT_MUTEX ? "mutex"
                                                  : "lock";
    if (wait->kind == WAIT_GIL)
        return string_copy("the GIL");
    if (string_equals(wait->name, LOADER_LOCK_NAME))
        return string_copy(wait->name);
    if (wait->kind == WAIT_FILE_LOCK)
        return string_format("the file lock on %s", string_or(wait->name, "a file"));
    return wait->name ? string_format("%s %s", noun, wait->name)
                      : string_format("a %s%s", wait->shared ? "shared " : "", noun);
}
