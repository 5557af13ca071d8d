#include "worker/stack/python/interpreter.h"

#include "base/alloc.h"
#include "worker/stack/python/linked_list.h"

#define MAX_INTERPRETERS 1024
#define MAX_THREAD_STATES 65536

static bool list_threads(struct python *python, uint64_t interpreter)
{
    const struct heap heap = python->heap;
    AUTO(linked_list_clear)
    struct linked_list threads = linked_list_follow(
        heap.memory, heap_word(heap, interpreter + heap.layout->interpreter_threads),
        heap.layout->thread_next, MAX_THREAD_STATES - python->states.count);
    VEC_FOREACH(address, &threads.nodes)
        VEC_PUSH(&python->states,
                 (struct python_thread){*address, interpreter,
                                        heap_word(heap, *address + heap.layout->thread_id)});
    return threads.end == LIST_WHOLE;
}

bool python_list_threads(struct python *python)
{
    const uint64_t first = heap_word(python->heap, python->binary.head + python->bias);
    python->states.count = 0;
    AUTO(linked_list_clear)
    struct linked_list interpreters = linked_list_follow(
        python->heap.memory, first, python->heap.layout->interpreter_next, MAX_INTERPRETERS);
    bool is_whole = interpreters.end == LIST_WHOLE;
    VEC_FOREACH(interpreter, &interpreters.nodes)
        is_whole &= list_threads(python, *interpreter);
    return is_whole;
}

struct python *python_attach(struct snapshot *snapshot, const char *module,
                             const struct python_binary *binary, uint64_t bias)
{
    uint64_t first;
    const bool is_readable =
        memory_read(&snapshot->memory, binary->head + bias, &first, sizeof(first));
    /* Python has finalized at nearly every exit. */
    if ((!is_readable || !first) && snapshot->is_exit && !snapshot->signal.number)
        return NULL;
    if (!is_readable || !first) {
        string_list_add(&snapshot->remarks,
                        string_format("no Python frames: Python %s %s", binary->version,
                                      is_readable ? "had not started, or had finalized"
                                      : snapshot->is_dead
                                          ? "was not running, or died before mlmon knew it"
                                          : "has memory that could not be read"));
        return NULL;
    }
    struct python *python = NEW(struct python);
    python->snapshot = snapshot;
    python->module = module;
    python->binary = *binary;
    python->bias = bias;
    /* Frames link through the C stack, whose sampled copy is older than the live heap. */
    python->live_memory.read_live = snapshot->memory.read_live;
    python->live_memory.context = snapshot->memory.context;
    python->heap =
        (struct heap){snapshot->memory.read_live ? &python->live_memory : &snapshot->memory,
                      &python->binary.layout};
    if (!python_list_threads(python))
        string_list_add(&snapshot->remarks,
                        string_copy("Python's list of threads could not be read to its end"));
    return python;
}

void python_close(struct python *python)
{
    if (!python)
        return;
    code_cache_clear(&python->codes);
    VEC_FREE(&python->states);
    VEC_FREE(&python->named_threads);
    free(python);
}

bool python_is_collecting(const struct python *python)
{
    const struct python_layout *layout = python->heap.layout;
    return layout->interpreter_collector && python->states.count &&
           heap_field(python->heap,
                      VEC_END(&python->states)[-1].interpreter + layout->interpreter_collector +
                          layout->collector_is_running,
                      sizeof(int32_t)) == 1;
}

const char *python_version(const struct python *python)
{
    return python->binary.version;
}
