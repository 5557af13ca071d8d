/* A caller that waits in an OpenMP barrier while no member of the team works. Idle workers make
 * the very same futex call, but have no caller below the runtime. */
#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang_rules.h"

static bool is_in_runtime(const struct stack *stack)
{
    const struct frame *frame = stack_innermost_own(stack);
    return frame && frame_is_openmp(frame);
}

static bool is_member(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (frame_is_openmp(frame))
            return true;
    return stack->cut != NULL; /* it cannot be ruled out */
}

static bool was_started_by_runtime(const struct stack *stack)
{
    for (size_t i = stack->frames.count; i-- > 0;)
        if (!frame_is_system(&stack->frames.items[i]))
            return frame_is_openmp(&stack->frames.items[i]);
    return false;
}

/* A member in a timed wait or in I/O may yet arrive. */
static bool is_stuck(const struct suspect *member, const struct hang_criteria *criteria)
{
    const struct thread *thread = member->thread;
    return thread->motion == MOTION_BLOCKED && thread->motion_ms >= criteria->hang_after_ms &&
           thread->wait.address && !thread->wait.timed;
}

static bool find_in_process(struct incident *incident, const struct process *process,
                            const struct hang_criteria *criteria)
{
    struct suspect caller = {0}, straggler = {0};
    size_t in_runtime = 0;
    VEC_FOREACH(thread, &process->threads) {
        const struct suspect member = suspect_of(process, thread);
        if (thread->state == THREAD_EXITING || !is_member(member.stack))
            continue;
        if (!is_stuck(&member, criteria) || suspect_is_known(&member, criteria))
            return false;
        in_runtime += is_in_runtime(member.stack);
        if (!is_in_runtime(member.stack))
            straggler = straggler.thread ? straggler : member;
        else if (stack_innermost_caller(member.stack) &&
                 (!caller.thread ||
                  (was_started_by_runtime(caller.stack) && !was_started_by_runtime(member.stack))))
            caller = member;
    }
    if (!caller.thread)
        return false;

    struct text why = {0};
    text_format(&why, "thread %u waits in an OpenMP barrier (%s) and no team member is working: ",
                caller.thread->tid, path_base_name(stack_innermost_own(caller.stack)->module));
    if (straggler.thread)
        text_format(&why, "thread %u is blocked on its way there", straggler.thread->tid);
    else if (in_runtime == 1)
        text_add(&why, "the process has no other OpenMP thread");
    else
        text_format(&why, "the other %zu wait too, so one is missing", in_runtime - 1);
    verdict_blame(incident, &caller);
    if (straggler.thread)
        verdict_blame(incident, &straggler);
    verdict_set(incident, CONFIDENCE_LIKELY, "openmp-barrier", text_take(&why),
                "restart the job; OMP_NUM_THREADS=1 avoids the barrier until the cause is fixed.");
    return true;
}

bool find_openmp_barrier(struct incident *incident, const struct hang_criteria *criteria)
{
    VEC_FOREACH(process, &incident->processes)
        if (find_in_process(incident, process, criteria))
            return true;
    return false;
}
