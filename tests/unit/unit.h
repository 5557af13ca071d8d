/* cmocka, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/text.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_contains(string, part)                                                              \
    do {                                                                                           \
        if (!strstr(string, part))                                                                 \
            fail_msg("no \"%s\" in:\n%s", part, string);                                           \
    } while (0)

#define assert_lacks(string, part)                                                                 \
    do {                                                                                           \
        if (strstr(string, part))                                                                  \
            fail_msg("\"%s\" in:\n%s", part, string);                                              \
    } while (0)

static inline void assert_owned_string(char *owned, const char *expected)
{
    assert_non_null(owned);
    assert_string_equal(owned, expected);
    free(owned);
}

static inline size_t count_occurrences(const char *string, const char *part)
{
    size_t count = 0;
    for (const char *at = string; (at = strstr(at, part)); at += strlen(part))
        count++;
    return count;
}

/* The same sequence on every machine, so that a failure can be repeated. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 33) % bound;
}
