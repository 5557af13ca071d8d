#include "model/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MASK "***"
#define SHORTEST_TOKEN 20

/* By how a name ends, so that --max-tokens and --tokenizer are left alone. */
static bool is_secret_name(const char *name, size_t length)
{
    AUTO_FREE char *letters = alloc_zeroed(length + 1, 1);
    for (size_t i = 0, kept = 0; i < length; i++)
        if (isalnum((unsigned char)name[i]))
            letters[kept++] = (char)tolower((unsigned char)name[i]);
    AUTO_FREE char *whole = string_copy_n(name, length);
    return string_matches(whole, "*[-_.][Pp][Aa][Ss][Ss]|*[A-Z]_KEY") ||
           string_matches(letters, "*token|*secret|*password|*passwd|*passphrase|pass|pwd|*apikey|"
                                   "*accesskey|*accountkey|*secretkey|*privatekey|*authkey|"
                                   "*wandbkey|*credential|*credentials|auth|sig|*signature|bearer");
}

static bool is_token(const char *text, size_t length)
{
    AUTO_FREE char *word = string_copy_n(text, length);
    return length >= SHORTEST_TOKEN &&
           string_matches(word, "hf_*|sk-*|gh[opsu]_*|github_pat_*|xox?-*") &&
           !strpbrk(word, "./=") && strlen(word) - strspn(word, "abcdefghijklmnopqrstuvwxyz_-") > 0;
}

/* Keys in base64 have slashes, which people do not escape. A port would be all digits. */
static bool has_slash_in_password(const char *text)
{
    const char *colon = text + strcspn(text, ":/@[ ");
    return *colon == ':' && colon[1 + strcspn(colon + 1, "/@ ")] == '/' &&
           colon[1 + strspn(colon + 1, "0123456789")] != '/';
}

/* "://user:password@" or "://token@" */
static size_t add_authority(struct text *masked, const char *text)
{
    size_t length = strcspn(text, has_slash_in_password(text) ? " " : "/ ");
    while (length && text[length - 1] != '@')
        length--;
    const char *colon = memchr(text, ':', length);
    if (!colon && length <= SHORTEST_TOKEN)
        return 0;
    text_append(masked, text, colon ? colon + 1 - text : 0);
    text_add(masked, MASK "@");
    return length;
}

static size_t value_length(const char *value, const char *ends)
{
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    return closing ? (size_t)(closing + 1 - value) : strcspn(value, ends);
}

/* What lies between a name and its value: "=", a space after a flag, or the colon of a header or of
 * JSON. 0 if the word at `name` has no value. */
static size_t gap_before_value(const char *name, size_t length)
{
    const char *gap = name + length;
    if (*gap == ' ') {
        const bool is_flag = *name == '-' || strncasecmp(name, "bearer ", strlen("bearer ")) == 0;
        return is_flag && !string_starts_with(gap + 1, "--");
    }
    const size_t quote = *gap == '"' || *gap == '\'';
    if (gap[quote] == ':' && !strchr(":/", gap[quote + 1]))
        return quote + 1 + strspn(gap + quote + 1, " ");
    return *gap == '=';
}

/* A full stop that ends a sentence is no part of its last word. */
static size_t word_length(const char *text)
{
    const size_t length = strcspn(text, " =?&:;,\"'\n\t()[]{}<>`");
    return length - (length > 1 && text[length - 1] == '.');
}

char *secrets_mask(const char *text)
{
    struct text masked = {0};
    const char *value_ends = " \n";
    for (const char *at = text; at && *at;) {
        const size_t length = word_length(at);
        const char separator = at[length];
        const size_t gap = is_secret_name(at, length) ? gap_before_value(at, length) : 0;
        const size_t kept = gap ?: separator != '\0';
        if (is_token(at, length))
            text_add(&masked, MASK);
        else
            text_append(&masked, at, length);
        text_append(&masked, at + length, kept);
        at += length + kept;
        if (gap) {
            text_add(&masked, MASK);
            at += value_length(at, value_ends);
        } else if (separator == ':' && string_starts_with(at, "//")) {
            text_add(&masked, "//");
            at += strlen("//");
            at += add_authority(&masked, at);
        } else if (separator && strchr("?; \n", separator)) {
            value_ends = separator == '?' ? " \n&" : separator == ';' ? " \n;" : " \n";
        }
    }
    return text_take(&masked);
}

void secrets_mask_in_place(char **text)
{
    if (*text && **text)
        string_replace(text, secrets_mask(*text));
}
