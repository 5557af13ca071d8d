#include "worker/stack/python/coroutines.h"

#include "base/alloc.h"

#define WORD 8ULL
#define COROUTINES "coroutine|async_generator|generator"
/* Each has what it wraps as its first field. */
#define WRAPPERS "async_generator_a*|anext_awaitable|coroutine_wrapper"

/* 0 once it has finished. */
static uint64_t frame_of(struct heap heap, uint64_t coroutine)
{
    const struct python_layout *layout = heap.layout;
    if (!layout->generator_state)
        return heap_word(heap, coroutine + layout->generator_frame);
    const int8_t state = (int8_t)heap_field(heap, coroutine + layout->generator_state, 1);
    return state > layout->generator_running ? 0 : coroutine + layout->generator_frame;
}

/* A frame that is running has no top, and so gets an empty stack. */
static struct slots slots_in_use(struct heap heap, const struct python_frame *frame)
{
    const unsigned version = heap.layout->version;
    const uint64_t field = frame->address + heap.layout->frame_top;
    struct slots slots = frame_slots(heap, frame);
    const uint64_t top = version < PYTHON_VERSION(3, 10) || version >= PYTHON_VERSION(3, 14)
                             ? (heap_word(heap, field) - slots.first) / WORD
                             : heap_field(heap, field, sizeof(int32_t)) +
                                   (version == PYTHON_VERSION(3, 10) ? slots.locals : 0);
    slots.count = top >= slots.locals && top <= slots.count ? top : slots.locals;
    return slots;
}

/* From 3.15 on, an empty slot lies above it. */
static uint64_t awaited_in(struct heap heap, struct slots slots)
{
    const size_t depth = heap.layout->version >= PYTHON_VERSION(3, 15) ? 2 : 1;
    return slots.count >= slots.locals + depth ? slot_value(heap, slots, slots.count - depth) : 0;
}

void awaits_follow(struct heap heap, uint64_t coroutine, struct awaits *awaits)
{
    awaits->list.count = 0;
    awaits->end = coroutine;
    for (int i = 0; awaits->end && i < MAX_AWAITS; i++) {
        AUTO_FREE char *type = object_type_name(heap, awaits->end);
        awaits->is_cut = false;
        if (string_matches(type, COROUTINES)) {
            const uint64_t address = frame_of(heap, awaits->end);
            const struct python_frame frame = python_frame_at(heap, address);
            const struct slots slots = slots_in_use(heap, &frame);
            if (address)
                VEC_PUSH(&awaits->list, (struct suspended){frame, slots});
            awaits->end = address ? awaited_in(heap, slots) : 0;
        } else if (string_matches(type, WRAPPERS)) {
            awaits->end = heap_word(heap, object_fields(heap, awaits->end));
        } else {
            return;
        }
        awaits->is_cut = awaits->end != 0;
    }
}

void awaits_clear(struct awaits *awaits)
{
    VEC_FREE(&awaits->list);
}
