/* Finds the interpreter among a snapshot's modules. */
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "worker/stack/images.h"
#include "worker/stack/python/interpreter.h"

struct candidate {
    const char *module;
    struct python_binary binary;
    uint64_t bias;
    int result;
};

/* Opening every module would cost each process that has no Python. */
static bool is_worth_opening(const struct snapshot *snapshot, const struct mapping *mapping)
{
    const uint64_t program = snapshot->process.code_start;
    return mapping->module != NO_MODULE &&
           ((program >= mapping->start && program < mapping->end) ||
            string_equals(mapping->path, snapshot->exe) ||
            string_matches(path_base_name(mapping->path), PYTHON_FILES));
}

void python_drop_other_modules(struct snapshot *snapshot)
{
    VEC_FOREACH(mapping, &snapshot->mappings)
        if (!is_worth_opening(snapshot, mapping))
            mapping->module = NO_MODULE;
}

static struct candidate examine(struct images *images, const struct mapping *mapping)
{
    const struct place place = images_locate_mapping(images, mapping);
    struct candidate candidate = {.bias = place.bias, .result = -ENOENT};
    if (place.image && place.image->elf) {
        candidate.module = place.image->module->path;
        candidate.result = python_binary_read(place.image->elf, &candidate.binary);
    }
    return candidate;
}

static bool is_running(struct snapshot *snapshot, const struct candidate *candidate)
{
    uint64_t first;
    return candidate->result == 0 &&
           memory_read(&snapshot->memory, candidate->binary.head + candidate->bias, &first,
                       sizeof(first)) &&
           first;
}

struct python *python_open(struct snapshot *snapshot, struct native *native)
{
    /* An extension can bring a libpython that is never started into a static interpreter. */
    struct candidate best = {.result = -ENOENT};
    VEC_FOREACH(mapping, &snapshot->mappings) {
        if (!is_worth_opening(snapshot, mapping))
            continue;
        const struct candidate candidate = examine(native_images(native), mapping);
        if (best.result == -ENOENT || is_running(snapshot, &candidate))
            best = candidate;
        if (is_running(snapshot, &best))
            break;
    }
    if (best.result == -EOPNOTSUPP)
        string_list_add(
            &snapshot->remarks,
            string_format("no Python frames: mlmon does not know the layout of Python %s",
                          best.binary.version));
    return best.result < 0 ? NULL : python_attach(snapshot, best.module, &best.binary, best.bias);
}
