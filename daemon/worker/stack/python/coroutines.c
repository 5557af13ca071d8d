#include "worker/stack/python/coroutines.h"

#include "base/alloc.h"
#include "worker/stack/python/awaited_object.h"

#define WORD 8ULL
#define MAX_MANAGERS 16
#define FRAMES_OF_A_LOOP 6
#define CYTHON_COROUTINE "_cython*.coroutine"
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
    awaits->starts_in_cython = object_is(heap, coroutine, CYTHON_COROUTINE);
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
        } else if (string_matches(type, CYTHON_COROUTINE)) {
            awaits->end = field_of_type(
                heap, awaits->end, COROUTINES "|" WRAPPERS "|" CYTHON_COROUTINE "|*FutureIter");
        } else {
            return;
        }
        awaits->is_cut = awaits->end != 0;
    }
}

/* A traceback has the next, its frame and the offset. From 3.11 that frame is only a wrapper. */
void awaits_follow_traceback(struct heap heap, uint64_t exception, struct awaits *awaits)
{
    *awaits = (struct awaits){.list = awaits->list};
    awaits->list.count = 0;
    for (uint64_t entry = field_of_type(heap, exception, "traceback");
         object_is(heap, entry, "traceback") && awaits->list.count < MAX_AWAITS;
         entry = heap_word(heap, object_fields(heap, entry))) {
        uint64_t address = heap_word(heap, object_fields(heap, entry) + WORD);
        if (heap.layout->version >= PYTHON_VERSION(3, 11))
            address = heap_word(heap, object_fields(heap, address) + WORD);
        struct python_frame frame = python_frame_at(heap, address);
        frame.offset =
            (int32_t)heap_field(heap, object_fields(heap, entry) + 2 * WORD, sizeof(int32_t));
        VEC_PUSH(&awaits->list, (struct suspended){frame});
    }
}

/* One that is being entered or left is among the awaits. */
static void add_managers(struct heap heap, const struct awaits *awaits, struct slots slots,
                         suspended_list *managers)
{
    AUTO(awaits_clear) struct awaits inner = {0};
    for (size_t i = slots.locals; i < slots.count && managers->count < MAX_MANAGERS; i++) {
        const uint64_t manager = slot_with_object(heap, slots, i);
        if (!manager || !object_is(heap, manager, "_*GeneratorContextManager"))
            continue;
        awaits_follow(heap, instance_find_attribute(heap, manager, "gen"), &inner);
        bool is_open = inner.list.count;
        VEC_FOREACH(call, &awaits->list)
            is_open = is_open && call->frame.address != inner.list.items->frame.address;
        if (is_open)
            VEC_PUSH(managers, *inner.list.items);
    }
}

suspended_list awaits_managers(struct heap heap, const struct awaits *awaits)
{
    suspended_list managers = {0};
    VEC_FOREACH(call, &awaits->list)
        add_managers(heap, awaits, suspended_blocks(call), &managers);
    for (size_t i = 0; i < managers.count; i++)
        add_managers(heap, awaits, managers.items[i].slots, &managers);
    return managers;
}

struct python_frames awaits_frames(struct heap heap, const struct awaits *awaits)
{
    struct python_frames frames = {0};
    suspended_list managers = awaits_managers(heap, awaits);
    for (size_t i = awaits->list.count; i-- > 0;)
        VEC_PUSH(&frames.list, awaits->list.items[i].frame);
    VEC_FOREACH(manager, &managers)
        VEC_PUSH(&frames.list, manager->frame);
    VEC_FREE(&managers);
    return frames;
}

bool awaits_nothing(struct heap heap, const struct awaits *awaits, bool may_keep_it)
{
    if (!awaits->list.count || !object_is(heap, awaits->end, "*FutureIter"))
        return false;
    /* Event.wait() has its event as `self`. */
    const struct slots last = VEC_END(&awaits->list)[-1].slots;
    const uint64_t self = slot_value(heap, last, 0);
    const bool is_event = awaits->list.count > 1 && last.locals && object_is(heap, self, "Event");
    const uint64_t object = is_event ? self : field_of_type(heap, awaits->end, "*.Future");
    uint64_t own = is_event ? 0 : 2; /* the task and the iterator refer to a future */
    VEC_FOREACH(call, &awaits->list)
        for (size_t i = 0; (may_keep_it || (is_event && call + 1 == VEC_END(&awaits->list))) &&
                           i < call->slots.locals;
             i++)
            own += slot_value(heap, call->slots, i) == object;
    return object && object_references(heap, object) <= own;
}

uint64_t frames_main_task(struct heap heap, const struct python_frames *frames)
{
    uint64_t task = 0;
    for (size_t i = 0; !task && i < MIN(frames->list.count, FRAMES_OF_A_LOOP); i++) {
        const struct python_frame *frame = &frames->list.items[i];
        if (string_matches(frame->frame.function, "*run_until_complete|Runner.run"))
            task = slot_of_type(heap, frame_slots(heap, frame), "*Task");
    }
    return task;
}

void awaits_clear(struct awaits *awaits)
{
    VEC_FREE(&awaits->list);
}
