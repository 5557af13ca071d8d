#include "fake_python.h"

#include "base/alloc.h"

#define OBJECT_SIZE 512
#define WORD sizeof(uint64_t)
#define TYPE_SIZE 2048
#define THREAD_POINTER 0x7f0000001000
#define DIGIT_BITS 30

static bool read_heap(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct fake_python *fake = context;
    const uint64_t offset = address - FAKE_HEAP_START;
    if (offset > fake->used || size > fake->used - offset)
        return false;
    memcpy(bytes, fake->bytes + offset, size);
    return true;
}

uint64_t fake_python_allocate(struct fake_python *fake, size_t size)
{
    const size_t start = fake->used;
    fake->used += (size + WORD - 1) / WORD * WORD;
    fake->bytes = vec_reserve(fake->bytes, &fake->capacity, fake->used, 1);
    memset(fake->bytes + start, 0, fake->used - start);
    return FAKE_HEAP_START + start;
}

void fake_python_put(struct fake_python *fake, uint64_t address, uint64_t value, size_t size)
{
    memcpy(fake->bytes + (address - FAKE_HEAP_START), &value, size);
}

struct fake_python *fake_python_new(const struct python_layout *layout)
{
    struct fake_python *fake = NEW(struct fake_python);
    fake->snapshot.memory = (struct memory){.read_live = read_heap, .context = fake};
    fake->thread =
        VEC_PUSH(&fake->snapshot.threads,
                 (struct thread_snapshot){.detail = {.sample = {.tid = 7, .state = THREAD_SLEEPING},
                                                     .thread_pointer = THREAD_POINTER}});
    fake->binary = (struct python_binary){"3.x", *layout, .head = fake_python_allocate(fake, WORD)};
    fake->interpreter = fake_python_allocate(
        fake, MAX(layout->interpreter_next, layout->interpreter_modules) + OBJECT_SIZE);
    fake->state = fake_python_allocate(fake, OBJECT_SIZE);
    fake->gil = fake_python_allocate(fake, OBJECT_SIZE);
    fake_python_put(fake, fake->binary.head, fake->interpreter, WORD);
    fake_python_put(fake, fake->interpreter + layout->interpreter_threads, fake->state, WORD);
    fake_python_put(fake, fake->state + layout->thread_id, THREAD_POINTER, WORD);
    if (layout->interpreter_gil)
        fake_python_put(fake, fake->interpreter + layout->interpreter_gil, fake->gil, WORD);
    else if (layout->runtime_gil)
        fake->binary.gil = fake->gil;
    else
        fake->binary.current_thread = fake->gil;
    return fake;
}

void fake_python_free(struct fake_python *fake)
{
    snapshot_clear(&fake->snapshot);
    free(fake->bytes);
    free(fake);
}

static uint64_t add_sized(struct fake_python *fake, size_t header, const void *items, size_t count,
                          size_t width)
{
    const uint64_t object = fake_python_allocate(fake, header + count * width);
    fake_python_put(fake, object + fake->binary.layout.object_length, count, WORD);
    memcpy(fake->bytes + (object + header - FAKE_HEAP_START), items, count * width);
    return object;
}

uint64_t fake_python_bytes(struct fake_python *fake, const void *bytes, size_t count)
{
    return add_sized(fake, fake->binary.layout.bytes_data, bytes, count, 1);
}

uint64_t fake_python_string(struct fake_python *fake, const void *characters, size_t count,
                            size_t width)
{
    const struct python_layout *layout = &fake->binary.layout;
    if (!layout->compact_data)
        return add_sized(fake, layout->bytes_data, characters, count, width);
    const uint64_t object = add_sized(fake, layout->compact_data, characters, count, width);
    const uint64_t is_compact = 8;
    fake_python_put(fake, object + layout->string_state,
                    (width | is_compact) << layout->string_kind_bit, sizeof(uint32_t));
    return object;
}

uint64_t fake_python_code(struct fake_python *fake, uint64_t name, const char *file)
{
    const struct python_layout *layout = &fake->binary.layout;
    const char *lines = layout->version >= PYTHON_VERSION(3, 11) ? "\x80" : "\x02";
    const uint64_t code = fake_python_allocate(fake, OBJECT_SIZE);
    fake_python_put(fake, code + layout->code_name, name, WORD);
    fake_python_put(fake, code + layout->code_file, fake_python_string(fake, file, strlen(file), 1),
                    WORD);
    fake_python_put(fake, code + layout->code_lines, fake_python_bytes(fake, lines, 2), WORD);
    fake_python_put(fake, code + layout->code_first_line, FAKE_FIRST_LINE, sizeof(int32_t));
    return code;
}

static uint64_t push_frame(struct fake_python *fake)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t frame = fake_python_allocate(fake, OBJECT_SIZE);
    fake_python_put(fake, frame + layout->frame_previous, fake->innermost, WORD);
    fake_python_put(fake,
                    layout->thread_frame ? fake->state + layout->thread_frame
                                         : fake->cframe + layout->cframe_frame,
                    frame, WORD);
    return fake->innermost = frame;
}

uint64_t fake_python_enter(struct fake_python *fake)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t outer = fake->cframe;
    fake->cframe = fake_python_allocate(fake, OBJECT_SIZE);
    if (layout->thread_cframe)
        fake_python_put(fake, fake->state + layout->thread_cframe, fake->cframe, WORD);
    if (layout->cframe_previous)
        fake_python_put(fake, fake->cframe + layout->cframe_previous, outer, WORD);
    if (!layout->first_shim_owner)
        return fake->cframe;
    const uint64_t shim = push_frame(fake);
    fake_python_put(fake, shim + layout->frame_owner, layout->first_shim_owner, 1);
    return shim;
}

uint64_t fake_python_call(struct fake_python *fake, uint64_t code, bool is_entry)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t frame = push_frame(fake);
    fake_python_put(fake, frame + layout->frame_code, code, WORD);
    if (layout->code_instructions)
        fake_python_put(fake, frame + layout->frame_instruction, code + layout->code_instructions,
                        WORD);
    if (layout->frame_is_entry)
        fake_python_put(fake, frame + layout->frame_is_entry, is_entry, 1);
    return frame;
}

static uint64_t add_name(struct fake_python *fake, const char *name)
{
    return fake_python_string(fake, name, strlen(name), 1);
}

static uint64_t add_number(struct fake_python *fake, uint64_t number)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint32_t digits[] = {number % (1 << DIGIT_BITS), number >> DIGIT_BITS};
    const uint64_t object =
        add_sized(fake, layout->object_length + WORD, digits, 2, sizeof(*digits));
    if (layout->version < PYTHON_VERSION(3, 0))
        fake_python_put(fake, object + layout->object_length, number, WORD);
    else if (layout->version >= PYTHON_VERSION(3, 12))
        fake_python_put(fake, object + layout->object_length, 2 << 3, WORD);
    return object;
}

static uint64_t add_keys(struct fake_python *fake, uint64_t key, uint64_t value)
{
    const unsigned version = fake->binary.layout.version;
    const uint64_t keys = fake_python_allocate(fake, 9 * WORD);
    size_t key_word = 5;
    if (version >= PYTHON_VERSION(3, 11)) {
        fake_python_put(fake, keys + WORD + 1, 3, 1); /* 8 bytes of indices */
        fake_python_put(fake, keys + WORD + 2, 1, 1); /* no hashes */
        fake_python_put(fake, keys + 3 * WORD, 1, WORD);
    } else if (version >= PYTHON_VERSION(3, 6)) {
        fake_python_put(fake, keys + WORD, 8, WORD);
        fake_python_put(fake, keys + 4 * WORD, 1, WORD);
        key_word = 7;
    } else if (version == PYTHON_VERSION(3, 5)) {
        fake_python_put(fake, keys + WORD, 1, WORD);
    } else {
        key_word = 1;
    }
    fake_python_put(fake, keys + key_word * WORD, key, WORD);
    fake_python_put(fake, keys + (key_word + 1) * WORD, value, WORD);
    return keys;
}

/* An object with one field, and room before it for what Python keeps there. */
static uint64_t add_holder(struct fake_python *fake, size_t offset, uint64_t value)
{
    const uint64_t object = fake_python_allocate(fake, 16 * WORD) + 4 * WORD;
    fake_python_put(fake, object + offset, value, WORD);
    return object;
}

static uint64_t add_dict(struct fake_python *fake, uint64_t key, uint64_t value)
{
    return add_holder(fake, fake->binary.layout.dict_keys, add_keys(fake, key, value));
}

static uint64_t add_instance(struct fake_python *fake, uint64_t attribute, uint64_t value)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t type = fake_python_allocate(fake, TYPE_SIZE);
    const uint64_t instance = add_holder(fake, layout->object_type, type);
    const int64_t dict_word = layout->type_dict_offset ? 5 : layout->is_free_threaded ? -1 : -3;
    fake_python_put(fake, instance + dict_word * WORD, add_dict(fake, attribute, value), WORD);
    if (layout->type_dict_offset)
        fake_python_put(fake, type + layout->type_dict_offset, dict_word * WORD, WORD);
    else
        fake_python_put(fake, type + layout->type_shared_keys, add_keys(fake, attribute, 0), WORD);
    return instance;
}

void fake_python_name_thread(struct fake_python *fake, const char *name)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t attribute =
        add_name(fake, layout->version < PYTHON_VERSION(3, 0) ? "_Thread__name" : "_name");
    const uint64_t thread = add_instance(fake, attribute, add_name(fake, name));
    const uint64_t active = add_dict(fake, add_number(fake, THREAD_POINTER), thread);
    const uint64_t globals = add_dict(fake, add_name(fake, "_active"), active);
    const uint64_t module = add_holder(fake, layout->object_length, globals);
    fake_python_put(fake, fake->interpreter + layout->interpreter_modules,
                    add_dict(fake, add_name(fake, "threading"), module), WORD);
}

struct python *fake_python_attach(struct fake_python *fake)
{
    return python_attach(&fake->snapshot, FAKE_MODULE, &fake->binary, 0);
}
