#include "diagnose/hang/roles.h"

#include "diagnose/frames.h"
#include "diagnose/hang/thresholds.h"

bool thread_is_spinning(const struct job_thread *thread)
{
    return thread->thread->motion == MOTION_SPINNING && !thread_has_role(thread, ROLE_INPUT);
}

uint64_t thread_busy_age(const struct job_thread *thread)
{
    return thread_has_role(thread, ROLE_INPUT) ? NEVER_MS : thread->evidence->busy_age_ms;
}

bool thread_is_asleep(const struct job_thread *thread)
{
    return thread->kind == WAIT_SYSCALL && thread->wait->timed && !thread->evidence->channels.count;
}

bool thread_is_in_openmp_runtime(const struct job_thread *thread)
{
    const struct frame *own = stack_innermost_own(&thread->stack);
    return own && frame_is_openmp(own);
}

static bool belongs_to_gpu_driver(const struct job_thread *thread)
{
    const struct frame *call = thread->matches[ROLE_GPU].frame;
    if (!call)
        return false;
    const struct stack callers = stack_from(&thread->stack, call + 1);
    return !stack_innermost_own(&callers);
}

bool thread_is_bystander(const struct job_thread *thread)
{
    if (thread_is_main(thread) || thread->has_python)
        return false;
    const bool is_pooled =
        thread_has_role(thread, ROLE_POOL) ||
        (thread_is_in_openmp_runtime(thread) && !stack_innermost_caller(&thread->stack));
    return (is_pooled && thread->kind == WAIT_FUTEX && thread->thread->motion != MOTION_WORKING) ||
           (thread_has_role(thread, ROLE_RANK) && !thread_has_role(thread, ROLE_BACKWARD)) ||
           belongs_to_gpu_driver(thread);
}

bool thread_is_in_first_timeout(const struct job_thread *thread)
{
    const struct evidence *evidence = thread->evidence;
    return thread->wait->timed && thread_time_left(thread) <= LONGEST_TIMER_MS &&
           !thread_is_idle_worker(thread) && !thread_is_in_collective(thread) &&
           !thread_has_role(thread, ROLE_GPU) &&
           (thread->thread->motion == MOTION_BLOCKED ||
            evidence->progress_age_ms < evidence->allowed_ms ||
            (evidence->asleep_ms &&
             evidence->asleep_ms >= MIN(evidence->progress_age_ms, evidence->traffic_age_ms)));
}

uint64_t thread_time_left(const struct job_thread *thread)
{
    const struct evidence *evidence = thread->evidence;
    return MAX(thread->wait->sleep_ms,
               evidence->allowed_ms - MIN(evidence->allowed_ms, evidence->progress_age_ms));
}

/* The pool's loop has itself called the wait. */
bool thread_is_idle_worker(const struct job_thread *thread)
{
    const struct frame *loop = thread->matches[ROLE_WORKER].frame;
    if (!loop || !(thread->kind == WAIT_FUTEX || thread->evidence->channels.count))
        return thread_has_role(thread, ROLE_INPUT);
    const struct stack inside = {{thread->stack.frames.items, loop - thread->stack.frames.items}};
    const struct frame *called = stack_outermost_python(&inside);
    return !called || called == thread->matches[ROLE_WAITING].frame ||
           called == thread->matches[ROLE_MESSAGE].frame;
}

uint64_t thread_silence(const struct job_thread *thread)
{
    uint64_t age_ms = thread->evidence->progress_age_ms;
    VEC_FOREACH(channel, &thread->evidence->channels)
        age_ms = MAX(age_ms, channel->silent_ms);
    return age_ms;
}

bool thread_has_channel(const struct job_thread *thread, enum channel_kind kind)
{
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (channel->kind == kind)
            return true;
    return false;
}

bool thread_awaits_input(const struct job_thread *thread)
{
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (channel->kind == CHANNEL_WAKE_UP ? thread->has_python
                                             : channel->kind == CHANNEL_PIPE && !channel->writes &&
                                                   !thread_has_role(thread, ROLE_CHILD))
            return true;
    return thread_is_idle_worker(thread) || thread_is_listening(thread) ||
           thread_is_in_poll_of_loop(thread) || thread_has_role(thread, ROLE_MESSAGE) ||
           string_matches(thread->evidence->object, "*.get");
}

/* Inside `end`, or on the whole stack for NULL. */
static bool has_only_standard_python(const struct stack *stack, const struct frame *end)
{
    for (const struct frame *frame = stack->frames.items; frame < (end ?: VEC_END(&stack->frames));
         frame++)
        if (frame->language == LANGUAGE_PYTHON && !frame_is_standard_python(frame))
            return false;
    return true;
}

bool thread_is_in_poll_of_loop(const struct job_thread *thread)
{
    const struct frame *loop = thread->matches[ROLE_EVENT_LOOP].frame;
    return loop && has_only_standard_python(&thread->stack, loop);
}

bool thread_blocks_its_loop(const struct job_thread *thread)
{
    return thread_has_role(thread, ROLE_EVENT_LOOP) && !thread_is_in_poll_of_loop(thread);
}

bool thread_is_listening(const struct job_thread *thread)
{
    /* What a rank has open below Python is how it talks to the other ranks. */
    const struct job_process *process = thread->process;
    if (thread_has_role(thread, ROLE_HELPER) ||
        (process->is_rank && process->main->has_python && !thread->has_python))
        return thread_has_role(thread, ROLE_IDLE);
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (channel->kind == CHANNEL_SOURCE ||
            (!channel->writes &&
             (channel->kind == CHANNEL_ACCEPTED || channel->fd == STDIN_FILENO)))
            return true;
    return thread_has_role(thread, ROLE_IDLE);
}

bool thread_is_timer(const struct job_thread *thread)
{
    return thread->wait->timed && string_equals(thread->evidence->object, "Event.wait") &&
           has_only_standard_python(&thread->stack, NULL);
}

static bool runs_the_jobs_code(const struct job_thread *thread)
{
    return thread_is_main(thread) || thread->has_python || thread_has_role(thread, ROLE_BACKWARD);
}

bool thread_is_in_collective(const struct job_thread *thread)
{
    return (thread_has_role(thread, ROLE_COLLECTIVE) || thread_has_role(thread, ROLE_RENDEZVOUS)) &&
           runs_the_jobs_code(thread);
}

bool thread_waits_for_ranks(const struct job_thread *thread)
{
    return thread_is_in_collective(thread) ||
           (thread_has_role(thread, ROLE_GPU) && runs_the_jobs_code(thread) &&
            rank_has_work(&thread->process->rank));
}

bool thread_waits_in_python(const struct job_thread *thread)
{
    const struct frame *own = stack_innermost_own(&thread->stack);
    return thread->evidence->object ||
           (thread->has_python && own &&
            (frame_is_cpython(own) || frame_is_in_module(own, "_multiprocessing*") ||
             frame_is_function(own, "*PyThread_*")) &&
            !frame_is_in_module(own, "libffi*|_ctypes*"));
}

bool thread_wants_lock(const struct job_thread *thread)
{
    if (thread->kind != WAIT_FUTEX)
        return thread->kind == WAIT_MUTEX || thread->kind == WAIT_RWLOCK;
    if (thread->evidence->object)
        return string_equals(thread->evidence->object, "lock");
    return thread_waits_in_python(thread) && !thread_has_role(thread, ROLE_WAITING) &&
           !thread_has_role(thread, ROLE_SHUTDOWN);
}

/* A parent is in state D for as long as its vfork child has not called exec. */
bool thread_waits_for_storage(const struct job_thread *thread)
{
    return (thread->thread->state == THREAD_DISK || thread->kind == WAIT_FILE) &&
           thread->kind != WAIT_CHILD && thread->thread->motion == MOTION_BLOCKED;
}
