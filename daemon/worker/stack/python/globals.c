#include "worker/stack/python/globals.h"

#include "base/alloc.h"
#include "worker/stack/python/dicts.h"
#include "worker/stack/python/references.h"

#define MAX_VARIABLES 1024
#define LONGEST_WORD 128

uint64_t python_global_of(struct heap heap, uint64_t interpreter, const char *module,
                          const char *name)
{
    const uint64_t modules = heap_word(heap, interpreter + heap.layout->interpreter_modules);
    const uint64_t object = dict_find_name(heap, modules, module);
    /* A module's dict is its first field, where other objects have their length. */
    return object ? dict_find_name(heap, heap_word(heap, object + heap.layout->object_length), name)
                  : 0;
}

uint64_t python_global(const struct python *python, const char *module, const char *name)
{
    /* The newest interpreter is listed first. */
    return python->states.count
               ? python_global_of(python->heap, VEC_END(&python->states)[-1].interpreter, module,
                                  name)
               : 0;
}

void python_environment(const struct python *python, struct text *variables)
{
    const struct heap heap = python->heap;
    const uint64_t mapping = python_global(python, "os", "environ");
    item_list items = {0};
    dict_list(heap, mapping ? instance_find_attribute(heap, mapping, "_data") : 0, MAX_VARIABLES,
              &items);
    VEC_FOREACH(item, &items) {
        size_t name_size = 0, value_size = 0;
        AUTO_FREE uint8_t *name = heap_bytes(heap, item->key, LONGEST_WORD, &name_size);
        AUTO_FREE uint8_t *value = heap_bytes(heap, item->value, LONGEST_WORD, &value_size);
        if (name && value)
            text_format(variables, "%.*s=%.*s%c", (int)name_size, name, (int)value_size, value, 0);
    }
    VEC_FREE(&items);
}

char *python_last_exception(const struct python *python)
{
    const uint64_t value =
        python->heap.layout->type_name ? python_global(python, "sys", "last_value") : 0;
    return value ? object_type_name(python->heap, value) : NULL;
}
