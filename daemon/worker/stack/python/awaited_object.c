#include "worker/stack/python/awaited_object.h"

#include "base/alloc.h"

#define WORD 8ULL
#define PARKED_STACK_BYTES 1024
#define MAX_METHOD_NAME 16

#define LOCK_TYPES "_thread.lock|_thread.RLock|_multiprocessing.SemLock"
#define WAITING_FILES "threading.py|queue.py|_base.py|pool.py"

/* For each method that waits, those that would end it. */
static const struct {
    const char *method, *verbs;
} waits[] = {
    {"get", "put|put_nowait"},
    {"put", "get|get_nowait"},
    {"join", "task_done"},
    {"result|exception", "set_result|set_exception"},
    {"acquire|__enter__", "release"},
    {"wait|wait_for|_wait|_wait_for_tstate_lock|next", "set|notify|notify_all|abort"},
};

const char *function_without_class(const char *function)
{
    const char *dot = function ? strrchr(function, '.') : NULL;
    return dot ? dot + 1 : string_or(function, "");
}

static const char *method_of(const struct python_frame *frame)
{
    return function_without_class(frame->frame.function);
}

const char *verbs_of_method(const char *method)
{
    ARRAY_FOREACH(wait, waits)
        if (string_matches(method, wait->method))
            return wait->verbs;
    return NULL;
}

/* NULL unless the frame is one of the standard library's waits. */
static const char *verbs_of(const struct python_frame *frame)
{
    return python_file_is_standard(frame->frame.file) &&
                   string_matches(path_base_name(frame->frame.file), WAITING_FILES)
               ? verbs_of_method(method_of(frame))
               : NULL;
}

bool object_has_word(struct heap heap, uint64_t object, uint64_t word)
{
    for (uint64_t at = object_fields(heap, object); word && at < object_end(heap, object);
         at += WORD)
        if (heap_word(heap, at) == word)
            return true;
    return false;
}

/* A bound method has its function, or the definition of that, and then its object. */
static uint64_t unbind(struct heap heap, uint64_t object)
{
    const bool is_bound =
        object_is(heap, object, "method|builtin_function_or_method|builtin_method");
    return is_bound ? heap_word(heap, object_fields(heap, object) + WORD) : object;
}

/* Up to 3.12 a lock points to its futex. From 3.13 a thread parks on a futex of its own, and has
 * the address of the lock's state on its stack. */
static bool is_waited_on(struct heap heap, uint64_t lock, const struct thread_snapshot *thread,
                         uint64_t futex)
{
    const uint64_t sp = thread->detail.registers.value[REGISTER_SP];
    const uint64_t first = object_fields(heap, lock), end = object_end(heap, lock);
    if (object_has_word(heap, lock, futex))
        return true;
    for (uint64_t at = sp;
         heap.layout->version >= PYTHON_VERSION(3, 13) && at < sp + PARKED_STACK_BYTES; at += WORD)
        if (heap_word(heap, at) >= first && heap_word(heap, at) < end)
            return true;
    return false;
}

static struct awaited_object find_bare(struct heap heap, const struct python_frame *frame,
                                       const struct thread_snapshot *thread, uint64_t futex)
{
    const struct slots slots = frame_slots(heap, frame);
    for (size_t i = slots.count; i-- > slots.locals;) {
        const uint64_t object = unbind(heap, slot_value(heap, slots, i));
        const bool is_lock = object_is(heap, object, LOCK_TYPES);
        if ((is_lock || object_is(heap, object, "_queue.SimpleQueue")) &&
            is_waited_on(heap, object, thread, futex))
            return (struct awaited_object){object, string_copy(is_lock ? "lock" : "Queue.get"),
                                           is_lock ? "release" : waits[0].verbs,
                                           .is_lock = is_lock};
    }
    return (struct awaited_object){0};
}

struct awaited_object awaited_object_of(struct heap heap, const struct python_frames *frames,
                                        const struct thread_snapshot *thread, uint64_t futex)
{
    const struct python_frame *list = frames->list.items;
    if (!frames->list.count)
        return (struct awaited_object){0};
    /* Any other frame of these files wants the mutex inside its object. */
    if (!verbs_of(list) || !string_matches(method_of(list), "wait|join|_wait_for_tstate_lock"))
        return find_bare(heap, list, thread, futex);

    struct awaited_object awaited = {0};
    for (size_t i = 0; i < frames->list.count && verbs_of(&list[i]); i++) {
        const uint64_t self = slot_value(heap, frame_slots(heap, &list[i]), 0);
        AUTO_FREE char *type = object_type_name(heap, self);
        /* The module's own wait() is no method. */
        if (!type || string_matches(type, "list|set|tuple|dict*"))
            break;
        free(awaited.label);
        awaited = (struct awaited_object){self, string_format("%s.%s", type, method_of(&list[i])),
                                          verbs_of(&list[i]), i + 1};
    }
    /* A pool's own threads only pass a result on. */
    if (awaited.caller && string_ends_with(list[awaited.caller - 1].frame.file, "/pool.py"))
        awaited.verbs = "";
    const uint64_t ident = string_ends_with(awaited.label, ".join")
                               ? instance_find_attribute(heap, awaited.address, "_ident")
                               : 0;
    awaited.owner = ident ? heap_number(heap, ident) : 0;
    return awaited;
}

bool object_is_exit_method(struct heap heap, uint64_t object)
{
    const struct python_layout *layout = heap.layout;
    const uint64_t first = heap_word(heap, object_fields(heap, object));
    AUTO_FREE char *type = object_type_name(heap, object);
    AUTO_FREE char *name = NULL;
    if (string_equals(type, "method"))
        return object_is(heap, first, "function") && object_is_exit_method(heap, first);
    if (string_equals(type, "function"))
        name = heap_string(heap, heap_word(heap, heap_word(heap, object + layout->function_code) +
                                                     layout->code_name));
    else if (string_equals(type, "method_descriptor")) /* its type, and then its name */
        name = heap_string(heap, heap_word(heap, object_fields(heap, object) + WORD));
    else if (string_starts_with(type, "builtin_")) /* its definition starts with the name */
        name = memory_read_string(heap.memory, heap_word(heap, first), MAX_METHOD_NAME);
    return string_matches(name, "*__exit__|*__aexit__");
}

/* `with` keeps __exit__ on the stack: bound, or from 3.14 followed by its object. */
uint64_t slot_with_object(struct heap heap, struct slots slots, size_t index)
{
    const uint64_t method = slot_value(heap, slots, index);
    if (!object_is_exit_method(heap, method))
        return 0;
    const uint64_t object = unbind(heap, method);
    return object == method ? slot_value(heap, slots, index + 1) : object;
}

void frame_held_locks(struct heap heap, const struct python_frame *frame, id_list *locks)
{
    const struct slots slots = frame_slots(heap, frame);
    for (size_t i = slots.locals; i < slots.count; i++) {
        uint64_t object = slot_with_object(heap, slots, i);
        if (object_is(heap, object, "Lock|RLock|Semaphore|BoundedSemaphore|Condition"))
            object = instance_find_attribute(heap, object, "_semlock")
                         ?: instance_find_attribute(heap, object, "_lock");
        if (object_is(heap, object, LOCK_TYPES))
            id_list_add(locks, object);
    }
}
