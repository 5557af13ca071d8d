/* Typed growable arrays. A zeroed one is empty; growing one moves its items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Returns the array, with room for `wanted` items. */
__attribute__((returns_nonnull)) void *vec_reserve(void *items, size_t *capacity, size_t wanted,
                                                   size_t item_size);

/* Appends a value and gives its address. */
#define VEC_PUSH(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(vec) vec_ = (vec);                                                              \
        __typeof__(*vec_->items) value_ = (__VA_ARGS__);                                           \
        vec_->items = vec_reserve(vec_->items, &vec_->capacity, vec_->count + 1, sizeof(value_));  \
        vec_->items[vec_->count] = value_;                                                         \
        &vec_->items[vec_->count++];                                                               \
    })

#define VEC_INSERT(vec, index, ...)                                                                \
    ({                                                                                             \
        const size_t at_ = (index);                                                                \
        const __typeof__(*(vec)->items) item_ = *VEC_PUSH(vec, __VA_ARGS__);                       \
        memmove((vec)->items + at_ + 1, (vec)->items + at_,                                        \
                ((vec)->count - 1 - at_) * sizeof(item_));                                         \
        (vec)->items[at_] = item_;                                                                 \
        &(vec)->items[at_];                                                                        \
    })

#define VEC_FOREACH(item, vec)                                                                     \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define VEC_END(vec) ((vec)->items + (vec)->count)

/* Keeps the order of the other items. */
#define VEC_REMOVE(vec, index)                                                                     \
    do {                                                                                           \
        const size_t index_ = (index);                                                             \
        (vec)->count--;                                                                            \
        memmove((vec)->items + index_, (vec)->items + index_ + 1,                                  \
                ((vec)->count - index_) * sizeof(*(vec)->items));                                  \
    } while (0)

#define VEC_SORT(vec, compare)                                                                     \
    do {                                                                                           \
        if ((vec)->count > 1)                                                                      \
            qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare);                     \
    } while (0)

/* The item of a sorted array for which compare(key, item) is 0, or NULL. */
#define VEC_SEARCH(vec, key, compare)                                                              \
    ((__typeof__((vec)->items))((vec)->count ? bsearch(key, (vec)->items, (vec)->count,            \
                                                       sizeof(*(vec)->items), compare)             \
                                             : NULL))

/* In a sorted array, how many items come first for which `is_before` holds. That is an expression
 * about `item`, a pointer. */
#define VEC_COUNT_BEFORE(vec, item, is_before)                                                     \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (vec)->count; low_ < high_;) {                                         \
            const size_t middle_ = (low_ + high_) / 2;                                             \
            const __typeof__(*(vec)->items) *item = &(vec)->items[middle_];                        \
            if (is_before)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define VEC_FREE(vec)                                                                              \
    do {                                                                                           \
        free((vec)->items);                                                                        \
        (vec)->items = NULL;                                                                       \
        (vec)->count = (vec)->capacity = 0;                                                        \
    } while (0)

/* For VEC_SORT and VEC_SEARCH. */
int compare_u32(const void *left, const void *right);
int compare_strings(const void *left, const void *right);

/* Owns its strings. */
typedef VEC(char *) string_list;

bool string_list_has(const string_list *list, const char *string);
/* Takes `owned`, and drops it if the list has an equal string already. */
void string_list_add(string_list *list, char *owned);
void string_list_clear(string_list *list);
