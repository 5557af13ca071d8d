#include "worker/stack/python/locals.h"

#include "base/alloc.h"
#include "worker/stack/python/references.h"
#include "worker/stack/python/values.h"

#define MAX_VARIABLES 64
#define MAX_GLOBALS 4096

static void add_variable(struct heap heap, uint64_t key, uint64_t value, struct frame *frame)
{
    if (object_is(heap, value, "cell"))
        value = heap_word(heap, object_fields(heap, value));
    AUTO_FREE char *name = object_is(heap, key, "str") ? heap_string(heap, key) : NULL;
    if (!name || !object_is(heap, value, "*") || frame->locals.count > MAX_VARIABLES)
        return;
    if (frame->locals.count == MAX_VARIABLES)
        VEC_PUSH(&frame->locals,
                 (struct local){string_copy("..."), string_copy("more are left out")});
    else
        VEC_PUSH(&frame->locals,
                 (struct local){string_copy(name), value_describe(heap, name, value)});
}

/* A script's top level has its variables among its functions and imports. The latest come first,
 * since constants stand at the top. */
static void add_globals(struct heap heap, struct python_frame *frame)
{
    item_list globals = {0};
    dict_list(heap, heap_word(heap, frame->address + heap.layout->frame_globals), MAX_GLOBALS,
              &globals);
    for (size_t i = globals.count; i-- > 0;) {
        const struct item *item = &globals.items[i];
        AUTO_FREE char *name = heap_string(heap, item->key);
        if (!string_starts_with(name, "__") &&
            !object_is(heap, item->value, "module|*function*|*type|*Type|*Meta|*Alias|_*"))
            add_variable(heap, item->key, item->value, &frame->frame);
    }
    VEC_FREE(&globals);
}

/* Before 3.11, the names of cells and of free variables are in tuples of their own. */
void frame_read_locals(struct heap heap, struct python_frame *frame)
{
    const struct python_layout *layout = heap.layout;
    if (!layout->code_variables || !python_file_is_own(frame->frame.file))
        return;
    if (string_equals(frame->frame.function, "<module>"))
        add_globals(heap, frame);
    const struct slots slots = frame_slots(heap, frame);
    const uint16_t tuples[] = {layout->code_variables, layout->code_cells, layout->code_free};
    size_t slot = 0;
    ARRAY_FOREACH(offset, tuples) {
        const uint64_t names = *offset ? heap_word(heap, frame->code + *offset) : 0;
        for (size_t i = 0; i < sequence_length(heap, names) && slot < slots.locals; i++)
            add_variable(heap, tuple_item(heap, names, i), slot_value(heap, slots, slot++),
                         &frame->frame);
    }
}
