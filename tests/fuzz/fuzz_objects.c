/* asyncio's tasks, and the values of variables. The input's first byte chooses the version, and the
 * rest is a script: a letter for each step, and its arguments. */
#include "../unit/fake_python.h"
#include "base/cursor.h"
#include "fuzz.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/locals.h"
#include "worker/stack/python/values.h"

#define WORD sizeof(uint64_t)
#define MAX_STEPS 256
#define OBJECT_SIZE 256
#define TYPE_SIZE 1024
#define TASK_FIELDS 64 /* where its future is */
#define RING_HEAD 400
#define OBJECT_IS_TYPE (1U << 31)

enum {
    TASK,
    CONTEXT,
    COROUTINE,
    STRING
};

static const char *const type_names[] = {"_asyncio.Task",
                                         "Context",
                                         "coroutine",
                                         "str",
                                         "async_generator_asend",
                                         "int",
                                         "float",
                                         "list",
                                         "tuple",
                                         "dict",
                                         "cell",
                                         "Tensor",
                                         "numpy.ndarray",
                                         "method",
                                         "function",
                                         "Lock",
                                         "Condition",
                                         "bytes",
                                         "bool",
                                         "set",
                                         "TaskGroup",
                                         "_GatheringFuture",
                                         "Timeout",
                                         "traceback",
                                         "_cython_3.coroutine",
                                         "_asyncio.FutureIter",
                                         "_asyncio.Future",
                                         "Event",
                                         "Semaphore",
                                         "_AsyncGeneratorContextManager",
                                         "module"};

struct script {
    struct cursor rest;
    struct fake_python *fake;
    const struct python_layout *layout;
    uint64_t types[ARRAY_SIZE(type_names)];
    VEC(uint64_t) objects;
    uint64_t last_node;
    size_t tasks;
    bool is_damaged;
};

static uint64_t take(struct script *script, size_t size)
{
    uint64_t value = 0;
    cursor_read(&script->rest, &value, size);
    return value;
}

static void put(const struct script *script, uint64_t address, uint64_t value)
{
    fake_python_put(script->fake, address, value, WORD);
}

static uint64_t add_type(const struct script *script, const char *name, uint64_t root)
{
    const struct python_layout *layout = script->layout;
    const uint64_t type = fake_python_allocate(script->fake, TYPE_SIZE);
    put(script, type + layout->object_type, root ?: type);
    put(script, type + layout->type_flags, root ? 0 : OBJECT_IS_TYPE);
    put(script, type + layout->type_size, OBJECT_SIZE);
    put(script, type + layout->type_name,
        fake_python_bytes(script->fake, name, strlen(name) + 1) + layout->bytes_data);
    return type;
}

static uint64_t add_object(struct script *script, size_t type)
{
    const uint64_t object = fake_python_allocate(script->fake, 2 * OBJECT_SIZE);
    put(script, object + script->layout->object_type, script->types[type]);
    return *VEC_PUSH(&script->objects, object);
}

static uint64_t add_string(struct script *script, const void *bytes, size_t length)
{
    const uint64_t string = fake_python_string(script->fake, bytes, length, 1);
    fake_python_allocate(script->fake, OBJECT_SIZE);
    put(script, string + script->layout->object_type, script->types[STRING]);
    return *VEC_PUSH(&script->objects, string);
}

static uint64_t take_object(struct script *script)
{
    return script->objects
        .items[script->objects.count - 1 - take(script, 1) % script->objects.count];
}

/* It has two variables, and awaits the object on top of its stack. */
static uint64_t add_coroutine(struct script *script, uint64_t awaited)
{
    static const char *const names[] = {"serve",          "Lock.acquire", "wait_for",
                                        "Condition.wait", "Queue.get",    "_wait"};
    const struct python_layout *layout = script->layout;
    const uint64_t choice = take(script, 1) % ARRAY_SIZE(names);
    const uint64_t code =
        fake_python_code(script->fake, add_string(script, names[choice], strlen(names[choice])),
                         choice ? "/lib/python3/asyncio/locks.py" : "job.py");
    fake_python_put(script->fake, code + layout->code_locals, 2, sizeof(uint32_t));
    fake_python_put(script->fake, code + layout->code_stack_size, 4, sizeof(uint32_t));
    put(script, code + layout->code_variables, take_object(script));
    const uint64_t coroutine = add_object(script, COROUTINE);
    uint64_t frame = coroutine + layout->generator_frame;
    if (!layout->generator_state) {
        frame = fake_python_allocate(script->fake, 2 * OBJECT_SIZE);
        put(script, coroutine + layout->generator_frame, frame);
    }
    const uint64_t slots = frame + layout->frame_slots;
    const uint64_t top = layout->version >= PYTHON_VERSION(3, 15) ? 6 : 5;
    const bool has_pointer =
        layout->version < PYTHON_VERSION(3, 10) || layout->version >= PYTHON_VERSION(3, 14);
    put(script, frame + layout->frame_code, code);
    put(script, frame + layout->frame_top, has_pointer ? slots + top * WORD : top);
    for (size_t i = 0; i < 4; i++)
        put(script, slots + i * WORD, take_object(script));
    put(script, slots + 4 * WORD, awaited);
    return coroutine;
}

static void add_task(struct script *script)
{
    const uint64_t coroutine = add_coroutine(script, take_object(script));
    const uint64_t head = script->fake->state + RING_HEAD, task = add_object(script, TASK);
    const uint64_t fields[] = {
        take_object(script),         coroutine, add_string(script, "task", 4),
        add_object(script, CONTEXT), head,      script->last_node};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        put(script, task + TASK_FIELDS + i * WORD, fields[i]);
    put(script, script->last_node, task + TASK_FIELDS + 4 * WORD);
    script->last_node = task + TASK_FIELDS + 4 * WORD;
    script->tasks++;
}

static void take_step(struct script *script)
{
    const char step = take(script, 1);
    if (step == 't') {
        add_task(script);
    } else if (step == 'c') {
        add_coroutine(script, take_object(script));
    } else if (step == 'o') {
        add_object(script, take(script, 1) % ARRAY_SIZE(type_names));
    } else if (step == 's') {
        const size_t wanted = take(script, 1), length = MIN(wanted, script->rest.left);
        add_string(script, length ? cursor_take(&script->rest, length) : "", length);
    } else if (step == 'p' || step == 'b' || step == 'w') {
        const uint64_t object = take_object(script);
        const uint64_t place = object + take(script, 1) % (OBJECT_SIZE / WORD) * WORD;
        put(script, place,
            step == 'p' ? take_object(script) : take(script, step == 'w' ? WORD : 1));
        script->is_damaged = true;
    }
}

static void check_objects(const struct script *script, struct python *python)
{
    AUTO(awaits_clear) struct awaits awaits = {0};
    VEC_FOREACH(object, &script->objects) {
        AUTO_FREE char *value = value_describe(python->heap, "batch", *object);
        REQUIRE(value && strlen(value) <= MAX_VALUE_BYTES);
        awaits_follow(python->heap, *object, &awaits);
        REQUIRE(awaits.list.count <= MAX_AWAITS);
    }
}

static void check_tasks(const struct script *script, struct python *python)
{
    AUTO(process_clear) struct process process = {0};
    struct stack *stack = VEC_PUSH(&process.stacks, (struct stack){0});
    VEC_PUSH(&stack->frames,
             (struct frame){.file = string_copy("/lib/python3/asyncio/runners.py")});
    python_read_tasks(python, &process);
    size_t count = 0;
    VEC_FOREACH(group, &process.tasks) {
        REQUIRE(group->count && group->names.count);
        count += group->count;
    }
    REQUIRE(script->is_damaged || script->layout->version < PYTHON_VERSION(3, 14) ||
            count == script->tasks);
    REQUIRE(survives_json(&process_schema, &process));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct script script = {cursor_over(data, size)};
    const uint8_t choice = take(&script, 1), minor = 8 + choice % 8;
    script.layout = python_layout_find(PYTHON_VERSION(3, minor), minor >= 13 && choice & 8);
    AUTO(fake_python_freep) struct fake_python *fake = script.fake = fake_python_new(script.layout);
    const uint64_t root = add_type(&script, "type", 0);
    for (size_t i = 0; i < ARRAY_SIZE(type_names); i++)
        script.types[i] = add_type(&script, type_names[i], root);
    script.last_node = fake->state + RING_HEAD;
    add_object(&script, CONTEXT);
    for (size_t i = 0; i < MAX_STEPS && script.rest.left; i++)
        take_step(&script);
    /* Tasks are read in whole pages. */
    fake_python_allocate(fake, SMALLEST_PAGE);

    fake->snapshot.wants_locals = true;
    fake->snapshot.wants_evidence = choice & 16;
    AUTO(python_closep) struct python *python = fake_python_attach(fake);
    check_objects(&script, python);
    check_tasks(&script, python);
    VEC_FREE(&script.objects);
    return 0;
}
