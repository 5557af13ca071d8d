#include "fake_python.h"

#include "base/alloc.h"

#define HEAP_SIZE (8 * MIB)
#define OBJECT_SIZE 512
#define WORD sizeof(uint64_t)
#define THREAD_POINTER 0x7f0000001000

static bool read_heap(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct fake_python *fake = context;
    const uint64_t offset = address - FAKE_HEAP_START;
    if (offset > fake->used || size > fake->used - offset)
        return false;
    memcpy(bytes, fake->bytes + offset, size);
    return true;
}

static uint64_t allocate(struct fake_python *fake, size_t size)
{
    const uint64_t address = FAKE_HEAP_START + fake->used;
    fake->used += (size + WORD - 1) / WORD * WORD;
    if (fake->used > HEAP_SIZE)
        abort();
    return address;
}

void fake_python_put(struct fake_python *fake, uint64_t address, uint64_t value, size_t size)
{
    memcpy(fake->bytes + (address - FAKE_HEAP_START), &value, size);
}

struct fake_python *fake_python_new(const struct python_layout *layout)
{
    struct fake_python *fake = NEW(struct fake_python);
    fake->bytes = alloc_zeroed(HEAP_SIZE, 1);
    fake->snapshot.memory = (struct memory){.read_live = read_heap, .context = fake};
    fake->thread =
        VEC_PUSH(&fake->snapshot.threads,
                 (struct thread_snapshot){.detail = {.sample = {.tid = 7, .state = THREAD_SLEEPING},
                                                     .thread_pointer = THREAD_POINTER}});
    fake->binary = (struct python_binary){"3.x", *layout, .head = allocate(fake, WORD)};
    fake->interpreter =
        allocate(fake, MAX(layout->interpreter_next, layout->interpreter_modules) + OBJECT_SIZE);
    fake->state = allocate(fake, OBJECT_SIZE);
    fake->gil = allocate(fake, OBJECT_SIZE);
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
    const uint64_t object = allocate(fake, header + count * width);
    fake_python_put(fake, object + fake->binary.layout.object_length, count, WORD);
    memcpy(fake->bytes + (object + header - FAKE_HEAP_START), items, count * width);
    return object;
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
    const uint64_t code = allocate(fake, OBJECT_SIZE);
    fake_python_put(fake, code + layout->code_name, name, WORD);
    fake_python_put(fake, code + layout->code_file, fake_python_string(fake, file, strlen(file), 1),
                    WORD);
    fake_python_put(fake, code + layout->code_lines,
                    add_sized(fake, layout->bytes_data, lines, 2, 1), WORD);
    fake_python_put(fake, code + layout->code_first_line, FAKE_FIRST_LINE, sizeof(int32_t));
    return code;
}

static uint64_t push_frame(struct fake_python *fake)
{
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t frame = allocate(fake, OBJECT_SIZE);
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
    fake->cframe = allocate(fake, OBJECT_SIZE);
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

struct python *fake_python_attach(struct fake_python *fake)
{
    return python_attach(&fake->snapshot, FAKE_MODULE, &fake->binary, 0);
}
