/* Building and testing strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* A growing buffer, always NUL-terminated once it has data. A zeroed one is empty. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_append(struct text *text, const void *bytes, size_t size);
void text_add(struct text *text, const char *string);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds `separator` unless the text is empty. */
void text_separate(struct text *text, const char *separator);
/* Adds sorted numbers as "0, 2-7", and past `max_ranges` only how many more there are. */
void text_add_ranges(struct text *text, const uint32_t *numbers, size_t count, size_t max_ranges);
/* The last line that has its newline, or NULL. `length` leaves the newline out. */
char *text_last_line(const struct text *text, size_t *length);
/* Hands the string over and empties the text. An empty text gives NULL. */
char *text_take(struct text *text);
void text_clear(struct text *text);

#define AUTO_TEXT AUTO(text_clear)

/* A copy that is valid UTF-8 and safe on one line of a terminal: control characters, invalid
 * bytes and direction overrides become \xNN. Applying it twice changes nothing more. */
char *string_printable(const char *string);

/* A copy of at most `max_bytes`, cut between characters and ending in "..." if it was cut. */
char *string_shorten(const char *string, size_t max_bytes);

char *string_lower(const char *string);

/* How many characters must be added, dropped or replaced to make one string of the other. */
uint32_t string_count_edits(const char *string, const char *other);

/* These accept NULL for `string`, which matches nothing. */
bool string_equals(const char *string, const char *other);
bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);
/* `patterns` is a list of shell globs, separated by '|'. */
bool string_matches(const char *string, const char *patterns);

/* Whether any shell takes it as it is, as one word that is no option. */
bool string_is_plain_word(const char *string);

/* As string_equals(), but two NULLs are the same. */
static inline bool string_same(const char *string, const char *other)
{
    return string == other || string_equals(string, other);
}

/* What follows the last slash; NULL for NULL. */
const char *path_base_name(const char *path);

static inline const char *string_or(const char *string, const char *fallback)
{
    return string ? string : fallback;
}

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
