#include "worker/stack/python/parked.h"

#include "base/alloc.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/lines.h"

#define WORD 8ULL
#define FRAMES_OF_A_LOOP 6
#define JUMP_ABSOLUTE 113

/* JUMP_BACKWARD, in each of its forms. */
static const struct {
    unsigned version;
    uint8_t opcodes[3], caches;
} jumps[] = {
    {PYTHON_VERSION(3, 11), {140, 38, 140}, 0}, {PYTHON_VERSION(3, 12), {140, 140, 140}, 0},
    {PYTHON_VERSION(3, 13), {77, 77, 77}, 1},   {PYTHON_VERSION(3, 14), {75, 175, 176}, 1},
    {PYTHON_VERSION(3, 15), {74, 181, 182}, 1},
};

/* The offset that the instruction at this one jumps back to, or -1. */
static int64_t target_of_jump(struct heap heap, const struct python_frame *frame, int64_t offset)
{
    const struct python_layout *layout = heap.layout;
    /* Before 3.11, the bytes object of the instructions is two fields before the names. */
    const uint64_t instructions =
        layout->code_instructions
            ? frame->code + layout->code_instructions
            : heap_word(heap, frame->code + layout->code_names - 2 * WORD) + layout->bytes_data;
    const int opcode = (int)heap_field(heap, instructions + offset, 1);
    const int64_t argument = (int64_t)heap_field(heap, instructions + offset + 1, 1);
    ARRAY_FOREACH(jump, jumps)
        if (jump->version == layout->version &&
            memchr(jump->opcodes, opcode, sizeof(jump->opcodes)))
            return offset + (1 + jump->caches - argument) * INSTRUCTION_SIZE;
    if (layout->code_instructions || opcode != JUMP_ABSOLUTE)
        return -1;
    return layout->version == PYTHON_VERSION(3, 10) ? argument * INSTRUCTION_SIZE : argument;
}

bool frame_only_sleeps(struct python *python, const struct python_frame *frame)
{
    const struct heap heap = python->heap;
    const struct code *code = code_cache_get(&python->codes, heap, frame->code);
    /* Room for the call with its caches and for the pop of its result, but for no condition. */
    const unsigned version = heap.layout->version;
    const int64_t room = version < PYTHON_VERSION(3, 11)    ? 3
                         : version == PYTHON_VERSION(3, 11) ? 8
                                                            : 6;
    for (int64_t i = 2; code && frame->frame.line && i <= room; i++) {
        const int64_t target = target_of_jump(heap, frame, frame->offset + i * INSTRUCTION_SIZE);
        /* The loop can start with an instruction that stands for `while True`. */
        if (target >= 0 && target < frame->offset)
            return python_line_of(heap, code, target + INSTRUCTION_SIZE) == frame->frame.line;
    }
    return false;
}

static uint64_t first_of_type(struct heap heap, struct slots slots, const char *types)
{
    for (size_t i = 0; i < slots.count; i++)
        if (object_is(heap, slot_value(heap, slots, i), types))
            return slot_value(heap, slots, i);
    return 0;
}

static uint64_t references_to(struct heap heap, uint64_t object)
{
    const uint64_t local_count = 12; /* without the GIL, that of the thread that made it */
    return heap_field(heap, object + (heap.layout->is_free_threaded ? local_count : 0),
                      sizeof(uint32_t));
}

static struct slots fields_of(struct heap heap, uint64_t object)
{
    const uint64_t first = object_fields(heap, object), end = object_end(heap, object);
    return (struct slots){first, 0, object && end > first ? (end - first) / WORD : 0};
}

bool frames_await_nothing(struct heap heap, const struct python_frames *frames)
{
    uint64_t task = 0;
    for (size_t i = 0; !task && i < MIN(frames->list.count, FRAMES_OF_A_LOOP); i++) {
        const struct python_frame *frame = &frames->list.items[i];
        if (string_matches(frame->frame.function, "*run_until_complete|Runner.run"))
            task = first_of_type(heap, frame_slots(heap, frame), "*Task");
    }
    AUTO(awaits_clear) struct awaits awaits = {0};
    awaits_follow(heap, first_of_type(heap, fields_of(heap, task), "coroutine"), &awaits);
    if (!awaits.list.count || !object_is(heap, awaits.end, "*FutureIter"))
        return false;
    /* Event.wait() has its event as `self`. The task and the iterator refer to a future. */
    const uint64_t self = slot_value(heap, VEC_END(&awaits.list)[-1].slots, 0);
    const uint64_t future = first_of_type(heap, fields_of(heap, awaits.end), "*.Future");
    return awaits.list.count > 1 && object_is(heap, self, "Event")
               ? references_to(heap, self) == 1
               : future && references_to(heap, future) == 2;
}
