/* torch.distributed lists its groups in Python. Each leads to a ProcessGroup, and that to a backend
 * for each kind of device. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "worker/groups/cxx_objects.h"
#include "worker/groups/flight_recorder.h"
#include "worker/groups/torch_status.h"
#include "worker/inspect/environment.h"
#include "worker/stack/python/dicts.h"
#include "worker/stack/python/globals.h"

#define C10D "torch.distributed.distributed_c10d"
#define WORDS_OF_A_GROUP 64
#define MAX_BACKENDS 4
#define MAX_MEMBERS 65536
#define RANGES_KEPT 32

static const struct {
    const char *class, *name;
} backend_classes[] = {
    {"N4c10d16ProcessGroupGlooE", "gloo"},
    {"N4c10d16ProcessGroupNCCLE|N4c10d5nccl2*ProcessGroupNCCL*", "nccl"},
};

/* A forked child has its parent's groups in its memory, but none of their threads. */
static bool runs_a_backend(const struct snapshot *snapshot, const struct process *process)
{
    VEC_FOREACH(thread, &snapshot->threads) {
        AUTO_FREE char *name = string_copy_n(thread->detail.comm, COMM_SIZE);
        if (string_matches(name, "pt_gloo*|pt_nccl*|gloo_tcp*"))
            return true;
    }
    VEC_FOREACH(thread, &process->threads)
        if (thread->tid != process->pid && stack_find_function(process_stack_of(process, thread),
                                                               "c10d::*ProcessGroup*", MAX_FRAMES))
            return true;
    return false;
}

static const char *backend_name(struct memory *memory, uint64_t object)
{
    AUTO_FREE char *class = cxx_class_of(memory, object);
    ARRAY_FOREACH(known, backend_classes)
        if (string_matches(class, known->class))
            return known->name;
    return NULL;
}

/* They are in hash tables, whose nodes are a link, a key and a value. */
static void find_backends(struct memory *memory, uint64_t group, id_list *backends)
{
    AUTO_FREE char *class = cxx_class_of(memory, group);
    if (!string_matches(class, "*4c10d*ProcessGroup*"))
        return;
    for (uint64_t i = 1; i < WORDS_OF_A_GROUP && !backends->count; i++) {
        uint64_t node = cxx_word(memory, group + i * WORD);
        for (int step = 0; node && step < MAX_BACKENDS; step++, node = cxx_word(memory, node)) {
            const uint64_t value = cxx_word(memory, node + 2 * WORD);
            if (backend_name(memory, value))
                id_list_add(backends, value);
        }
    }
}

/* `ranks` maps the job's ranks to the group's. Returns the process's own in the job, or -1. */
static int64_t read_members(struct heap heap, uint64_t ranks, struct rank_group *group)
{
    item_list items = {0};
    VEC(uint32_t) members = {0};
    int64_t own = -1;
    if (dict_list(heap, ranks, MAX_MEMBERS, &items) && items.count == group->size) {
        VEC_FOREACH(item, &items) {
            const uint32_t member = *VEC_PUSH(&members, heap_number(heap, item->key));
            own = heap_number(heap, item->value) == group->rank ? member : own;
        }
    }
    struct text text = {0};
    VEC_SORT(&members, compare_u32);
    text_add_ranges(&text, members.items, members.count, RANGES_KEPT);
    group->members = text_take(&text);
    VEC_FREE(&members);
    VEC_FREE(&items);
    return own;
}

static void take_rank(struct identity *identity, int64_t rank, uint32_t world_size)
{
    AUTO_FREE char *number = string_format("%u", (uint32_t)rank);
    identity->world_size = MAX(identity->world_size, world_size);
    if (string_equals(identity->rank, number))
        return;
    string_replace(&identity->rank, TAKE(number));
    string_replace(&identity->rank_variable, string_copy(RANK_FROM_GROUP));
}

/* After its rank, its size and a debug level, a backend has the name of its group. */
static enum cxx_string_size find_string_size(const struct backend *backend, const char *name)
{
    AUTO_FREE char *old = cxx_string(backend->memory, backend->address + 4 * WORD, CXX_STRING_OLD);
    return string_equals(old, name) ? CXX_STRING_OLD : CXX_STRING_NEW;
}

static void add_group(struct heap heap, struct backend *backend, uint64_t name, uint64_t ranks,
                      struct process *process)
{
    const uint64_t address = backend->address;
    /* After the vtable and the reference counts. The list of members must bear them out. */
    struct rank_group group = {
        .backend = string_copy(backend_name(heap.memory, address)),
        .name = heap_string(heap, name),
        .rank = cxx_half_word(heap.memory, address + 2 * WORD),
        .size = cxx_half_word(heap.memory, address + 2 * WORD + sizeof(uint32_t)),
    };
    const int64_t own = read_members(heap, ranks, &group);
    if (own < 0 || !group.name || group.size < 2) {
        schema_clear(&rank_group_schema, &group);
        return;
    }
    take_rank(&process->identity, own, group.size);
    backend->string_size = find_string_size(backend, group.name);
    torch_status_read(backend, &group);
    VEC_PUSH(&process->groups, group);
}

static void add_groups(const struct python *python, struct backend *backend,
                       struct process *process)
{
    const struct heap heap = python->heap;
    item_list names = {0}, ranks = {0};
    dict_list(heap, python_global(python, C10D, "_pg_names"), MAX_RANK_GROUPS, &names);
    dict_list(heap, python_global(python, C10D, "_pg_group_ranks"), MAX_MEMBERS, &ranks);
    VEC_FOREACH(name, &names) {
        /* pybind11 keeps the C++ object in an instance's first field. */
        id_list backends = {0};
        find_backends(heap.memory, heap_word(heap, name->key + heap.layout->object_length),
                      &backends);
        VEC_FOREACH(its, &ranks)
            if (its->key == name->key)
                VEC_FOREACH(found, &backends) {
                    backend->address = found->id;
                    add_group(heap, backend, name->value, its->value, process);
                }
        VEC_FREE(&backends);
    }
    VEC_FREE(&names);
    VEC_FREE(&ranks);
}

/* Ray Train tells a worker where its ranks meet only once that has started. */
static void add_rendezvous(const struct python *python, struct identity *identity)
{
    AUTO_TEXT struct text variables = {0};
    AUTO(identity_clear) struct identity now = {0};
    python_environment(python, &variables);
    environment_identify(variables.data, variables.length, &now);
    identity->rendezvous = TAKE(now.rendezvous);
}

void torch_groups_read(struct python *python, struct images *images, struct process *process)
{
    if (!runs_a_backend(images->snapshot, process))
        return;
    struct backend backend = {python->heap.memory, .now_us = clock_monotonic()};
    add_groups(python, &backend, process);
    if (process->groups.count && !process->identity.rendezvous)
        add_rendezvous(python, &process->identity);
    ARRAY_FOREACH(known, backend_classes) {
        bool has_counters = false;
        VEC_FOREACH(group, &process->groups)
            has_counters |= group->enqueued && string_equals(group->backend, known->name);
        if (has_counters)
            flight_recorder_read(python, images, known->name, backend.string_size,
                                 &process->groups);
    }
}
