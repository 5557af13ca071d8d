#include "worker/stack/python/frames.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "model/page_cache.h"
#include "python_walk.h"
#include "worker/stack/python/lines.h"
#include "worker/stack/python/linked_list.h"
#include "worker/stack/python/locals.h"

#define MAX_CODE_SIZE (1LL << 31)
#define READ_ATTEMPTS 16
#define SAMPLE_ATTEMPTS 4
#define LONGEST_READING_US 100 /* any longer, and the reader may have been preempted */
#define UNKNOWN_OFFSET INT64_MAX

static const char *const list_problems[] = {
    [LIST_WHOLE] = NULL,
    [LIST_UNREADABLE] = "could not be read to their end",
    [LIST_LOOPS] = "form a loop",
    [LIST_TOO_LONG] = "are too many to show",
};

static uint64_t find_instructions(struct heap heap, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = heap.layout;
    const uint64_t index = layout->code_copies
                               ? heap_field(heap, frame + layout->frame_copy_index, sizeof(int32_t))
                               : 0;
    if (index == 0)
        return code + layout->code_instructions;
    /* The array of copies starts with its length. */
    const uint64_t copies = heap_word(heap, code + layout->code_copies);
    return heap_word(heap, copies + (1 + index) * sizeof(uint64_t));
}

/* In bytes; negative before the first instruction. */
static int64_t instruction_offset(struct heap heap, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = heap.layout;
    const uint64_t field = frame + layout->frame_instruction;
    if (layout->version < PYTHON_VERSION(3, 11)) {
        const int64_t index = (int32_t)heap_field(heap, field, sizeof(int32_t));
        return layout->version == PYTHON_VERSION(3, 10) ? index * INSTRUCTION_SIZE : index;
    }
    const int64_t offset = (int64_t)(heap_word(heap, field) - find_instructions(heap, frame, code));
    return offset >= -INSTRUCTION_SIZE && offset < MAX_CODE_SIZE ? offset : UNKNOWN_OFFSET;
}

static uint64_t owner_of(struct heap heap, uint64_t frame)
{
    return heap_field(heap, frame + heap.layout->frame_owner, 1);
}

/* Tracebacks leave these out too. One is the trampoline under each inlined __init__. */
static bool is_being_set_up(struct heap heap, uint64_t frame, const struct code *code,
                            int64_t offset)
{
    return heap.layout->frame_owner && owner_of(heap, frame) != heap.layout->generator_owner &&
           offset < (int64_t)code->first_traceable * INSTRUCTION_SIZE;
}

uint32_t python_line_of(struct heap heap, const struct code *code, int64_t offset)
{
    if (!code->lines || offset == UNKNOWN_OFFSET)
        return 0;
    const unsigned version = heap.layout->version;
    const struct cursor table = cursor_over(code->lines, code->lines_size);
    const uint32_t line = python_line_at(version, table, code->first_line, offset);
    /* The oldest encoding gives its last line to all that follows, even if the table was cut. */
    if (code->lines_size == PYTHON_MAX_LINE_TABLE_BYTES &&
        line == python_line_at(version, table, code->first_line, MAX_CODE_SIZE))
        return 0;
    return line;
}

struct python_frame python_frame_at(struct heap heap, uint64_t address)
{
    const uint64_t code = heap_word(heap, address + heap.layout->frame_code) &
                          ~(uint64_t)python_code_tag_mask(heap.layout);
    return (struct python_frame){
        .address = address, .code = code, .offset = instruction_offset(heap, address, code)};
}

bool python_frame_name(struct python *python, struct heap heap, struct python_frame *frame)
{
    const struct code *code = code_cache_get(&python->codes, heap, frame->code);
    if (!code)
        return false;
    frame->frame = (struct frame){.language = LANGUAGE_PYTHON,
                                  .function = string_copy(code->name),
                                  .file = string_copy(code->file),
                                  .line = python_line_of(heap, code, frame->offset)};
    if (python->snapshot->wants_locals)
        frame_read_locals(heap, frame);
    return true;
}

static bool add_frame(struct python *python, struct heap heap, uint64_t address,
                      struct python_frames *frames)
{
    struct python_frame frame = python_frame_at(heap, address);
    const struct code *code = code_cache_get(&python->codes, heap, frame.code);
    if (code && !is_being_set_up(heap, address, code, frame.offset) &&
        python_frame_name(python, heap, &frame))
        VEC_PUSH(&frames->list, frame);
    return code != NULL;
}

/* An eval call keeps a shim frame (from 3.12) or a cframe (3.10 and 3.11) on the C stack. */
static void add_chain(struct python *python, struct heap heap, uint64_t state,
                      struct python_frames *frames)
{
    const struct python_layout *layout = heap.layout;
    uint64_t cframe = layout->thread_cframe ? heap_word(heap, state + layout->thread_cframe) : 0;
    const uint64_t innermost = heap_word(
        heap, layout->thread_frame ? state + layout->thread_frame : cframe + layout->cframe_frame);
    AUTO(linked_list_clear)
    struct linked_list chain =
        linked_list_follow(heap.memory, innermost, layout->frame_previous, 2 * MAX_FRAMES);
    frames->cut = list_problems[chain.end];

    size_t anchored = frames->list.count;
    VEC_FOREACH(frame, &chain.nodes) {
        if (layout->first_shim_owner && owner_of(heap, *frame) >= layout->first_shim_owner) {
            while (anchored < frames->list.count)
                frames->list.items[anchored++].anchor = *frame;
            continue;
        }
        const bool is_full = frames->list.count == MAX_FRAMES;
        if (is_full || !add_frame(python, heap, *frame, frames)) {
            frames->cut = list_problems[is_full ? LIST_TOO_LONG : LIST_UNREADABLE];
            return;
        }
        if (!layout->cframe_previous)
            continue;
        while (anchored < frames->list.count)
            frames->list.items[anchored++].anchor = cframe;
        if (!layout->frame_is_entry || heap_field(heap, *frame + layout->frame_is_entry, 1))
            cframe = heap_word(heap, cframe + layout->cframe_previous);
    }
}

static struct python_frames read_once(struct python *python, struct heap heap,
                                      uint64_t thread_pointer)
{
    /* The newest interpreter is listed first, and was entered from an older one. */
    struct python_frames frames = {0};
    VEC_FOREACH(state, &python->states)
        if (thread_pointer && state->thread_pointer == thread_pointer && !frames.cut)
            add_chain(python, heap, state->address, &frames);
    return frames;
}

/* A generator forgets its caller when it yields. */
static bool ends_in_generator(struct heap heap, const struct python_frames *frames)
{
    return frames->list.count && heap.layout->frame_owner &&
           owner_of(heap, VEC_END(&frames->list)[-1].address) == heap.layout->generator_owner;
}

/* A running thread changes its frames while they are read, and the copy of its stack grows stale.
 */
struct python_frames python_frames_read(struct python *python, const struct thread_snapshot *thread)
{
    const uint64_t pointer = thread->detail.thread_pointer;
    struct python_frames frames = read_once(python, python->heap, pointer);
    struct memory live = {.read_live = python->heap.memory->read_live,
                          .context = python->heap.memory->context};
    const struct heap heap = {&live, python->heap.layout};
    if (!live.read_live || thread->detail.sample.state != THREAD_RUNNING)
        return frames;
    for (int attempt = 1; attempt < READ_ATTEMPTS; attempt++) {
        if (frames.list.count && !frames.cut && !ends_in_generator(heap, &frames))
            return frames;
        python_frames_clear(&frames);
        frames = read_once(python, heap, pointer);
    }
    if (ends_in_generator(heap, &frames))
        frames.cut = "kept changing";
    return frames;
}

/* How many of the outermost frames are the same calls. */
static size_t count_lasting(const struct python_frames *a, const struct python_frames *b)
{
    size_t same = 0;
    while (same < MIN(a->list.count, b->list.count) &&
           (VEC_END(&a->list) - same - 1)->address == (VEC_END(&b->list) - same - 1)->address &&
           (VEC_END(&a->list) - same - 1)->code == (VEC_END(&b->list) - same - 1)->code)
        same++;
    return same;
}

struct python_frames python_frames_sample(struct python *python, uint64_t thread_pointer,
                                          bool is_running)
{
    const struct heap heap = python->heap;
    struct python_frames frames = {0};
    for (int attempt = 0; attempt < SAMPLE_ATTEMPTS; attempt++) {
        const uint64_t began_at = clock_monotonic();
        python_frames_clear(&frames);
        page_cache_forget(heap.memory);
        frames = read_once(python, heap, thread_pointer);
        if (frames.cut || ends_in_generator(heap, &frames))
            continue;
        if (!is_running || !frames.list.count)
            return frames;
        page_cache_forget(heap.memory);
        AUTO(python_frames_clear)
        struct python_frames later = read_once(python, heap, thread_pointer);
        const size_t lasting = later.cut ? 0 : count_lasting(&frames, &later);
        if (lasting < frames.list.count && clock_monotonic() > began_at + LONGEST_READING_US &&
            attempt + 1 < SAMPLE_ATTEMPTS)
            continue;
        while (frames.list.count > lasting + 1) {
            schema_clear(&frame_schema, &frames.list.items->frame);
            VEC_REMOVE(&frames.list, 0);
        }
        if (lasting)
            return frames;
    }
    python_frames_clear(&frames);
    frames.cut = "kept changing";
    return frames;
}

void python_frames_clear(struct python_frames *frames)
{
    VEC_FOREACH(item, &frames->list)
        schema_clear(&frame_schema, &item->frame);
    VEC_FREE(&frames->list);
}
