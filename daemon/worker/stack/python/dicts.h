/* Dictionaries and instance attributes. CPython has no header for some of this, so it is checked
 * by tests against real interpreters and not by the layout tables. */
#pragma once

#include "worker/stack/python/objects.h"

struct item {
    uint64_t key, value;
};

typedef VEC(struct item) item_list;

/* These append at most `limit` items, and return whether that was all. */
bool dict_list(struct heap heap, uint64_t dict, size_t limit, item_list *items);
bool instance_list(struct heap heap, uint64_t instance, size_t limit, item_list *items);

/* The same for a set, whose items have no value. `limit` counts its slots, used or not. Returns
 * how many it has, or limit + 1 if that is more. */
uint64_t set_list(struct heap heap, uint64_t set, size_t limit, item_list *items);

/* Of an int that is not negative. */
uint64_t heap_number(struct heap heap, uint64_t object);

/* Each gives the address of an object, or 0. */
uint64_t dict_find_name(struct heap heap, uint64_t dict, const char *name);
uint64_t instance_find_attribute(struct heap heap, uint64_t instance, const char *name);
