/* The memory of an interpreter. The input's first byte chooses the version, and the rest is a
 * script: a letter for each step, and its arguments. Some steps build, and others do damage. */
#include "../unit/fake_python.h"
#include "base/cursor.h"
#include "fuzz.h"

#define WORD sizeof(uint64_t)
#define MAX_STEPS 256
#define THREAD_NAME "loader"

struct script {
    struct cursor rest;
    struct fake_python *fake;
    struct python_layout told; /* as the interpreter's own table of offsets has it */
    struct stack stack;
    uint64_t code;
    size_t calls;
    bool is_damaged;
};

static uint64_t take(struct script *script, size_t size)
{
    uint64_t value = 0;
    cursor_read(&script->rest, &value, size);
    return value;
}

/* Up to a space. */
static const void *take_word(struct script *script, size_t *length)
{
    const uint8_t *space = memchr(script->rest.at, ' ', script->rest.left);
    *length = space ? (size_t)(space - script->rest.at) : script->rest.left;
    return cursor_take(&script->rest, *length + (space != NULL));
}

static const struct python_layout *take_layout(struct script *script)
{
    const uint8_t choice = take(script, 1), minor = choice % 16;
    return python_layout_find(PYTHON_VERSION(3, minor), minor >= 13 && choice & 16)
               ?: python_layout_find(PYTHON_VERSION(2, 7), false);
}

/* A word that is in use, or one near it: most of the heap is zeroes that nothing reads. */
static uint64_t take_place(struct script *script)
{
    const struct fake_python *fake = script->fake;
    const uint64_t *words = (const void *)fake->bytes;
    const size_t count = fake->used / WORD;
    size_t at = take(script, 2) % count;
    while (at > 0 && !words[at])
        at--;
    return FAKE_HEAP_START + (at + count + (int8_t)take(script, 1) / 8) % count * WORD;
}

static void add_native(struct script *script, char *function, uint64_t sp)
{
    VEC_INSERT(&script->stack.frames, 0,
               (struct frame){.function = function, .module = string_copy(FAKE_MODULE), .sp = sp});
}

static void call(struct script *script, bool is_entry)
{
    struct fake_python *fake = script->fake;
    size_t length;
    const void *name = take_word(script, &length);
    const size_t width = length % 4 ? 2 - length % 2 : 4;
    if (is_entry)
        add_native(script, string_copy("_PyEval_EvalFrameDefault"), fake_python_enter(fake));
    script->code =
        fake_python_code(fake, fake_python_string(fake, name, length / width, width), "job.py");
    fake_python_call(fake, script->code, is_entry);
    script->calls++;
}

/* To within a few frames of the limit, on either side. */
static void recurse(struct script *script)
{
    const size_t depth = MAX_FRAMES - 8 + take(script, 1) % 16;
    for (; script->calls < depth; script->calls++)
        fake_python_call(script->fake, script->code, false);
}

static void set_line_table(struct script *script)
{
    struct fake_python *fake = script->fake;
    const struct python_layout *layout = &fake->binary.layout;
    const uint64_t start = layout->code_instructions ? script->code + layout->code_instructions : 0;
    fake_python_put(fake, fake->innermost + layout->frame_instruction, start + take(script, 1),
                    layout->code_instructions ? WORD : sizeof(int32_t));
    size_t length;
    const void *table = take_word(script, &length);
    fake_python_put(fake, script->code + layout->code_lines, fake_python_bytes(fake, table, length),
                    WORD);
}

static void take_gil(struct fake_python *fake)
{
    const struct python_layout *layout = &fake->binary.layout;
    fake_python_put(fake, fake->gil, 5000, WORD);
    fake_python_put(fake, fake->gil + layout->gil_holder, fake->state, WORD);
    if (layout->gil_locked)
        fake_python_put(fake, fake->gil + layout->gil_locked, 1, 1);
    if (layout->gil_enabled)
        fake_python_put(fake, fake->gil + layout->gil_enabled, 1, 1);
}

static void tell_wrong_offset(struct script *script)
{
    uint64_t words[DEBUG_OFFSETS_SIZE / WORD] = {0};
    const struct debug_offset *offsets = script->told.debug_offsets;
    for (const struct debug_offset *offset = offsets; offset->place; offset++)
        memcpy(&words[offset->place / WORD], (char *)&script->told + offset->member, 2);
    const size_t place = offsets[take(script, 1) % MAX_DEBUG_OFFSETS].place;
    words[place / WORD] = take(script, 2);
    python_layout_adopt(&script->told, words);
}

static void take_step(struct script *script)
{
    const char step = take(script, 1);
    if (step == 'e' || step == 'c') {
        call(script, step == 'e' || !script->calls);
    } else if (step == 'n') {
        size_t length;
        const void *name = take_word(script, &length);
        add_native(script, length ? string_copy_n(name, length) : NULL, take_place(script));
    } else if (step == 'l' && script->calls) {
        set_line_table(script);
    } else if (step == 'd' && script->calls && take(script, 1) == '!') {
        recurse(script);
    } else if (step == 'g') {
        take_gil(script->fake);
    } else if (step == 'r') {
        script->fake->thread->detail.sample.state = THREAD_RUNNING;
    } else if (step == 'o') {
        tell_wrong_offset(script);
        script->is_damaged = true;
    } else if (step == 'p' || step == 'w' || step == 'b') {
        const uint64_t place = take_place(script);
        const uint64_t value =
            step == 'p' ? take_place(script) : take(script, step == 'w' ? WORD : 1);
        fake_python_put(script->fake, place, value, WORD);
        script->is_damaged = true;
    }
}

static void check_decoding(struct script *script, struct python *python)
{
    const struct thread_snapshot *thread = script->fake->thread;
    const size_t natives_before = script->stack.frames.count;
    python_merge(python, thread, &script->stack);
    size_t natives = 0;
    VEC_FOREACH(frame, &script->stack.frames) {
        natives += frame->language == LANGUAGE_NATIVE;
        if (frame->language == LANGUAGE_PYTHON)
            REQUIRE(frame->file && strlen(frame->function) <= 4 * PYTHON_MAX_NAME_BYTES + 3);
    }
    REQUIRE(script->stack.frames.count <= MAX_FRAMES);
    REQUIRE(natives == natives_before || script->stack.cut);

    const struct python_gil_use gil = python_gil_use(python, thread, &script->stack);
    REQUIRE(!(gil.holds && gil.wants));
    AUTO_FREE char *name = python_thread_name(python, thread);
    if (script->is_damaged)
        return;
    REQUIRE(script->stack.cut || script->stack.frames.count == natives + script->calls);
    REQUIRE(string_equals(name, THREAD_NAME));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct script script = {cursor_over(data, size)};
    script.told = *take_layout(&script);
    AUTO(fake_python_freep) struct fake_python *fake = script.fake = fake_python_new(&script.told);
    fake_python_name_thread(fake, THREAD_NAME);
    for (size_t i = 0; i < MAX_STEPS && script.rest.left; i++)
        take_step(&script);
    fake->binary.layout = script.told;

    AUTO(python_closep) struct python *python = fake_python_attach(fake);
    REQUIRE(python || (script.is_damaged && fake->snapshot.remarks.count));
    if (python)
        check_decoding(&script, python);
    stack_clear(&script.stack);
    return 0;
}
