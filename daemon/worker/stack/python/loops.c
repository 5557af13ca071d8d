#include "worker/stack/python/loops.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "worker/stack/python/awaited_object.h"

#define BITS_PER_LOOP 21
#define MAX_GLOBALS 512

enum slot_kind slot_kind_of(struct heap heap, uint64_t object)
{
    AUTO_FREE char *type = object_type_name(heap, object);
    if (string_equals(type, "int"))
        return SLOT_NUMBER;
    if (string_matches(type, "range_iterator|list_iterator|tuple_iterator|enumerate"))
        return SLOT_ITERATOR;
    if (string_equals(type, "zip"))
        return SLOT_ZIP;
    if (string_equals(type, "itertools.islice"))
        return SLOT_ISLICE;
    if (string_matches(type, "_*DataLoaderIter"))
        return SLOT_LOADER;
    if (string_equals(type, "generator"))
        return SLOT_GENERATOR;
    return !object || object_is_exit_method(heap, object) ||
                   string_matches(type, "*iterator|_*|*Lock|*lock")
               ? SLOT_BLOCK
               : SLOT_OTHER;
}

uint64_t slot_count(struct heap heap, uint64_t object, enum slot_kind kind)
{
    const uint64_t fields = object_fields(heap, object);
    if (kind == SLOT_ITERATOR)
        return heap_word(heap, fields);
    /* The second field of a zip is its iterators, and that of an islice its next index. */
    const uint64_t second =
        kind == SLOT_ZIP || kind == SLOT_ISLICE ? heap_word(heap, fields + sizeof(uint64_t)) : 0;
    if (kind == SLOT_ISLICE)
        return second;
    if (kind == SLOT_ZIP) {
        const uint64_t first = tuple_item(heap, second, 0);
        const enum slot_kind inner = slot_kind_of(heap, first);
        return inner >= SLOT_ITERATOR && inner != SLOT_ZIP ? slot_count(heap, first, inner) : 0;
    }
    return heap_number(
        heap, kind == SLOT_LOADER ? instance_find_attribute(heap, object, "_num_yielded") : object);
}

/* A loop's iterator lies at the bottom of the stack, under any leftovers. */
uint64_t frame_loop_position(struct heap heap, const struct python_frame *frame)
{
    const struct slots slots = frame_slots(heap, frame);
    uint64_t position = 0;
    for (size_t i = slots.locals; i < slots.count; i++) {
        const uint64_t object = slot_value(heap, slots, i);
        const enum slot_kind kind = slot_kind_of(heap, object);
        if (kind == SLOT_OTHER || kind == SLOT_NUMBER)
            break;
        if (kind >= SLOT_ITERATOR)
            position = (position << BITS_PER_LOOP) + slot_count(heap, object, kind);
    }
    return position;
}

static uint64_t whole_number(struct heap heap, uint64_t object)
{
    return object_is(heap, object, "int") ? (uint32_t)heap_number(heap, object) : 0;
}

/* A `while` loop counts its steps in a variable, which at a script's top level is a global one. */
static uint64_t count_of(struct heap heap, const struct python_frame *frame)
{
    const struct slots slots = frame_slots(heap, frame);
    item_list globals = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < slots.locals; i++)
        sum += whole_number(heap, slot_value(heap, slots, i));
    if (string_equals(frame->frame.function, "<module>"))
        dict_list(heap, heap_word(heap, frame->address + heap.layout->frame_globals), MAX_GLOBALS,
                  &globals);
    VEC_FOREACH(item, &globals)
        sum += whole_number(heap, item->value);
    VEC_FREE(&globals);
    return sum;
}

void frames_list_levels(struct heap heap, const struct python_frames *frames,
                        struct evidence *evidence)
{
    for (size_t i = frames->cut ? 0 : frames->list.count;
         i-- > 0 && evidence->levels.count < MAX_LEVELS;) {
        const struct python_frame *frame = &frames->list.items[i];
        VEC_PUSH(&evidence->levels,
                 (struct level){hash_number(HASH_START, frame->code), frame->frame.line,
                                frame_loop_position(heap, frame), count_of(heap, frame)});
    }
}
