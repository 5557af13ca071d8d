/* Who holds the GIL, and who waits for it. */
#include "model/calls.h"
#include "worker/stack/python/interpreter.h"

#define MAX_SWITCH_INTERVAL (3600ULL * 1000 * 1000)
#define LIBC_DEPTH 8 /* frames from a wait up to the call for it */

#define GIL_TAKERS                                                                                 \
    "take_gil*|PyEval_RestoreThread|PyEval_AcquireThread|PyEval_AcquireLock|_PyEval_AcquireLock"
#define LOCK_WRAPPERS "PyThread_acquire_lock*|PyCOND_*|PyMUTEX_*|_Py_atomic_*"

struct gil {
    uint64_t address; /* 0 if it is not known */
    uint64_t holder;  /* a thread state */
    bool is_off;
};

static struct gil read_gil(const struct python *python, uint64_t interpreter)
{
    const struct heap heap = python->heap;
    const struct python_layout *layout = heap.layout;
    if (python->binary.current_thread)
        return (struct gil){.holder =
                                heap_word(heap, python->binary.current_thread + python->bias)};
    uint64_t address = python->binary.gil ? python->binary.gil + python->bias : 0;
    if (layout->interpreter_gil)
        address = heap_word(heap, interpreter + layout->interpreter_gil);
    if (layout->gil_enabled && !heap_field(heap, address + layout->gil_enabled, sizeof(int32_t)))
        return (struct gil){.is_off = true};
    /* Some patch releases moved it. Its first word is the switch interval, in microseconds. */
    const uint64_t interval = heap_word(heap, address);
    const uint64_t locked = heap_field(heap, address + layout->gil_locked, sizeof(int32_t));
    if (!interval || interval > MAX_SWITCH_INTERVAL || locked > 1)
        return (struct gil){0};
    return (struct gil){address, locked ? heap_word(heap, address + layout->gil_holder) : 0};
}

uint64_t python_gil_holder(const struct python *python)
{
    const uint64_t state = python->states.count
                               ? read_gil(python, VEC_END(&python->states)[-1].interpreter).holder
                               : 0;
    return state ? heap_word(python->heap, state + python->heap.layout->thread_id) : 0;
}

/* 0 if the state, or its thread, is not known. */
static uint32_t tid_of_state(const struct python *python, uint64_t address)
{
    VEC_FOREACH(state, &python->states)
        if (state->address == address && state->thread_pointer)
            VEC_FOREACH(thread, &python->snapshot->threads)
                if (thread->detail.thread_pointer == state->thread_pointer)
                    return thread->detail.sample.tid;
    return 0;
}

/* A waiter that has just been woken counts as running, but still has the futex in its register. */
static uint64_t futex_of(const struct python *python, const struct thread_snapshot *thread)
{
    if (!python->snapshot->is_dead && thread->detail.sample.state == THREAD_RUNNING)
        return thread->no_registers ? 0 : thread->detail.registers.value[REGISTER_FIRST_ARGUMENT];
    const struct futex_call call = thread_futex_call(&thread->detail.sample);
    return call.is_wait ? call.address : 0;
}

/* `trusts_eval`: a wait straight from the eval loop counts, as nothing better tells. */
static bool is_taking_gil(const struct python *python, const struct stack *stack, bool trusts_eval)
{
    /* The interpreter's other locks are semaphores. */
    const bool awaits_condition = stack_find_function(stack, "*pthread_cond_*wait*", LIBC_DEPTH);
    bool passed_unnamed = false;
    VEC_FOREACH(frame, &stack->frames) {
        if (frame->language != LANGUAGE_NATIVE || frame_is_in_module(frame, C_LIBRARIES))
            continue;
        if (!python_owns_frame(python, frame))
            return false;
        if (frame_is_function(frame, GIL_TAKERS))
            return true;
        if (frame_is_function(frame, python_eval_function(python)))
            return awaits_condition || (trusts_eval && !passed_unnamed);
        if (!frame->function && !passed_unnamed)
            passed_unnamed = true; /* take_gil, in a stripped file */
        else if (!frame->inlined && !frame_is_function(frame, LOCK_WRAPPERS))
            return false;
    }
    return false;
}

struct python_gil_use python_gil_use(struct python *python, const struct thread_snapshot *thread,
                                     const struct stack *stack)
{
    const uint64_t futex = futex_of(python, thread);
    const uint32_t tid = thread->detail.sample.tid;
    struct python_gil_use use = {0};
    struct gil gil = {0};
    uint64_t interpreter = 0;
    VEC_FOREACH(state, &python->states) {
        if (state->interpreter == interpreter)
            continue;
        interpreter = state->interpreter;
        gil = read_gil(python, interpreter);
        const uint32_t holder = gil.holder ? tid_of_state(python, gil.holder) : 0;
        if (holder && holder == tid)
            return (struct python_gil_use){.holds = true};
        if (gil.address && futex - gil.address < python_gil_size(python->heap.layout))
            use = (struct python_gil_use){.wants = true, .holder_tid = holder};
    }
    /* A wait on any other futex settles it. The last GIL read is the main interpreter's. */
    const bool is_asleep = futex && thread->detail.sample.state != THREAD_RUNNING;
    if (!use.wants && !gil.is_off && !(gil.address && is_asleep) &&
        is_taking_gil(python, stack, is_asleep))
        use =
            (struct python_gil_use){.wants = true, .holder_tid = tid_of_state(python, gil.holder)};
    return use;
}
