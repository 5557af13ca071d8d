/* Puts each Python frame just inside the native frame that runs it. */
#include "base/alloc.h"
#include "worker/stack/python/frames.h"
#include "worker/stack/python/plumbing.h"

#define NOWHERE SIZE_MAX
#define RESERVED_PYTHON_FRAMES 256

static bool is_eval(const struct python *python, const struct frame *frame)
{
    return python_owns_frame(python, frame) &&
           frame_is_function(frame, python_eval_function(python));
}

/* 0 for an inlined frame, and where the caller is missing or on another stack. */
static uint64_t size_of_frame(const struct stack *stack, size_t index)
{
    const struct frame *frame = &stack->frames.items[index];
    if (index + 1 == stack->frames.count || frame->signal_frame || frame[1].sp < frame->sp)
        return 0;
    return frame[1].sp - frame->sp;
}

static size_t find_anchor(const struct python *python, const struct stack *stack, size_t from,
                          uint64_t anchor)
{
    for (size_t i = from; i < stack->frames.count; i++) {
        const struct frame *frame = &stack->frames.items[i];
        if (anchor - frame->sp < size_of_frame(stack, i))
            return python_owns_frame(python, frame) ? i : NOWHERE;
    }
    return NOWHERE;
}

static void place_by_anchors(const struct python *python, const struct stack *stack,
                             const struct python_frames *frames, size_t *places)
{
    size_t from = 0;
    for (size_t i = 0; i < frames->list.count; i++) {
        const struct python_frame *frame = &frames->list.items[i];
        if (i && frame->anchor == frame[-1].anchor)
            places[i] = places[i - 1];
        else
            places[i] = find_anchor(python, stack, from, frame->anchor);
        /* A chain that was cut lacks the shim of its last frames. */
        for (size_t at = from + (i > 0);
             !frame->anchor && places[i] == NOWHERE && at < stack->frames.count; at++)
            if (is_eval(python, &stack->frames.items[at]))
                places[i] = at;
        if (places[i] != NOWHERE)
            from = places[i];
    }
}

/* A stripped file has no name for the eval function's cold part, but its frame is as large as the
 * named part's. A `cold_size` of 0 lists only the named ones. */
static size_t list_evals(const struct python *python, const struct stack *stack, uint64_t cold_size,
                         size_t *evals)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct frame *frame = &stack->frames.items[i];
        if (is_eval(python, frame) ||
            (cold_size && !frame->function && python_owns_frame(python, frame) &&
             size_of_frame(stack, i) == cold_size))
            evals[count++] = i;
    }
    return count;
}

/* Before 3.10 each eval call runs one frame. */
static void place_by_count(const struct python *python, const struct stack *stack,
                           const struct python_frames *frames, size_t *places)
{
    const size_t wanted = frames->list.count;
    AUTO_FREE size_t *evals = alloc_zeroed(stack->frames.count, sizeof(*evals));
    size_t count = list_evals(python, stack, 0, evals);
    if (count && count < wanted) {
        count = list_evals(python, stack, size_of_frame(stack, evals[count - 1]), evals);
        if (count > wanted)
            count = list_evals(python, stack, 0, evals);
    }
    /* The innermost call may not have linked its frame yet, or has unlinked it already. */
    const size_t idle = count == wanted + 1 && !frames->cut;
    for (size_t i = 0; i < wanted; i++)
        places[i] = i + idle < count ? evals[i + idle] : NOWHERE;
}

/* Frames with no place go with the next that has one, or else at the end. */
static void fill_gaps(size_t *places, size_t count, size_t end)
{
    for (size_t i = count; i-- > 0;)
        end = places[i] = MIN(places[i], end);
}

/* Takes the Python frames. */
static void interleave(struct stack *stack, struct python_frames *frames, const size_t *places)
{
    __typeof__(stack->frames) natives = TAKE(stack->frames);
    size_t next = 0;
    for (size_t i = 0; i <= natives.count; i++) {
        for (; next < frames->list.count && places[next] == i; next++)
            VEC_PUSH(&stack->frames, frames->list.items[next].frame);
        if (i < natives.count)
            VEC_PUSH(&stack->frames, natives.items[i]);
    }
    VEC_FREE(&natives);
    VEC_FREE(&frames->list);
}

static bool is_shown_python(const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && !frame->plumbing;
}

/* Plumbing goes first, from the outside in: deep recursion has several such frames a call. Room is
 * kept for Python frames, which a native recursion would otherwise push out altogether. */
static void shorten(struct stack *stack)
{
    if (stack->frames.count <= MAX_FRAMES)
        return;
    size_t excess = stack->frames.count - MAX_FRAMES, first_dropped = stack->frames.count;
    while (excess && first_dropped)
        excess -= stack->frames.items[--first_dropped].plumbing;
    size_t kept = 0, reserved = 0;
    VEC_FOREACH(frame, &stack->frames)
        reserved += is_shown_python(frame) && reserved < RESERVED_PYTHON_FRAMES;
    for (size_t i = 0; i < stack->frames.count; i++) {
        struct frame *frame = &stack->frames.items[i];
        reserved -= reserved && is_shown_python(frame);
        if (kept + reserved == MAX_FRAMES || (i >= first_dropped && frame->plumbing))
            schema_clear(&frame_schema, frame);
        else
            stack->frames.items[kept++] = *frame;
    }
    stack->frames.count = kept;
    if (excess || !stack->cut)
        string_replace(&stack->cut,
                       string_format("deeper than %d frames%s", MAX_FRAMES,
                                     excess ? "" : ", so some of the interpreter's are left out"));
}

void python_frames_merge(struct python *python, struct python_frames *frames, struct stack *stack)
{
    const size_t count = frames->list.count;
    if (!count)
        return;
    AUTO_FREE size_t *places = alloc_zeroed(count, sizeof(*places));
    if (python->binary.layout.version >= PYTHON_VERSION(3, 10))
        place_by_anchors(python, stack, frames, places);
    else
        place_by_count(python, stack, frames, places);
    fill_gaps(places, count, stack->frames.count);
    interleave(stack, frames, places);
    python_mark_plumbing(python, stack);
    shorten(stack);
}

void python_merge(struct python *python, const struct thread_snapshot *thread, struct stack *stack)
{
    struct python_frames frames = python_frames_read(python, thread);
    if (!frames.list.count && !frames.cut &&
        stack_find_function(stack, python_eval_function(python), stack->frames.count))
        frames.cut = "were not found";
    if (frames.cut)
        string_list_add(&python->snapshot->remarks,
                        string_format("the Python frames of thread %u %s",
                                      thread->detail.sample.tid, frames.cut));
    python_frames_merge(python, &frames, stack);
}
