/* A caller that waits in an OpenMP barrier while no member of the team works. Idle workers make
 * the very same futex call, but have no caller below the runtime. */
#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/finding.h"

struct team {
    const struct job_thread *caller;
    const struct job_thread *straggler; /* a member that is not at the barrier */
    const struct job_thread *stray;     /* one that has called the runtime from another place */
    size_t in_runtime;
};

static bool was_started_by_runtime(const struct stack *stack)
{
    for (size_t i = stack->frames.count; i-- > 0;)
        if (!frame_is_system(&stack->frames.items[i]))
            return frame_is_openmp(&stack->frames.items[i]);
    return false;
}

static void find_team(const struct job_process *process, struct team *team)
{
    VEC_FOREACH(member, &process->threads) {
        const struct stack *stack = member->is.stack;
        if (!stack_has_openmp(stack))
            continue;
        team->in_runtime += thread_is_in_openmp_runtime(member);
        if (!thread_is_in_openmp_runtime(member))
            team->straggler = team->straggler ?: member;
        else if (stack_innermost_caller(stack) &&
                 (!team->caller || (was_started_by_runtime(team->caller->is.stack) &&
                                    !was_started_by_runtime(stack))))
            team->caller = member;
    }
}

static const struct job_thread *find_stray(const struct job_thread *caller)
{
    const struct frame *place = stack_innermost_caller(caller->is.stack);
    VEC_FOREACH(member, &caller->process->threads) {
        const struct frame *frame = stack_innermost_caller(member->is.stack);
        if (frame && thread_is_in_openmp_runtime(member) && !frame_equals(frame, place))
            return member;
    }
    return NULL;
}

/* There it may as well want a lock: a stripped runtime leaves no name to tell by. */
static bool is_inside_region(const struct stack *stack)
{
    const struct stack outer = stack_from(stack, stack_innermost_caller(stack));
    return stack_has_openmp(&outer);
}

static void tell_straggler(struct text *why, const struct job_thread *straggler)
{
    AUTO_FREE char *lock = lock_label(straggler);
    text_format(why, "thread %u ", straggler->thread->tid);
    if (straggler->holder && straggler->wait->kind != WAIT_JOIN)
        text_format(why, "wants %s held by thread %u", lock, straggler->holder->thread->tid);
    else
        text_add(why, "is blocked on its way there");
}

static char *tell_team(const struct team *team, bool is_fork)
{
    const struct job_thread *caller = team->caller;
    struct text why = {0};
    text_format(&why, "thread %u waits in an OpenMP barrier%s (%s) ", caller->thread->tid,
                !is_fork && is_inside_region(caller->is.stack) ? " or lock" : "",
                path_base_name(stack_innermost_own(caller->is.stack)->module));
    if (is_fork) {
        text_add(&why, "for pool threads that fork did not copy from the parent");
    } else if (!team->straggler && team->in_runtime == 1) {
        text_add(&why, "and the process has no other OpenMP thread");
    } else {
        text_add(&why, "and no team member is working: ");
        if (team->straggler)
            tell_straggler(&why, team->straggler);
        else if (team->stray)
            text_format(&why, "thread %u wants a lock, or is at another barrier",
                        team->stray->thread->tid);
        else
            text_format(&why, "the other %zu wait%s too", team->in_runtime - 1,
                        team->in_runtime == 2 ? "s" : "");
    }
    return text_take(&why);
}

static const char *advise(const struct team *team, bool is_fork)
{
    if (is_fork)
        return "restart the job, and start workers with spawn or forkserver, or use no OpenMP "
               "before the fork.";
    if (team->straggler && team->straggler->wait->kind == WAIT_GIL &&
        team->straggler->holder == team->caller)
        return "restart the job; that code must release the GIL around its parallel region.";
    if (team->stray && !team->straggler)
        return "restart the job; look for a lock that is kept, or a branch that only some members "
               "take.";
    return "restart the job; OMP_NUM_THREADS=1 avoids the barrier until the cause is fixed.";
}

struct finding find_openmp_barrier(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    const struct link *from = question->link->from;
    struct team team = {0};
    if (thread_is_in_openmp_runtime(thread) && question->chain->end->until == UNTIL_RELEASED &&
        !(from && thread_is_in_openmp_runtime(from->thread)))
        find_team(thread->process, &team);
    if (!team.caller)
        return (struct finding){0};
    team.stray = find_stray(team.caller);
    /* The child may have added threads of its own to the team that it took over. */
    const bool is_fork = thread->is.process->threads_left_behind && thread_is_main(team.caller) &&
                         !team.straggler && !team.stray;
    struct finding finding =
        finding_new(WEIGHT_RUNTIME, is_fork ? "openmp-fork" : "openmp-barrier", team.caller,
                    tell_team(&team, is_fork), advise(&team, is_fork));
    finding_blame_holders(&finding, team.straggler ?: team.stray);
    return finding;
}
