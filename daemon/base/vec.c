#include "base/vec.h"

#include "base/alloc.h"
#include "base/text.h"

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(MAX(wanted, 4), *capacity * 2);
    return alloc_resize(items, *capacity, item_size);
}

int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool string_list_has(const string_list *list, const char *string)
{
    VEC_FOREACH(each, list)
        if (string_equals(*each, string))
            return true;
    return false;
}

void string_list_add(string_list *list, char *owned)
{
    if (string_list_has(list, owned))
        free(owned);
    else
        VEC_PUSH(list, owned);
}

void string_list_clear(string_list *list)
{
    VEC_FOREACH(string, list)
        free(*string);
    VEC_FREE(list);
}

int compare_u32(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}
