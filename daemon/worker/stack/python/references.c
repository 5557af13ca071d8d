#include "worker/stack/python/references.h"

#include "base/alloc.h"

#define WORD 8ULL
#define MAX_SLOTS 256
#define MAX_NAMES 512
#define MAX_ITEMS 256
#define MAX_GLOBALS 4096
#define MAX_OBJECT_SIZE 512
#define MAX_TYPE_NAME 64
#define NAMED_DEPTH 4
#define CALLED_DEPTH 8
#define CALL_ROUNDS 4
#define LIBRARY_FRAMES 4

/* Py_TPFLAGS_*, which are part of the stable ABI, but for the first. */
enum {
    TYPE_HAS_MANAGED_DICT = 1 << 4,
    TYPE_IS_ON_HEAP = 1 << 9,
    TYPE_IS_NUMBER = 1 << 24,
    TYPE_IS_LIST = 1 << 25,
    TYPE_IS_TUPLE = 1 << 26,
    TYPE_IS_BYTES = 1 << 27,
    TYPE_IS_STRING = 1 << 28,
    TYPE_IS_DICT = 1 << 29,
    TYPE_IS_EXCEPTION = 1 << 30,
};
#define TYPE_IS_TYPE (1U << 31)

struct step {
    uint64_t object;
    uint64_t names; /* the tuple of the code that got here */
    uint32_t depth;
};

struct search {
    struct heap heap;
    struct reach *reach;
    bool only_by_name;
    struct calls *calls; /* or NULL */
    VEC(struct step) steps;
};

static uint64_t type_of(struct heap heap, uint64_t object)
{
    return heap_word(heap, object + heap.layout->object_type);
}

static uint64_t flags_of(struct heap heap, uint64_t object)
{
    return heap_word(heap, type_of(heap, object) + heap.layout->type_flags);
}

/* The type of a metaclass is `type`, which alone is its own type. */
static bool is_object(struct heap heap, uint64_t address)
{
    if (!address || address % WORD)
        return false;
    const uint64_t type = type_of(heap, address), root = type_of(heap, type_of(heap, type));
    return root && type_of(heap, root) == root && (flags_of(heap, type) & TYPE_IS_TYPE);
}

char *object_type_name(struct heap heap, uint64_t object)
{
    if (!is_object(heap, object))
        return NULL;
    const uint64_t name = heap_word(heap, type_of(heap, object) + heap.layout->type_name);
    return memory_read_string(heap.memory, name, MAX_TYPE_NAME);
}

bool object_is(struct heap heap, uint64_t object, const char *patterns)
{
    AUTO_FREE char *type = object_type_name(heap, object);
    return string_matches(type, patterns);
}

bool object_is_exception(struct heap heap, uint64_t object)
{
    return is_object(heap, object) && flags_of(heap, object) & TYPE_IS_EXCEPTION;
}

uint64_t object_fields(struct heap heap, uint64_t object)
{
    return object + heap.layout->object_length;
}

uint64_t object_end(struct heap heap, uint64_t object)
{
    const uint64_t size = heap_word(heap, type_of(heap, object) + heap.layout->type_size);
    return object + MIN(size, MAX_OBJECT_SIZE);
}

double object_real(struct heap heap, uint64_t object)
{
    double real = object_is(heap, object, "int") ? (double)heap_number(heap, object) : 0;
    if (object_is(heap, object, "float"))
        memory_read(heap.memory, object_fields(heap, object), &real, sizeof(real));
    return real;
}

uint64_t object_ms(struct heap heap, uint64_t object)
{
    const double seconds = object_real(heap, object);
    return seconds > 0 && seconds < UINT32_MAX ? (uint64_t)(seconds * 1000) : 0;
}

uint64_t object_references(struct heap heap, uint64_t object)
{
    const uint64_t local_count = 12; /* without the GIL, that of the thread that made it */
    return heap_field(heap, object + (heap.layout->is_free_threaded ? local_count : 0),
                      sizeof(uint32_t));
}

uint64_t sequence_length(struct heap heap, uint64_t sequence)
{
    return sequence ? heap_word(heap, sequence + heap.layout->object_length) : 0;
}

uint64_t tuple_item(struct heap heap, uint64_t tuple, size_t index)
{
    return heap_word(heap, tuple + heap.layout->tuple_items + index * WORD);
}

struct slots frame_slots(struct heap heap, const struct python_frame *frame)
{
    const struct python_layout *layout = heap.layout;
    uint64_t locals = heap_field(heap, frame->code + layout->code_locals, sizeof(int32_t));
    if (layout->code_cells)
        locals += sequence_length(heap, heap_word(heap, frame->code + layout->code_cells)) +
                  sequence_length(heap, heap_word(heap, frame->code + layout->code_free));
    const uint64_t stack = heap_field(heap, frame->code + layout->code_stack_size, sizeof(int32_t));
    locals = MIN(locals, MAX_SLOTS);
    return (struct slots){frame->address + layout->frame_slots, locals,
                          MIN(locals + stack, MAX_SLOTS)};
}

uint64_t slot_value(struct heap heap, struct slots slots, size_t index)
{
    return heap_word(heap, slots.first + index * WORD) &
           ~(uint64_t)python_code_tag_mask(heap.layout);
}

uint64_t slot_of_type(struct heap heap, struct slots slots, const char *types)
{
    for (size_t i = 0; i < slots.count; i++)
        if (object_is(heap, slot_value(heap, slots, i), types))
            return slot_value(heap, slots, i);
    return 0;
}

uint64_t field_of_type(struct heap heap, uint64_t object, const char *types)
{
    const uint64_t first = object_fields(heap, object), end = object_end(heap, object);
    return slot_of_type(
        heap, (struct slots){first, 0, object && end > first ? (end - first) / WORD : 0}, types);
}

static uint64_t names_of(struct heap heap, uint64_t code)
{
    return heap_word(heap, code + heap.layout->code_names);
}

bool frame_names(struct heap heap, const struct python_frame *frame, const char *patterns)
{
    const uint64_t names = names_of(heap, frame->code);
    for (size_t i = 0; i < MIN(sequence_length(heap, names), MAX_NAMES); i++) {
        AUTO_FREE char *name = heap_string(heap, tuple_item(heap, names, i));
        if (string_matches(name, patterns))
            return true;
    }
    return false;
}

static size_t place_of(const struct reach *reach, uint64_t object)
{
    size_t at = (object / WORD * 0x9e3779b97f4a7c15ULL >> 32) % ARRAY_SIZE(reach->table);
    while (reach->table[at] && reach->table[at] != object)
        at = (at + 1) % ARRAY_SIZE(reach->table);
    return at;
}

bool reach_has(const struct reach *reach, uint64_t object)
{
    return reach->table[place_of(reach, object)] != 0;
}

/* Returns whether it is new, and there was room. */
static bool insert(struct reach *reach, uint64_t object)
{
    if (!object || reach_has(reach, object))
        return false;
    if (reach->count == MAX_REACHED) {
        reach->is_cut = true;
        return false;
    }
    reach->table[place_of(reach, object)] = object;
    reach->count++;
    return true;
}

static void add(struct search *search, uint64_t object, struct step from)
{
    const struct heap heap = search->heap;
    if (!reach_has(search->reach, object) && is_object(heap, object) &&
        !(flags_of(heap, object) & (TYPE_IS_NUMBER | TYPE_IS_BYTES | TYPE_IS_STRING)) &&
        insert(search->reach, object))
        VEC_PUSH(&search->steps, (struct step){object, from.names, from.depth + 1});
}

static void add_names(struct search *search, uint64_t names)
{
    for (size_t i = 0; search->calls && i < MIN(sequence_length(search->heap, names), MAX_NAMES);
         i++)
        insert(&search->calls->names, tuple_item(search->heap, names, i));
}

/* Takes the items. Names are interned, so their addresses can be compared. */
static void add_items(struct search *search, item_list *items, bool only_named, struct step from)
{
    uint64_t names[MAX_NAMES];
    size_t count = only_named && !search->calls
                       ? MIN(sequence_length(search->heap, from.names), MAX_NAMES)
                       : 0;
    if (!memory_read(search->heap.memory, from.names + search->heap.layout->tuple_items, names,
                     count * WORD))
        count = 0;
    VEC_FOREACH(item, items) {
        bool is_wanted =
            !only_named || (search->calls && reach_has(&search->calls->names, item->key));
        for (size_t i = 0; i < count; i++)
            is_wanted |= names[i] == item->key;
        if (is_wanted)
            add(search, item->value, from);
    }
    VEC_FREE(items);
}

static void add_dict(struct search *search, uint64_t dict, bool only_named, struct step from)
{
    item_list items = {0};
    search->reach->is_cut |=
        !dict_list(search->heap, dict, only_named ? MAX_GLOBALS : MAX_ITEMS, &items);
    add_items(search, &items, only_named, from);
}

static void add_array(struct search *search, uint64_t first, uint64_t count, struct step from)
{
    search->reach->is_cut |= count > MAX_ITEMS;
    for (size_t i = 0; i < MIN(count, MAX_ITEMS); i++)
        add(search, heap_word(search->heap, first + i * WORD), from);
}

static char *file_of(struct heap heap, uint64_t code)
{
    return heap_string(heap, heap_word(heap, code + heap.layout->code_file));
}

/* The standard library's globals lead to everything, and hold no job's queue. */
static void add_globals(struct search *search, uint64_t code, uint64_t globals, struct step from)
{
    AUTO_FREE char *file = file_of(search->heap, code);
    if (python_file_is_standard(file))
        return;
    add_names(search, from.names);
    add_dict(search, globals, true, from);
}

static void follow_function(struct search *search, struct step step)
{
    const struct heap heap = search->heap;
    const struct python_layout *layout = heap.layout;
    const uint64_t code = heap_word(heap, step.object + layout->function_code);
    if (search->calls && id_list_has(search->calls->skipped, code))
        return;
    step.names = names_of(heap, code);
    add(search, heap_word(heap, step.object + layout->function_closure), step);
    add(search, heap_word(heap, step.object + layout->function_defaults), step);
    add_globals(search, code, heap_word(heap, step.object + layout->function_globals), step);
}

static void follow_class(struct search *search, struct step step)
{
    const struct heap heap = search->heap;
    if (!(heap_word(heap, step.object + heap.layout->type_flags) & TYPE_IS_ON_HEAP))
        return;
    add_dict(search, heap_word(heap, step.object + heap.layout->type_dict), search->only_by_name,
             step);
    add(search, heap_word(heap, step.object + heap.layout->type_bases), step);
}

static bool has_attributes(struct heap heap, uint64_t object)
{
    if (!heap.layout->type_dict_offset)
        return flags_of(heap, object) & TYPE_HAS_MANAGED_DICT;
    return (int64_t)heap_word(heap, type_of(heap, object) + heap.layout->type_dict_offset) > 0;
}

static void follow_instance(struct search *search, struct step step)
{
    const struct heap heap = search->heap;
    const bool is_plain = has_attributes(heap, step.object);
    if (is_plain) {
        item_list items = {0};
        search->reach->is_cut |= !instance_list(heap, step.object, MAX_ITEMS, &items);
        add_items(search, &items, search->only_by_name, step);
    }
    if (!search->only_by_name || search->calls)
        add(search, type_of(heap, step.object), step);
    /* Cells, bound methods, slots and types written in C. */
    const uint64_t first = object_fields(heap, step.object), end = object_end(heap, step.object);
    if (end > first && !(is_plain && search->only_by_name))
        add_array(search, first, (end - first) / WORD, step);
}

static void follow(struct search *search, struct step step)
{
    const struct heap heap = search->heap;
    const uint64_t object = step.object, flags = flags_of(heap, object);
    AUTO_FREE char *type = object_type_name(heap, object);
    if (flags & TYPE_IS_TYPE)
        follow_class(search, step);
    else if (flags & TYPE_IS_DICT)
        add_dict(search, object, false, step);
    else if (flags & TYPE_IS_TUPLE)
        add_array(search, object + heap.layout->tuple_items, sequence_length(heap, object), step);
    else if (flags & TYPE_IS_LIST)
        add_array(search, heap_word(heap, object + heap.layout->list_items),
                  sequence_length(heap, object), step);
    else if (string_equals(type, "module"))
        add_dict(search, heap_word(heap, object_fields(heap, object)), true, step);
    else if (string_equals(type, "function") && (!search->only_by_name || search->calls))
        follow_function(search, step);
    else if (!string_matches(type, "function|frame|traceback|code|generator|coroutine") &&
             !(search->calls && string_ends_with(type, "Task")))
        follow_instance(search, step);
}

static void add_frame(struct search *search, const struct python_frame *frame, bool with_stack)
{
    const struct heap heap = search->heap;
    const struct slots slots = frame_slots(heap, frame);
    const struct step from = {.names = names_of(heap, frame->code)};
    for (size_t i = 0; i < (with_stack ? slots.count : slots.locals); i++)
        add(search, slot_value(heap, slots, i), from);
    add_globals(search, frame->code, heap_word(heap, frame->address + heap.layout->frame_globals),
                from);
}

static void finish(struct search *search)
{
    for (size_t i = 0; i < search->steps.count; i++)
        if (!search->only_by_name ||
            search->steps.items[i].depth < (search->calls ? CALLED_DEPTH : NAMED_DEPTH))
            follow(search, search->steps.items[i]);
    VEC_FREE(&search->steps);
}

void reach_by_name(struct heap heap, const struct python_frame *frame, bool with_stack,
                   struct reach *reach)
{
    struct search search = {heap, reach, .only_by_name = true};
    memset(reach, 0, sizeof(*reach));
    add_frame(&search, frame, with_stack);
    finish(&search);
}

/* A framework's frames lead to every handler that it has. So only the job's own count, or else the
 * first few. */
static id_list choose_frames(struct heap heap, const struct python_frames *frames)
{
    id_list own = {0}, others = {0};
    for (size_t i = 0; i < frames->list.count; i++) {
        AUTO_FREE char *file = file_of(heap, frames->list.items[i].code);
        if (python_file_is_own(file))
            VEC_PUSH(&own, (struct id){i});
        else if (!python_file_is_standard(file) && others.count < LIBRARY_FRAMES)
            VEC_PUSH(&others, (struct id){i});
    }
    if (!own.count)
        SWAP(own, others);
    VEC_FREE(&others);
    return own;
}

/* A method's names apply to an object that was met before the method, so it takes several rounds.
 */
void reach_by_calls(struct heap heap, const struct python_frames *frames, struct calls *calls)
{
    id_list chosen = choose_frames(heap, frames);
    size_t known = SIZE_MAX;
    memset(&calls->names, 0, sizeof(calls->names));
    calls->objects.is_cut = false;
    for (int round = 0;
         round < CALL_ROUNDS && calls->names.count != known && !calls->objects.is_cut; round++) {
        struct search search = {heap, &calls->objects, true, calls};
        known = calls->names.count;
        memset(&calls->objects, 0, sizeof(calls->objects));
        VEC_FOREACH(index, &chosen)
            add_frame(&search, &frames->list.items[index->id], false);
        finish(&search);
    }
    VEC_FREE(&chosen);
}

void reach_anyhow(struct heap heap, const struct python_frames *frames, struct reach *reach)
{
    struct search search = {heap, reach};
    memset(reach, 0, sizeof(*reach));
    VEC_FOREACH(frame, &frames->list)
        add_frame(&search, frame, true);
    finish(&search);
    reach->is_cut |= frames->cut != NULL;
}
