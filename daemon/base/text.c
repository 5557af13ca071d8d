#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/vec.h"

static char *make_room(struct text *text, size_t size)
{
    text->data = vec_reserve(text->data, &text->capacity, text->length + size + 1, 1);
    return text->data + text->length;
}

void text_append(struct text *text, const void *bytes, size_t size)
{
    char *end = make_room(text, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->length += size;
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    va_start(arguments, format);
    vsnprintf(make_room(text, length), length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

void text_separate(struct text *text, const char *separator)
{
    if (text->length)
        text_add(text, separator);
}

char *text_last_line(const struct text *text, size_t *length)
{
    const char *end = text->length ? memrchr(text->data, '\n', text->length) : NULL;
    char *previous = end ? memrchr(text->data, '\n', end - text->data) : NULL;
    char *line = previous ? previous + 1 : text->data;
    *length = end ? end - line : 0;
    return end ? line : NULL;
}

void text_add_ranges(struct text *text, const uint32_t *numbers, size_t count, size_t max_ranges)
{
    for (size_t first = 0, ranges = 0; first < count; ranges++) {
        if (ranges == max_ranges) {
            text_format(text, " and %zu more", count - first);
            return;
        }
        size_t last = first;
        while (last + 1 < count && numbers[last + 1] == numbers[last] + 1)
            last++;
        text_format(text, "%s%u", first ? ", " : "", numbers[first]);
        if (last > first)
            text_format(text, "-%u", numbers[last]);
        first = last + 1;
    }
}

char *text_take(struct text *text)
{
    char *string = text->length ? TAKE(text->data) : NULL;
    text_clear(text);
    return string;
}

void text_clear(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

static bool is_printable(uint32_t code)
{
    const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    /* journalctl shows a field that holds a noncharacter as a blob. */
    const bool noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
    return !control && !reorders && !surrogate && !noncharacter && code <= 0x10ffff;
}

/* The length of the printable character at `bytes`, or 0. */
static size_t printable_length(const uint8_t *bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= smallest[length] && is_printable(code) ? length : 0;
}

char *string_printable(const char *string)
{
    if (!string)
        return NULL;
    struct text text = {0};
    for (const uint8_t *at = (const uint8_t *)string;; at++) {
        const uint8_t *clean = at;
        for (size_t length; (length = printable_length(at));)
            at += length;
        text_append(&text, clean, at - clean);
        if (!*at)
            return text.data;
        text_format(&text, "\\x%02x", *at);
    }
}

char *string_shorten(const char *string, size_t max_bytes)
{
    if (!string || strlen(string) <= max_bytes)
        return string_copy(string);
    size_t length = max_bytes - MIN(max_bytes, strlen("..."));
    while (length > 0 && (string[length] & 0xc0) == 0x80)
        length--;
    return string_format("%.*s...", (int)length, string);
}

bool string_equals(const char *string, const char *other)
{
    return string && other && strcmp(string, other) == 0;
}

bool string_starts_with(const char *string, const char *prefix)
{
    return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix)
{
    return string && strlen(string) >= strlen(suffix) &&
           strcmp(string + strlen(string) - strlen(suffix), suffix) == 0;
}

static bool matches_one(const char *string, const char *pattern, size_t length)
{
    /* Most patterns fail on their literal start, which is far cheaper to test than a glob. */
    const size_t literal = strcspn(pattern, "*?[\\|");
    if (strncmp(string, pattern, literal) != 0)
        return false;
    if (literal == length)
        return string[length] == '\0';
    AUTO_FREE char *glob = string_copy_n(pattern, length);
    return fnmatch(glob, string, 0) == 0;
}

bool string_matches(const char *string, const char *patterns)
{
    while (string && patterns && *patterns) {
        const size_t length = strcspn(patterns, "|");
        if (matches_one(string, patterns, length))
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return false;
}

const char *path_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

char *string_lower(const char *string)
{
    char *lower = string_copy_n(string, SIZE_MAX);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

uint32_t string_count_edits(const char *string, const char *other)
{
    const size_t length = strlen(other);
    AUTO_FREE uint32_t *row = alloc_zeroed(length + 1, sizeof(*row));
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *string; string++) {
        uint32_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const uint32_t replaced = diagonal + (*string != other[i - 1]);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

bool string_is_plain_word(const char *string)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+-";
    return string && *string && *string != '-' && !string[strspn(string, plain)];
}
