#include "worker/trace_calls.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/records.h"
#include "model/survey.h"
#include "worker/capture/dead.h"
#include "worker/capture/files.h"
#include "worker/confine.h"
#include "worker/stack/python/python.h"

typedef VEC(struct snapshot) snapshots;

static char *survey_interpreter(int fd)
{
    struct survey survey = {.is_interpreter = true, .has_python_walk = true};
    return python_survey(fd, &survey) == 0 ? survey_to_text(&survey) : NULL;
}

int trace_search_file(struct cursor input, int file_handle, int root_handle, enum search_goal goal,
                      struct search *search)
{
    struct record first, second;
    if (!record_next(&input, &first) || !record_next(&input, &second) ||
        !memchr(input.at, '\0', input.left))
        return -EBADMSG;
    const struct process_detail process = RECORD_AS(process_detail, &first);
    const struct mapping_record mapping = RECORD_AS(mapping_record, &second);

    AUTO_CLOSE int own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = confine_to_user(&process.credentials, (struct job_place){root_handle, -1});
    AUTO_CLOSE int fd = result ?: file_reopen(own_fds, file_handle);
    closep(&own_fds);
    if (fd < 0)
        return fd;
    result = file_has_key(fd, &mapping.file) ? confine_system_calls() : -ESTALE;
    if (result < 0)
        return result;

    AUTO_FREE char *path = mapping_record_path(&mapping);
    function_search(fd, string_or(path, ""), (const char *)input.at, goal, search);
    const bool is_program = process.code_start >= mapping.start && process.code_start < mapping.end;
    if (is_program || string_matches(path_base_name(path), "libpython*|python*"))
        search->survey = survey_interpreter(fd);
    return 0;
}

/* Each call gets its own memory and its one thread. */
static snapshots split_calls(struct cursor records)
{
    snapshots calls = {0};
    const uint8_t *start = records.at;
    for (struct record record; record_next(&records, &record);) {
        if (record.header.type != RECORD_DEATH_THREAD)
            continue;
        dead_capture(cursor_over(start, records.at - start),
                     VEC_PUSH(&calls, (struct snapshot){0}));
        start = records.at;
    }
    return calls;
}

/* What is inlined at a function's first instruction has not been called yet. */
static void drop_inlined_callees(struct stack *stack)
{
    while (stack->frames.count > 1 && stack->frames.items[0].inlined) {
        schema_clear(&frame_schema, &stack->frames.items[0]);
        VEC_REMOVE(&stack->frames, 0);
    }
}

static void add_call(struct snapshot *snapshot, struct native *native,
                     const struct thread_snapshot *thread, struct stack *stack,
                     struct process *process)
{
    AUTO(python_closep) struct python *python = python_open(snapshot, native);
    drop_inlined_callees(stack);
    if (python)
        python_merge(python, thread, stack);
    VEC_PUSH(&process->threads,
             (struct thread){.tid = thread->detail.sample.tid,
                             .name = string_copy_n(thread->detail.comm, COMM_SIZE),
                             .stack = process_add_stack(process, stack)});
}

void trace_analyse_calls(struct snapshot *snapshot, struct cursor records, struct process *process)
{
    /* Those so far are about a death, and about threads that a call does not save. */
    string_list_clear(&snapshot->remarks);
    snapshots calls = split_calls(records);
    AUTO(native_freep) struct native *native = native_new(snapshot);
    AUTO_FREE struct stack *stacks = alloc_zeroed(calls.count, sizeof(*stacks));
    VEC_FOREACH(call, &calls) {
        SWAP(snapshot->memory, call->memory);
        VEC_FOREACH(thread, &call->threads)
            native_unwind(native, &thread->detail.registers, &stacks[call - calls.items]);
        SWAP(snapshot->memory, call->memory);
    }
    native_symbolize(native, stacks, calls.count);
    VEC_FOREACH(call, &calls) {
        SWAP(snapshot->memory, call->memory);
        VEC_FOREACH(thread, &call->threads)
            add_call(snapshot, native, thread, &stacks[call - calls.items], process);
        snapshot_clear(call);
    }
    VEC_FREE(&calls);
    SWAP(process->remarks, snapshot->remarks);
}
