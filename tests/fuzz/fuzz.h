/* What the fuzzers share. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);              \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* The input up to its first NUL. */
static inline char *input_string(const uint8_t *data, size_t size)
{
    return string_copy_n(size ? (const char *)data : "", size);
}

/* Whether it is UTF-8 with no control character but newlines, by the C library's judgement and not
 * by ours. NULL is. */
bool is_plain_text(const char *string);

static inline bool is_plain_line(const char *string)
{
    return is_plain_text(string) && !(string && strchr(string, '\n'));
}

/* Whether its JSON is one plain line, which is read and written again unchanged. */
bool survives_json(const struct schema *schema, const void *object);

/* A custom mutator for lines of JSON objects. Changing bytes would seldom leave them valid. */
size_t mutate_json_lines(const struct schema *schema, uint8_t *data, size_t size, size_t max_size,
                         unsigned seed);
