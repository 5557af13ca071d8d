#include "worker/analysis.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/signals.h"
#include "worker/groups/groups.h"
#include "worker/inspect/environment.h"
#include "worker/inspect/faults.h"
#include "worker/inspect/handlers.h"
#include "worker/inspect/last_words.h"
#include "worker/inspect/libraries.h"
#include "worker/inspect/loading.h"
#include "worker/inspect/return_slot.h"
#include "worker/inspect/waits.h"
#include "worker/stack/demangle.h"
#include "worker/stack/native.h"
#include "worker/stack/python/python.h"
#include "worker/stderr/group_timeout.h"
#include "worker/stderr/last_output.h"

static void add_kernel_frames(const struct thread_snapshot *thread, struct stack *stack)
{
    for (size_t i = 0; i < thread->kernel_stack.count; i++)
        VEC_INSERT(&stack->frames, i,
                   (struct frame){.language = LANGUAGE_KERNEL,
                                  .function = string_copy(thread->kernel_stack.items[i])});
}

/* Takes the stack. */
static struct thread *add_thread(struct snapshot *snapshot, const struct thread_snapshot *source,
                                 struct stack *stack, struct process *process)
{
    struct thread thread = {
        .tid = source->detail.sample.tid,
        .own_tid = source->detail.own_tid != source->detail.sample.tid ? source->detail.own_tid : 0,
        .name = string_copy_n(source->detail.comm, COMM_SIZE),
        .state = source->detail.sample.state,
    };
    inspect_wait(snapshot, source, stack, &thread.wait);
    if (snapshot->wants_evidence) {
        schema_copy(&evidence_schema, &source->evidence, &thread.evidence);
        thread.evidence.return_slot = inspect_return_slot(stack, snapshot->exe);
    }
    if (snapshot->is_dead && thread.wait.kind != WAIT_NONE)
        thread.state = THREAD_SLEEPING;
    if (!snapshot->is_dead && thread.wait.kind != WAIT_NONE) {
        thread.motion = MOTION_BLOCKED;
        thread.motion_ms = source->detail.sample.off_cpu_ns / 1000000;
    }
    add_kernel_frames(source, stack);
    thread.stack = process_add_stack(process, stack);
    return VEC_PUSH(&process->threads, thread);
}

static void add_identity(struct snapshot *snapshot, struct process *process)
{
    process_identify(process, &snapshot->process.sample);
    inspect_environment(snapshot, &process->identity);
    process->exe = string_copy(snapshot->exe);
    process->command = string_copy(snapshot->command);
    if (snapshot->signal.number && !process->signal.name)
        signal_describe(&snapshot->signal, snapshot->signal_tid, &process->signal);
    if (snapshot->is_exit) {
        process->exit.status = snapshot->exit_code;
        process->exit.tid = snapshot->signal_tid;
    }
    VEC_FOREACH(pipe, &snapshot->reads_pipes)
        VEC_PUSH(&process->reads_pipes, string_copy(*pipe));
    VEC_FOREACH(pipe, &snapshot->writes_pipes)
        VEC_PUSH(&process->writes_pipes, string_copy(*pipe));
    VEC_FOREACH(remark, &snapshot->remarks)
        string_list_add(&process->remarks, string_copy(*remark));
}

void analyse_without_stacks(struct snapshot *snapshot, struct process *process)
{
    VEC_FOREACH(thread, &snapshot->threads)
        add_thread(snapshot, thread, &(struct stack){0}, process);
    add_identity(snapshot, process);
}

/* If a handler took a fault and then ended the process, puts the thread back at that fault. */
static bool rewind_to_fault(struct snapshot *snapshot, struct native *native,
                            struct thread_snapshot *thread, struct signal_report *report)
{
    AUTO(stack_clear) struct stack stack = {0};
    if (!thread->caught.count || snapshot->is_exit)
        return false;
    native_unwind(native, &thread->detail.registers, &stack);
    const struct caught_fault *fault =
        inspect_unfinished_fault(thread, &stack, snapshot->signal_time_ns);
    if (!fault)
        return false;
    thread->detail.registers = fault->registers;
    snapshot->signal_tid = thread->detail.sample.tid;
    inspect_signal(snapshot, thread, &fault->signal, report);
    report->fatal_name = signal_name(snapshot->signal.number);
    return true;
}

static void find_first_signal(struct snapshot *snapshot, struct native *native,
                              struct signal_report *report)
{
    struct thread_snapshot *receiver = snapshot_find_thread(snapshot, snapshot->signal_tid);
    if (!receiver || !snapshot->signal.number || signal_is_kill(snapshot->signal.number) ||
        rewind_to_fault(snapshot, native, receiver, report))
        return;
    /* What a handler sends with kill() can reach any thread. */
    if (inspect_is_self_inflicted(snapshot) && snapshot->signal.code == SI_USER)
        VEC_FOREACH(thread, &snapshot->threads)
            if (thread != receiver && rewind_to_fault(snapshot, native, thread, report))
                return;
    inspect_signal(snapshot, receiver, &snapshot->signal, report);
}

static void add_python_facts(struct python *python, const struct thread_snapshot *source,
                             const struct process *process, struct thread *thread)
{
    const struct python_gil_use gil =
        python_gil_use(python, source, process_stack_of(process, thread));
    thread->python_name = python_thread_name(python, source);
    thread->holds_gil = gil.holds;
    if (!gil.wants)
        return;
    /* Its wait times out every few milliseconds, but only to ask again. */
    free(thread->wait.syscall);
    free(thread->wait.name);
    free(thread->wait.file_system);
    thread->wait = (struct wait){.kind = WAIT_GIL,
                                 .holder_tid = gil.holder_tid,
                                 .holder_pid = gil.holder_tid ? process->pid : 0};
}

/* A type alone is no symbol, but the name of its type_info is. */
static void demangle_type(char **type)
{
    static const char lead[] = "typeinfo for ";
    AUTO_FREE char *symbol = string_format("_ZTI%s", *type + (**type == '*'));
    AUTO_FREE char *name = demangle(symbol);
    if (string_starts_with(name, lead))
        string_replace(type, string_copy(name + strlen(lead)));
}

static void add_death_facts(struct snapshot *snapshot, struct cursor records,
                            struct process *process)
{
    const struct thread *thread = process_find_thread(process, snapshot->signal_tid);
    inspect_last_words(records, process_stack_of(process, thread), process);
    if (process->exception_type)
        demangle_type(&process->exception_type);
    group_timeout_read(process->exception_text, process);
    inspect_libraries(snapshot, process);
    process->stderr_path = TAKE(snapshot->stderr_path);
}

/* A notebook or a prompt goes on after an uncaught exception. */
static bool has_script_ended(const struct process *process)
{
    return stack_find_function(process_main_stack(process), "_shutdown|Py_FinalizeEx", MAX_FRAMES);
}

static void add_live_facts(struct python *python, struct images *images, struct process *process)
{
    if (python && has_script_ended(process))
        process->uncaught_exception = python_last_exception(python);
    if (python)
        torch_groups_read(python, images, process);
    nccl_groups_read(images, process);
}

void analyse_python(struct snapshot *snapshot, struct process *process)
{
    AUTO(native_freep) struct native *native = native_new(snapshot);
    AUTO(python_closep) struct python *python = python_open(snapshot, native);
    process->python_version = python ? string_copy(python_version(python)) : NULL;
    VEC_FOREACH(source, &snapshot->threads) {
        struct stack stack = {0};
        if (python)
            python_merge(python, source, &stack);
        if (!stack.frames.count)
            continue;
        const bool holds_gil = python_gil_use(python, source, &stack).holds;
        VEC_PUSH(&process->threads,
                 (struct thread){.tid = source->detail.sample.tid,
                                 .name = string_copy_n(source->detail.comm, COMM_SIZE),
                                 .python_name = python_thread_name(python, source),
                                 .state = source->detail.sample.state,
                                 .holds_gil = holds_gil,
                                 .stack = process_add_stack(process, &stack)});
    }
    if (python)
        python_read_tasks(python, process);
    add_identity(snapshot, process);
    if (python)
        torch_groups_read(python, native_images(native), process);
}

void analyse(struct snapshot *snapshot, struct cursor records, struct process *process)
{
    AUTO(native_freep) struct native *native = native_new(snapshot);
    if (snapshot->is_dead)
        find_first_signal(snapshot, native, &process->signal);

    const size_t count = snapshot->threads.count;
    AUTO_FREE struct stack *stacks = alloc_zeroed(count, sizeof(*stacks));
    for (size_t i = 0; i < count; i++) {
        const struct thread_snapshot *thread = &snapshot->threads.items[i];
        if (thread->no_registers)
            stacks[i].cut = string_copy(thread->no_registers);
        else
            native_unwind(native, &thread->detail.registers, &stacks[i]);
    }
    native_symbolize(native, stacks, count);

    AUTO(python_closep) struct python *python = python_open(snapshot, native);
    process->pid = snapshot->process.sample.header.pid;
    process->python_version = python ? string_copy(python_version(python)) : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct thread_snapshot *source = &snapshot->threads.items[i];
        char *loading = inspect_loading(records, source->detail.sample.tid, &stacks[i]);
        if (python)
            python_merge(python, source, &stacks[i]);
        struct thread *thread = add_thread(snapshot, source, &stacks[i], process);
        /* Its call has not begun, so the name would be that of an earlier one. */
        if (string_equals(thread->wait.name, LOADER_LOCK_NAME))
            string_replace(&loading, NULL);
        thread->loading = loading;
        if (!snapshot->is_dead)
            inspect_handler(records, snapshot, process_stack_of(process, thread), thread);
        if (python)
            add_python_facts(python, source, process, thread);
        if ((thread->wait.kind == WAIT_MUTEX || thread->wait.kind == WAIT_RWLOCK) &&
            !thread->wait.name)
            thread->wait.name = native_name_variable(native, thread->wait.address);
    }
    if (python && !snapshot->is_dead)
        python_read_tasks(python, process);
    if (python && snapshot->wants_evidence)
        python_find_releasers(python, process);
    last_output_read(records, snapshot, process);
    if (snapshot->is_dead)
        add_death_facts(snapshot, records, process);
    add_identity(snapshot, process);
    if (!snapshot->is_dead)
        add_live_facts(python, native_images(native), process);
}
