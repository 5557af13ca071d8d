#include "model/process.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "model/secrets/secrets.h"

const char *const thread_state_names[] = {"running", "sleeping", "disk", "paused", "exiting", NULL};
const char *const motion_names[] = {"unknown", "working", "blocked", "repeating", "spinning", NULL};
const char *const wait_kind_names[] = {"none",       "syscall", "futex",     "mutex", "join",
                                       "page-fault", "gil",     "rwlock",    "child", "pipe-read",
                                       "pipe-write", "socket",  "file-lock", "file",  NULL};

static const struct field wait_fields[] = {
    FIELD(wait, kind, ENUM, .names = wait_kind_names),
    FIELD(wait, syscall, STRING),
    FIELD(wait, address, HEX),
    FIELD(wait, name, STRING),
    FIELD(wait, file_system, STRING),
    FIELD(wait, timed, BOOL),
    FIELD(wait, sleep_ms, U64),
    FIELD(wait, shared, BOOL),
    FIELD(wait, is_server, BOOL),
    FIELD(wait, holder_pid, U32),
    FIELD(wait, holder_tid, U32),
    FIELD(wait, holder_own_id, U32),
    FIELD(wait, holder_is_gone, BOOL),
};
static DEFINE_SCHEMA(wait);

static const char *const backing_names[] = {"unknown", "too-short", "full", "huge-pages", NULL};

static const struct field signal_report_fields[] = {
    FIELD(signal_report, name, STRING),
    FIELD(signal_report, number, U32),
    FIELD(signal_report, code, STRING),
    FIELD(signal_report, is_fault, BOOL),
    FIELD(signal_report, address, HEX),
    FIELD(signal_report, is_below_stack, BOOL),
    FIELD(signal_report, mapping, STRING),
    FIELD(signal_report, is_read_only, BOOL),
    FIELD(signal_report, is_among_mappings, BOOL),
    FIELD(signal_report, generator, STRING),
    FIELD(signal_report, tid, U32),
    FIELD(signal_report, sender_pid, U32),
    FIELD(signal_report, sender_uid, U32),
    FIELD(signal_report, sender_comm, STRING),
    FIELD(signal_report, fatal_name, STRING),
    FIELD(signal_report, stack_bytes, U64),
    FIELD(signal_report, instruction, STRING),
    FIELD(signal_report, backing, ENUM, .names = backing_names),
    FIELD(signal_report, backing_bytes, U64),
    FIELD(signal_report, file_offset, HEX),
};
DEFINE_SCHEMA(signal_report);

static const struct field oom_report_fields[] = {
    FIELD(oom_report, is_victim, BOOL),  FIELD(oom_report, cgroup, STRING),
    FIELD(oom_report, limit_bytes, U64), FIELD(oom_report, anonymous_bytes, U64),
    FIELD(oom_report, file_bytes, U64),  FIELD(oom_report, shared_bytes, U64),
};
static DEFINE_SCHEMA(oom_report);

static const struct field duplicate_runtime_fields[] = {
    FIELD(duplicate_runtime, name, STRING),
    FIELD(duplicate_runtime, paths, STRING_LIST),
};
static DEFINE_SCHEMA(duplicate_runtime);

static const struct field thread_fields[] = {
    FIELD(thread, tid, U32, .always = true),
    FIELD(thread, own_tid, U32),
    FIELD(thread, name, STRING),
    FIELD(thread, python_name, STRING),
    FIELD(thread, holds_gil, BOOL),
    FIELD(thread, state, ENUM, .names = thread_state_names, .always = true),
    FIELD(thread, motion, ENUM, .names = motion_names),
    FIELD(thread, motion_ms, U64),
    FIELD(thread, wait, OBJECT, .schema = &wait_schema),
    FIELD(thread, loading, STRING),
    FIELD(thread, caught_signal, STRING),
    FIELD(thread, caught_age_ms, U64),
    FIELD(thread, is_in_handler, BOOL),
    FIELD(thread, stack, U32, .always = true),
    FIELD(thread, evidence, OBJECT, .schema = &evidence_schema),
};
static DEFINE_SCHEMA(thread);

static const struct field task_group_fields[] = {
    FIELD(task_group, count, U32),
    FIELD(task_group, names, STRING_LIST),
    FIELD(task_group, lock_holder, STRING),
    FIELD(task_group, awaited_task, STRING),
    FIELD(task_group, is_deadlocked, BOOL),
    FIELD(task_group, exception, STRING),
    FIELD(task_group, coroutines, OBJECT, .schema = &stack_schema),
    FIELD(task_group, evidence, OBJECT, .schema = &task_evidence_schema),
};
static DEFINE_SCHEMA(task_group);

static const struct field failed_load_fields[] = {
    FIELD(failed_load, library, STRING),
    FIELD(failed_load, reason, STRING),
    FIELD(failed_load, searched, STRING_LIST),
    FIELD(failed_load, count, U32),
    FIELD(failed_load, age_ms, U64, .always = true),
};
DEFINE_SCHEMA(failed_load);

static const struct field lost_child_fields[] = {
    FIELD(lost_child, pid, U32),
    FIELD(lost_child, signal, STRING),
    FIELD(lost_child, age_ms, U64),
};
static DEFINE_SCHEMA(lost_child);

static const struct field load_fields[] = {
    FIELD(load, library, STRING),
    FIELD(load, age_ms, U64, .always = true),
};
static DEFINE_SCHEMA(load);

static const struct field python_exception_fields[] = {
    FIELD(python_exception, type, STRING),
    FIELD(python_exception, message, STRING),
    FIELD(python_exception, lines, STRING_LIST),
    FIELD(python_exception, is_cause, BOOL),
    FIELD(python_exception, is_inner, BOOL),
    FIELD(python_exception, traceback, OBJECT, .schema = &stack_schema),
};
DEFINE_SCHEMA(python_exception);

static const struct field thread_exception_fields[] = {
    FIELD(thread_exception, tid, U32),
    FIELD(thread_exception, type, STRING),
    FIELD(thread_exception, age_ms, U64),
    FIELD(thread_exception, traceback, OBJECT, .schema = &stack_schema),
};
static DEFINE_SCHEMA(thread_exception);

static const struct field exit_report_fields[] = {
    FIELD(exit_report, status, U32),
    FIELD(exit_report, tid, U32),
    FIELD(exit_report, reason, STRING),
};
static DEFINE_SCHEMA(exit_report);

static const struct field process_fields[] = {
    FIELD(process, pid, U32, .always = true),
    FIELD(process, parent_pid, U32),
    FIELD(process, uid, U32, .always = true),
    FIELD(process, comm, STRING),
    FIELD(process, exe, STRING),
    FIELD(process, command, STRING),
    FIELD(process, identity, OBJECT, .schema = &identity_schema),
    FIELD(process, is_privileged, BOOL),
    FIELD(process, python_version, STRING),
    FIELD(process, uncaught_exception, STRING),
    FIELD(process, exceptions, LIST, .schema = &python_exception_schema),
    FIELD(process, thread_exception, OBJECT, .schema = &thread_exception_schema),
    FIELD(process, logged_exception, OBJECT, .schema = &thread_exception_schema),
    FIELD(process, exit, OBJECT, .schema = &exit_report_schema),
    FIELD(process, groups, LIST, .schema = &rank_group_schema),
    FIELD(process, place, OBJECT, .schema = &rank_place_schema),
    FIELD(process, signal, OBJECT, .schema = &signal_report_schema),
    FIELD(process, threads, LIST, .schema = &thread_schema, .always = true),
    FIELD(process, stacks, LIST, .schema = &stack_schema, .always = true),
    FIELD(process, tasks, LIST, .schema = &task_group_schema),
    FIELD(process, failed_loads, LIST, .schema = &failed_load_schema),
    FIELD(process, unseen_loads, STRING),
    FIELD(process, loads, LIST, .schema = &load_schema),
    FIELD(process, reads_pipes, STRING_LIST),
    FIELD(process, writes_pipes, STRING_LIST),
    FIELD(process, threads_left_behind, U32),
    FIELD(process, lost_child, OBJECT, .schema = &lost_child_schema),
    FIELD(process, remarks, STRING_LIST),
    FIELD(process, oom, OBJECT, .schema = &oom_report_schema),
    FIELD(process, abort_message, STRING),
    FIELD(process, exception_type, STRING),
    FIELD(process, exception_text, STRING),
    FIELD(process, stderr_path, STRING),
    FIELD(process, stderr_tail, STRING_LIST),
    FIELD(process, rewritten_libraries, STRING_LIST),
    FIELD(process, deleted_libraries, STRING_LIST),
    FIELD(process, duplicate_runtimes, LIST, .schema = &duplicate_runtime_schema),
};
DEFINE_SCHEMA(process);

void process_clear(struct process *process)
{
    schema_clear(&process_schema, process);
}

void exception_list_clear(exception_list *exceptions)
{
    VEC_FOREACH(exception, exceptions)
        schema_clear(&python_exception_schema, exception);
    VEC_FREE(exceptions);
}

const struct python_exception *process_leading_exception(const struct process *process)
{
    const struct python_exception *leading =
        process->exceptions.count ? process->exceptions.items : NULL;
    VEC_FOREACH(exception, &process->exceptions) {
        /* What came before it was handled, and is not passed on. */
        if (exception != process->exceptions.items && !exception->is_cause)
            break;
        leading = exception->is_inner ? exception : leading;
    }
    return leading;
}

void process_drop_evidence(struct process *process)
{
    VEC_FOREACH(thread, &process->threads)
        schema_clear(&evidence_schema, &thread->evidence);
    VEC_FOREACH(group, &process->tasks)
        schema_clear(&task_evidence_schema, &group->evidence);
}

void process_identify(struct process *process, const struct process_sample *sample)
{
    process->pid = sample->header.pid;
    process->parent_pid = sample->parent_pid;
    process->uid = sample->uid;
    process->is_privileged = sample->is_privileged;
    string_replace(&process->comm, string_copy_n(sample->comm, COMM_SIZE));
    secrets_mask_in_place(&process->comm, false);
}

struct thread *process_find_thread(const struct process *process, uint32_t tid)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

const struct stack *process_stack_of(const struct process *process, const struct thread *thread)
{
    static const struct stack empty;
    if (!thread || thread->stack >= process->stacks.count)
        return &empty;
    return &process->stacks.items[thread->stack];
}

const struct stack *process_main_stack(const struct process *process)
{
    return process_stack_of(process, process_find_thread(process, process->pid));
}

uint32_t process_add_stack(struct process *process, struct stack *stack)
{
    /* Newest first: the threads of a pool follow one another. */
    for (size_t i = process->stacks.count; i-- > 0;) {
        if (stack_equals(&process->stacks.items[i], stack)) {
            stack_clear(stack);
            return i;
        }
    }
    VEC_PUSH(&process->stacks, TAKE(*stack));
    return process->stacks.count - 1;
}
