#include "base/vec.h"

#include "base/alloc.h"

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(MAX(wanted, 4), *capacity * 2);
    return alloc_resize(items, *capacity, item_size);
}

void string_list_add(string_list *list, char *owned)
{
    VEC_FOREACH(string, list) {
        if (strcmp(*string, owned) == 0) {
            free(owned);
            return;
        }
    }
    VEC_PUSH(list, owned);
}

void string_list_clear(string_list *list)
{
    VEC_FOREACH(string, list)
        free(*string);
    VEC_FREE(list);
}
