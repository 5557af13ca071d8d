#include "diagnose/hang/tasks.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "diagnose/fingerprint.h"
#include "diagnose/frames.h"
#include "diagnose/look_line.h"

#define STEPS_TO_TELL 4

struct walk {
    const struct job_process *process;
    struct task_chain *chain;
    bool is_wide;
    bool is_reached[MAX_TASK_GROUPS];
};

static const struct job_task *task_at(const struct job_process *process, uint64_t index)
{
    return index < process->tasks.count ? &process->tasks.items[index] : NULL;
}

static const struct frame *entry_of(const struct job_task *task)
{
    return stack_outermost_python(&task->group->coroutines);
}

/* A supervisor has started the same function again. */
static bool was_replaced(const struct job_process *process, const struct job_task *dead)
{
    const struct frame *entry = entry_of(dead);
    VEC_FOREACH(task, &process->tasks)
        if (entry && !task->group->exception && entry_of(task) &&
            task->evidence->state != TASK_AWAITS_OBJECT &&
            string_same(entry_of(task)->function, entry->function) &&
            string_same(entry_of(task)->file, entry->file))
            return true;
    return !entry;
}

bool process_has_dead_task(const struct job_process *process)
{
    VEC_FOREACH(task, &process->tasks)
        if (task->group->exception && !was_replaced(process, task))
            return true;
    return false;
}

/* Returns whether it is one that could act. */
static bool reach(struct walk *walk, const struct job_task *task, const struct job_task *from)
{
    if (!task || task->is_idle ||
        (task->evidence->state == TASK_IS_PARKED && from->evidence->state != TASK_JOINS))
        return false;
    if (task->group->exception) {
        if (from->evidence->state != TASK_JOINS && !walk->chain->dead.task &&
            !was_replaced(walk->process, task))
            walk->chain->dead = (struct task_link){task, from};
        return false;
    }
    bool *is_reached = &walk->is_reached[task - walk->process->tasks.items];
    if (!*is_reached)
        VEC_PUSH(&walk->chain->links, (struct task_link){task, from});
    *is_reached = true;
    return true;
}

/* A task that names the object only through its calls may have made those calls long ago. One that
 * waits for the outside is a feeder, which makes them again. */
static bool follow_releasers(struct walk *walk, const struct job_task *task)
{
    const struct task_evidence *evidence = task->evidence;
    bool has_releaser = false;
    VEC_FOREACH(id, &evidence->children)
        if (evidence->state == TASK_JOINS || evidence->state == TASK_AWAITS_OUTSIDE)
            has_releaser |= reach(walk, task_at(walk->process, id->id), task);
    VEC_FOREACH(id, &evidence->releasers)
        has_releaser |= reach(walk, task_at(walk->process, id->id), task);
    VEC_FOREACH(id, &evidence->sharers) {
        const struct job_task *sharer = task_at(walk->process, id->id);
        if (sharer && (walk->is_wide || sharer->group->exception ||
                       sharer->evidence->state == TASK_AWAITS_OUTSIDE ||
                       !(sharer->evidence->is_main || sharer->is_request ||
                         sharer->evidence->state == TASK_AWAITS_OBJECT)))
            has_releaser |= reach(walk, sharer, task);
    }
    VEC_FOREACH(id, &evidence->threads) {
        const struct job_thread *thread = process_find_job_thread(walk->process, id->id);
        if (thread && !thread_has_role(thread, ROLE_HELPER)) {
            VEC_PUSH(&walk->chain->threads, thread);
            has_releaser = true;
        }
    }
    return has_releaser;
}

static void visit(struct walk *walk, const struct job_task *task)
{
    struct task_chain *chain = walk->chain;
    const enum task_state state = task->evidence->state;
    const bool has_releaser = follow_releasers(walk, task);
    chain->is_timed |= task->evidence->is_timed;
    chain->goes_on |=
        state == TASK_IS_READY || state == TASK_SLEEPS || !task->loop || task->awaits_child;
    if (chain->dead.from == task && !has_releaser)
        return;
    chain->has_unknown |= (state == TASK_AWAITS_OBJECT || state == TASK_JOINS) && !has_releaser;
    if (state == TASK_IS_PARKED)
        chain->parked = chain->parked ?: task;
    if (state == TASK_AWAITS_OUTSIDE && !task->awaits_child)
        chain->outside = chain->outside ?: task;
}

void task_chain_follow(const struct job_task *first, bool is_wide, struct task_chain *chain)
{
    struct walk walk = {first->loop->process, chain, is_wide};
    *chain = (struct task_chain){0};
    VEC_PUSH(&chain->links, (struct task_link){first});
    walk.is_reached[first - walk.process->tasks.items] = true;
    for (size_t i = 0; i < chain->links.count; i++)
        visit(&walk, chain->links.items[i].task);
}

void task_chain_clear(struct task_chain *chain)
{
    VEC_FREE(&chain->links);
    VEC_FREE(&chain->threads);
}

const struct job_task *task_chain_handler(const struct task_chain *chain)
{
    const struct job_task *handler = chain->links.items->task;
    VEC_FOREACH(link, &chain->links)
        if (link->from == handler && handler->evidence->state == TASK_JOINS && link->task->loop)
            handler = link->task;
    return handler;
}

char *task_place(const struct job_task *task)
{
    const struct stack *whole = &task->group->coroutines;
    const struct frame *frame = stack_innermost_python(whole, true);
    VEC_FOREACH(each, &whole->frames)
        frame = frame ?: frame_is_standard_python(each) ? NULL : each;
    /* A helper's line alone does not show which handler has called it. */
    AUTO_FREE char *place = stack_look(frame ? &(struct stack){{(struct frame *)frame, 1}} : whole);
    const char *function = task_function(task);
    if (!frame || !frame_is_own_python(frame) || !function ||
        string_equals(frame->function, function))
        return TAKE(place) ?: string_copy("an unknown place");
    return string_format("%s > %s", function, place);
}

static const char *name_of(const struct job_task *task)
{
    return task->group->names.count ? task->group->names.items[0] : "?";
}

const char *task_function(const struct job_task *task)
{
    const struct frame *own = NULL;
    VEC_FOREACH(frame, &task->group->coroutines.frames)
        own = frame_is_own_python(frame) ? frame : own;
    own = own ?: entry_of(task);
    return own ? own->function : NULL;
}

static void tell_task(struct text *text, const struct job_task *task)
{
    text_format(text, "task \"%s\"", name_of(task));
    if (task_function(task))
        text_format(text, " (%s)", task_function(task));
}

void tell_task_doing(struct text *text, const struct job_task *task)
{
    const struct task_evidence *evidence = task->evidence;
    if (evidence->object)
        text_format(text, " waits in %s", evidence->object);
    else
        text_add(text, evidence->state == TASK_SLEEPS           ? " sleeps"
                       : evidence->state == TASK_IS_READY       ? " is ready to run"
                       : evidence->state == TASK_JOINS          ? " awaits other tasks"
                       : evidence->state == TASK_AWAITS_OUTSIDE ? " awaits an answer"
                       : evidence->state == TASK_IS_PARKED
                           ? " awaits something that nothing else refers to"
                           : " awaits a future");
}

struct finding finding_of_tasks(enum weight weight, const char *cause, const struct job_task *task,
                                const struct job_task *other, char *why, const char *next)
{
    struct finding finding =
        finding_new(weight, cause, task->loop || !other ? task->loop : other->loop, why, next);
    AUTO_FREE char *place = task_place(task), *second = other ? task_place(other) : NULL;
    const bool has_second = second && !string_equals(place, second);
    finding.look = string_format("%s%s%s", place, has_second ? "; " : "", has_second ? second : "");
    finding.fingerprint = fingerprint_from(cause, fingerprint_hash_stack(&task->group->coroutines));
    finding.is_of_tasks = true;
    return finding;
}

static const struct job_task *find_named(const struct job_process *process, const char *name)
{
    VEC_FOREACH(task, &process->tasks)
        if (name && task->group->is_deadlocked && string_list_has(&task->group->names, name))
            return task;
    return NULL;
}

struct finding find_task_deadlock(const struct job_process *process)
{
    const struct job_task *first = NULL, *second = NULL;
    VEC_FOREACH(task, &process->tasks)
        first = first ?: task->group->is_deadlocked && task->loop ? task : NULL;
    if (!first)
        return (struct finding){0};
    struct text why = {0};
    text_add(&why, "deadlock: ");
    tell_task(&why, first);
    const struct job_task *task = first;
    for (int step = 0; task && step < STEPS_TO_TELL; step++) {
        const struct task_group *group = task->group;
        const char *name = group->lock_holder ?: group->awaited_task;
        const struct job_task *next = find_named(process, name);
        text_format(&why, "%s %s ", step ? ", which" : "",
                    group->lock_holder ? "wants a lock held by" : "awaits");
        if (string_equals(name, name_of(task)))
            text_add(&why, "itself");
        else if (next && next != task && next != first)
            tell_task(&why, next);
        else
            text_format(&why, "task \"%s\"%s", string_or(name, "?"),
                        next == task ? ", at the same line" : "");
        second = second ?: next;
        task = next == task || next == first ? NULL : next;
    }
    return finding_of_tasks(WEIGHT_CYCLE, "lock-cycle", first, second, text_take(&why),
                            "it will not recover: restart the job. Take asyncio's locks in one "
                            "order, and none of them twice.");
}

struct finding find_dead_task(const struct task_chain *chain)
{
    const struct job_task *dead = chain->dead.task, *waiter = chain->dead.from;
    if (!dead || !waiter->loop || chain->goes_on || chain->outside || chain->threads.count)
        return (struct finding){0};
    struct text why = {0};
    tell_task(&why, waiter);
    tell_task_doing(&why, waiter);
    text_add(&why, ", but ");
    tell_task(&why, dead);
    text_format(&why, ", which would have ended that wait, has died of a %s",
                dead->group->exception);
    return finding_of_tasks(WEIGHT_HISTORY, TASK_DIED, dead, waiter, text_take(&why),
                            "restart the job. asyncio prints no error of a task that is kept and "
                            "never awaited, so give that task a done callback.");
}

struct finding find_task_cycle(const struct job_task *first)
{
    AUTO(task_chain_clear) struct task_chain chain;
    task_chain_follow(first, true, &chain);
    if (chain.goes_on || chain.outside || chain.threads.count || chain.has_unknown ||
        chain.is_timed || chain.parked)
        return (struct finding){0};
    const struct job_task *waiter = task_chain_handler(&chain), *other = NULL;
    VEC_FOREACH(link, &chain.links)
        other = other ?: link->from == waiter ? link->task : NULL;
    struct text why = {0};
    tell_task(&why, waiter);
    tell_task_doing(&why, waiter);
    if (other) {
        text_add(&why, "; that depends on ");
        tell_task(&why, other);
        text_add(&why, ", which");
        tell_task_doing(&why, other);
    }
    text_add(&why, "; every task that could end such a wait is waiting too");
    return finding_of_tasks(WEIGHT_PLACE, "task-cycle", waiter, other, text_take(&why),
                            "restart the job; look for a task that waits while it holds what the "
                            "others need.");
}
