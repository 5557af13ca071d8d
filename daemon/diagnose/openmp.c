/* A caller that waits in an OpenMP barrier while no member of the team works. Idle workers make
 * the very same futex call, but have no caller below the runtime. */
#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang_rules.h"

struct team {
    const struct actor *caller;
    const struct actor *straggler; /* a member that is not at the barrier */
    size_t in_runtime;
};

static bool is_in_runtime(const struct stack *stack)
{
    const struct frame *frame = stack_innermost_own(stack);
    return frame && frame_is_openmp(frame);
}

static bool is_member(const struct scene *scene, const struct actor *actor)
{
    VEC_FOREACH(frame, &actor->is.stack->frames)
        if (frame_is_openmp(frame))
            return true;
    return actor->is.stack->cut && actor_is_working(scene, actor); /* it cannot be ruled out */
}

static bool was_started_by_runtime(const struct stack *stack)
{
    for (size_t i = stack->frames.count; i-- > 0;)
        if (!frame_is_system(&stack->frames.items[i]))
            return frame_is_openmp(&stack->frames.items[i]);
    return false;
}

/* False if a member may yet arrive: one that works, is in a timed wait, or is in I/O. */
static bool find_team(const struct scene *scene, const struct party *party, struct team *team)
{
    VEC_FOREACH(member, &party->actors) {
        if (!is_member(scene, member))
            continue;
        const struct stack *stack = member->is.stack;
        const bool waits_for_gil =
            member->wait->kind == WAIT_GIL && actor_is_stalled(scene, member);
        if (!waits_for_gil && !(actor_is_stuck(scene, member) && member->wait->address))
            return false;
        team->in_runtime += is_in_runtime(stack);
        if (!is_in_runtime(stack))
            team->straggler = team->straggler ?: member;
        else if (stack_innermost_caller(stack) &&
                 (!team->caller || (was_started_by_runtime(team->caller->is.stack) &&
                                    !was_started_by_runtime(stack))))
            team->caller = member;
    }
    /* What the straggler waits for may be coming from outside the team. */
    return team->caller && !(team->straggler && party->is_working);
}

static void report_team(const struct scene *scene, const struct team *team)
{
    const struct actor *caller = team->caller;
    const bool is_fork =
        caller->is.process->threads_left_behind && team->in_runtime == 1 && !team->straggler;
    struct text why = {0};
    text_format(&why, "thread %u waits in an OpenMP barrier (%s) ", caller->thread->tid,
                path_base_name(stack_innermost_own(caller->is.stack)->module));
    if (is_fork)
        text_add(&why, "for pool threads that fork did not copy from the parent");
    else if (team->straggler)
        text_format(&why, "and no team member is working: thread %u is blocked on its way there",
                    team->straggler->thread->tid);
    else if (team->in_runtime == 1)
        text_add(&why, "and the process has no other OpenMP thread");
    else
        text_format(&why, "and no team member is working: the other %zu wait too",
                    team->in_runtime - 1);
    verdict_blame(scene->incident, &caller->is);
    actor_blame_chain(scene, team->straggler);
    verdict_set(
        scene->incident, CONFIDENCE_LIKELY, is_fork ? "openmp-fork" : "openmp-barrier",
        text_take(&why),
        is_fork
            ? "restart the job, and start workers with spawn or forkserver, or use no OpenMP "
              "before the fork."
            : "restart the job; OMP_NUM_THREADS=1 avoids the barrier until the cause is fixed.");
}

bool find_openmp_barrier(const struct scene *scene)
{
    VEC_FOREACH(party, &scene->parties) {
        struct team team = {0};
        if (find_team(scene, party, &team)) {
            report_team(scene, &team);
            return true;
        }
    }
    return false;
}
