/* Threads and their waits in words. */
#include "base/alloc.h"
#include "base/duration.h"
#include "diagnose/frames.h"
#include "diagnose/hang/finding.h"
#include "diagnose/look_line.h"

static const char rust_locks[] = "*std::*::*_contended|*parking_lot::*::lock_*slow";

/* A lock that a library takes has no name in the job's code. NULL if the job takes it itself. */
static char *module_of_lock(const struct job_thread *waiter)
{
    const struct frame *frame = stack_innermost_python(&waiter->stack, false);
    if (!frame || frame_is_own_python(frame) || thread_has_role(waiter, ROLE_LOCK))
        return NULL;
    const char *path = python_file_in_library(frame->file);
    return path ? string_copy_n(path, strcspn(path, "/.")) : NULL;
}

char *lock_label(const struct job_thread *waiter)
{
    const struct wait *wait = waiter->wait;
    const char *noun = wait->kind == WAIT_RWLOCK  ? "rwlock"
                       : wait->kind == WAIT_MUTEX ? "mutex"
                                                  : "Python lock";
    if (wait->kind == WAIT_GIL)
        return string_copy("the GIL");
    if (string_equals(wait->name, LOADER_LOCK_NAME))
        return string_copy(wait->name);
    if (wait->kind == WAIT_FILE_LOCK)
        return string_format("the file lock on %s", string_or(wait->name, "a file"));
    AUTO_FREE char *module = wait->kind == WAIT_FUTEX ? module_of_lock(waiter) : NULL;
    if (module)
        return string_format("a Python lock of %s", module);
    return wait->name ? string_format("%s %s", noun, wait->name)
                      : string_format("a %s%s", wait->shared ? "shared " : "", noun);
}

void tell_who(struct text *text, const struct job_thread *thread, bool names_process)
{
    const struct process *process = thread->is.process;
    const char *name = thread->thread->python_name;
    if (thread_is_main(thread) && names_process) {
        text_format(text, "pid %u (%s)", process->pid, string_or(process->comm, "?"));
    } else if (thread_is_main(thread)) {
        text_add(text, "the main thread");
    } else {
        text_format(text, "thread %u", thread->thread->tid);
        if (name)
            text_format(text, " \"%s\"", name);
        if (names_process)
            text_format(text, " of pid %u", process->pid);
    }
}

static void tell_channels(struct text *text, const struct job_thread *thread)
{
    const struct channel *chosen = thread->evidence->channels.items;
    const char *call = string_or(thread->wait->syscall, "a call");
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (channel->kind == CHANNEL_CLIENT && chosen->kind != CHANNEL_CLIENT)
            chosen = channel;
    if (chosen->kind == CHANNEL_CLIENT || chosen->kind == CHANNEL_ACCEPTED) {
        text_format(text, " waits in %s on a socket", call);
        if (chosen->name && !string_starts_with(chosen->name, "socket:"))
            text_format(text, " to %s", chosen->name);
        if (chosen->peers.count)
            text_format(text, " (pid %u)", (uint32_t)chosen->peers.items[0].id);
        text_add(text, thread->wait->timed ? "" : ", with no timeout seen");
    } else if (thread_is_in_poll_of_loop(thread)) {
        text_add(text, " is in an event loop whose tasks all wait");
    } else if (thread_has_role(thread, ROLE_DEBUGGER)) {
        text_add(text, " is at a debugger's prompt, and waits for input");
    } else if (chosen->kind == CHANNEL_PIPE) {
        text_add(text, chosen->writes ? " writes to a full pipe that nobody is reading"
                                      : " waits on an empty pipe");
    } else if (chosen->kind == CHANNEL_WAKE_UP) {
        text_add(text, " waits for another of its threads to pass something on");
    } else if (chosen->kind == CHANNEL_CHILD) {
        text_add(text, " waits for a child");
    } else {
        text_format(text, " waits in %s on %s", call, string_or(chosen->name, "a descriptor"));
    }
}

static void tell_futex(struct text *text, const struct job_thread *thread)
{
    AUTO_FREE char *lock = lock_label(thread);
    if (thread->kind == WAIT_JOIN ||
        (thread->holder && !thread_wants_lock(thread) && thread->kind != WAIT_GIL))
        text_add(text, " joins a thread");
    else if (thread_wants_lock(thread) || thread->kind == WAIT_GIL)
        text_format(text, " wants %s", lock);
    else if (thread->evidence->object)
        text_format(text, " waits in %s", thread->evidence->object);
    else if (thread_waits_in_python(thread))
        text_add(text, " waits for another thread");
    else if (stack_find_function(&thread->stack, rust_locks, FRAMES_OF_A_LOCK_CALL))
        text_add(text, " waits for a Rust lock in native code");
    else
        text_add(text, " is blocked in native code");
}

static void tell_gpu_wait(struct text *text, const struct job_thread *thread)
{
    const struct frame *call = thread->matches[ROLE_GPU].frame;
    const uint64_t step_ms = thread->process->main->evidence->usual_step_ms;
    text_add(text, " waits for the GPU");
    if (call->function)
        text_format(text, " in %.*s", (int)frame_name_length(call), call->function);
    if (step_ms)
        text_format(text, ", though its steps took at most about %s",
                    duration_format(step_ms * MILLISECOND).text);
}

void tell_doing(struct text *text, const struct link *link)
{
    const struct job_thread *thread = link->thread;
    const struct wait *wait = thread->wait;
    AUTO_FREE char *collective = collective_name(thread->matches);
    AUTO_FREE char *lock = lock_label(thread);
    if (thread_is_in_collective(thread))
        text_format(text, " waits in %s",
                    thread->thread->tid == thread->process->place.tid
                        ? rank_call(&thread->process->rank)
                        : collective);
    else if (thread_has_role(thread, ROLE_GPU))
        tell_gpu_wait(text, thread);
    else if (link->until == UNTIL_COMPUTED)
        text_add(text, " stays busy and gets no further: it is in an endless loop, or in one long "
                       "computation");
    else if (thread_has_role(thread, ROLE_INPUT))
        text_add(text, " polls for its next command");
    else if (link->until == UNTIL_FOUND ||
             (thread_is_asleep(thread) && thread->thread->motion == MOTION_REPEATING))
        text_add(text, " keeps polling or retrying, and nothing comes of it");
    else if (thread_has_role(thread, ROLE_RESULT) && !thread_wants_lock(thread) &&
             thread->kind != WAIT_SOCKET)
        text_format(text, " waits for a result%s%s", thread->evidence->object ? " in " : "",
                    string_or(thread->evidence->object, ""));
    else if (thread->evidence->channels.count)
        tell_channels(text, thread);
    else if (thread->kind == WAIT_CHILD)
        text_add(text, " waits for a child");
    else if (thread->kind == WAIT_FILE_LOCK)
        text_format(text, " wants %s", lock);
    else if (wait->address || thread->kind == WAIT_GIL)
        tell_futex(text, thread);
    else if (wait->sleep_ms)
        text_format(text, " sleeps for another %s",
                    duration_format(wait->sleep_ms * MILLISECOND).text);
    else
        text_format(text, " waits in %s%s%s", string_or(wait->syscall, "the kernel"),
                    wait->name ? " on " : "", string_or(wait->name, ""));
}

void tell_logged(struct text *text, const struct thread_exception *exception)
{
    AUTO_FREE char *place = stack_script_line(&exception->traceback);
    text_format(text, "logged a %s%s%s %s ago", exception->type, place ? " at " : "",
                string_or(place, ""), duration_format(exception->age_ms * MILLISECOND).text);
}

void tell_loss(struct text *text, const struct loss *loss)
{
    if (loss->exception)
        text_format(text, "its thread %u ended with an uncaught %s", loss->id, loss->exception);
    else if (loss->is_thread)
        text_format(text, "its thread %u ended", loss->id);
    else if (loss->signal)
        text_format(text, "its worker %u was killed by %s", loss->id, loss->signal);
    else
        text_format(text, "its worker %u exited with status %u", loss->id, loss->exit_code);
    text_format(text, " %s ago", duration_format(loss->age_ms * MILLISECOND).text);
}
