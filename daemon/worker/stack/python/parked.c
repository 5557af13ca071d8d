#include "worker/stack/python/parked.h"

#include "base/alloc.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/lines.h"

#define WORD 8ULL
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

bool frames_await_nothing(struct heap heap, const struct python_frames *frames)
{
    AUTO(awaits_clear) struct awaits awaits = {0};
    awaits_follow(heap, field_of_type(heap, frames_main_task(heap, frames), "coroutine"), &awaits);
    /* One that is kept in a variable was meant to be set by someone. */
    return awaits_nothing(heap, &awaits, false);
}
