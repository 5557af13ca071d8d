/* A bounds-checked reader of bytes that came from elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes; or NULL, without moving, if there are fewer. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
    const uint8_t *start = cursor->at;
    if (!start || size > cursor->left)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return start;
}

static inline bool cursor_read(struct cursor *cursor, void *destination, size_t size)
{
    const void *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(destination, bytes, size);
    return bytes != NULL;
}
